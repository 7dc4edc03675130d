"""Every option that a message names is accepted by each command that can print the message."""

import ast
import inspect
import re
from pathlib import Path
from typing import get_args

import pytest

import recgauge
import recgauge_server
from recgauge_server.serving.settings import _parser
from tests.cures.doors import COMMANDS, PROGRAM

FLAGS = {
    name: {flag for parameter in command.params for flag in parameter.opts} | {"--help"}
    for name, command in PROGRAM.commands.items()
}
SERVER_FLAGS = set(re.findall(r"--[a-z-]+", _parser().format_help())) | {"--private"}
SERVER, CLIENT = Path(recgauge_server.__file__).parent, Path(recgauge.__file__).parent

READING = ("evaluate", "compare", "split", "perturb", "demo", "policies")
# The commands that can print the messages of a folder or file of the server. The longest path that fits decides.
PRINTED_BY = {
    "": READING,
    "checks": ("compare",),
    "checks/input": ("evaluate", "compare"),
    "checks/metric": ("evaluate", "compare"),
    "checks/perturbation": ("evaluate", "compare"),
    "checks/policies": ("policies",),
    "checks/split": ("evaluate", "compare", "split", "demo"),
    "embeddings": ("evaluate", "compare"),
    "experiments": ("compare",),
    "experiments/history.py": ("plan",),
    "experiments/metric_validation.py": ("validate",),
    "experiments/plan.py": ("plan",),
    "experiments/plan_targets.py": ("plan",),
    "transport/experiment.py": ("compare",),
    "transport/plan.py": ("plan",),
    "transport/validation.py": ("validate",),
    "inputs": ("compare",),
    "inputs/past_experiments.py": ("validate",),
    "inputs/history_log.py": ("plan",),
    "checks/experiment/enrolment_slows.py": ("plan",),
    "checks/experiment/too_little_history.py": ("plan",),
    "checks/experiment/few_past_experiments.py": ("validate",),
    "checks/experiment/only_past_winners.py": ("validate",),
    "checks/experiment/past_differences_are_noise.py": ("validate",),
    "checks/experiment/unlike_past_experiments.py": ("validate",),
    "metrics": ("evaluate", "compare"),
    "offline": ("compare",),
    "options": ("compare",),
    "perturbation": ("perturb",),
    "policies": ("policies",),
    "results": ("compare", "policies"),
    "scoring": ("evaluate", "compare"),
    "serving": ("serve",),
    "simulation": ("simulate",),
    "splitting": ("split", "demo"),
    "tables/list_cells.py": ("evaluate", "compare"),  # It advises an option only for a model's lists.
}
# Arguments whose flag has another name. Messages about `columns` give both spellings.
SPELT_OTHERWISE = {"columns": "--column", "log": "--experiment", "models": "--model"}
METHODS = ("evaluate", "compare", "compare_experiment", "plan_experiment", "split", "perturb", "simulate")
METHODS += (
    "compare_interleaved",
    "compare_policies",
    "simulate_experiment",
    "simulate_feedback",
    "validate_metrics",
)


def flag_of(option):
    return SPELT_OTHERWISE.get(option, "--" + option.replace("_", "-"))


def options_of(method):
    """The names that a method of the client takes by keyword."""
    names = []
    for parameter in inspect.signature(getattr(recgauge.Client, method)).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY:
            names.append(parameter.name)
        elif parameter.kind is parameter.VAR_KEYWORD:
            names += get_args(parameter.annotation)[0].__annotations__
    return names


# Options of one word, such as `window`, cannot be told from prose. `per_user` is also an option of outcomes.
OPTIONS = {name for method in METHODS for name in options_of(method) if "_" in name} - {"per_user"}


def texts(path):
    """The texts in a source file, without its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return [node.value for node in constants if isinstance(node.value, str)]


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z]", text))


def advised_in(text):
    """The flags that a text names, outright or by their names in Python."""
    is_prose = " " in text
    return flags_in(text) | {flag_of(word) for word in re.findall(r"\w+", text) if is_prose and word in OPTIONS}


def test_the_servers_messages_name_only_options_of_the_commands_that_print_them():
    assert [place for place in PRINTED_BY if not (SERVER / place).exists()] == []
    named, strays = set(), []
    for path in SERVER.rglob("*.py"):
        place = max((place for place in PRINTED_BY if path.is_relative_to(SERVER / place)), key=len)
        for text in texts(path):
            for flag in advised_in(text) - SERVER_FLAGS:
                named.add(flag)
                strays += [(path.name, flag, command) for command in PRINTED_BY[place] if flag not in FLAGS[command]]
    assert strays == []
    assert {"--order", "--repeats-normal", "--column", "--planned-shares"} <= named


@pytest.mark.parametrize("command", sorted(FLAGS.keys() - {"serve"}))
def test_a_commands_own_messages_name_only_its_flags(command):
    own = [text for text in texts(CLIENT / "_cli" / f"{command}.py") if " " in text]
    # What is in backticks is another command, with its own flags.
    named = {flag for text in own for flag in flags_in(re.sub(r"`[^`]*`", "", text))}
    assert named <= FLAGS[command]


@pytest.mark.parametrize("method", METHODS)
def test_every_option_of_a_method_is_a_flag_of_the_same_name(method):
    assert {flag_of(option) for option in options_of(method)} <= FLAGS[COMMANDS.get(method, method)]


def test_the_methods_that_make_several_calls_take_the_options_of_each():
    tables = {"test", "train", "recommendations", "predictions", "perturbed_recommendations", "perturbed_predictions"}
    scoring = set(options_of("evaluate")) - tables - {"scores"}  # One's own scores stand in for all those tables.
    assert scoring | set(options_of("split")) <= set(options_of("cross_validate"))
    strengths = {"profiles", "noise", "fraction"}
    assert (scoring - {"per_user"}) | (set(options_of("perturb")) - strengths) <= set(options_of("stress_test"))
