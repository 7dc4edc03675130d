"""Describes the public surface of the recgauge that is installed, and finds what a later one has broken.

A description maps a name, such as "recgauge.Client.evaluate" or "recgauge split --out", to what callers rely on.
"""

import dataclasses
import importlib
import inspect
import os
import re
import subprocess
import sys
import tempfile
import typing
from collections.abc import Mapping
from pathlib import Path

import recgauge

SAVED = Path(__file__).with_name("saved")
MODULES = ("recgauge", "recgauge_plugin", "recgauge_plugin.testing")

# Only the client makes these, so their members are public and their constructors are not.
RESULTS = {
    *("Comparison", "Difference", "Evaluation", "Finding", "Fold", "MetricResult"),
    *("Perturbation", "SampleSize", "Simulation", "Split", "StressTest"),
}

# Runs the server, and prints the name of each environment variable that it looks up.
WATCHED_SERVER = """
import os, runpy
look_up = type(os.environ).__getitem__
def watched(environment, name):
    print("reads", name, flush=True)
    return look_up(environment, name)
type(os.environ).__getitem__ = watched
runpy.run_module("recgauge_server", run_name="__main__")
"""


def python_names():
    """Every exported name and public member, with the parameters of those that can be called."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            if inspect.isclass(value):
                found |= _class(path, value)
            else:
                found[path] = _function(value)
    return found


def _class(path, cls):
    has_constructor = inspect.isfunction(cls.__init__) and typing.Protocol not in cls.__bases__
    is_made_by_callers = has_constructor and cls.__name__ not in RESULTS and not path.endswith(".Caution")
    found = {path: {"parameters": _parameters(cls)} if is_made_by_callers else {}}
    for name in _members(cls):
        found[f"{path}.{name}"] = _function(getattr(cls, name, None))
    for base in cls.__mro__[1:]:
        if base in (Exception, ValueError, Mapping) or base.__name__ in ("Error", "Evidence", "Lists", "Slots"):
            found[f"{path} is a {base.__name__}"] = {}
    return found


def _members(cls):
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    ours = [base for base in cls.__mro__ if base.__module__.startswith("recgauge")]
    protocols = ("__enter__", "__aenter__", "__getitem__", "_repr_html_")
    names = {*fields, *(name for base in ours for name in vars(base))}
    return sorted(name for name in names if not name.startswith("_") or name in protocols)


def _function(value):
    if not (inspect.isfunction(value) or inspect.ismethod(value)):
        return {}
    return {"parameters": _parameters(value), "async": inspect.iscoroutinefunction(value)}


def _parameters(function):
    """By name: each parameter's position, if it has one, and its default. Typed `**options` are listed singly."""
    found = {}
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(parameters):
        if each.kind is each.VAR_KEYWORD:
            found |= {name: {"required": False} for name in _option_names(function, each)}
        elif each.kind is not each.VAR_POSITIONAL and not each.name.startswith("_"):
            found[each.name] = {"required": each.default is each.empty}
            if each.kind is not each.KEYWORD_ONLY:
                found[each.name]["position"] = position
            if isinstance(each.default, bool | int | float | str | tuple | None):
                found[each.name]["default"] = repr(each.default)
    return found


def _option_names(function, parameter):
    annotation = parameter.annotation
    if isinstance(annotation, str):
        annotation = eval(annotation, inspect.unwrap(function).__globals__)
    if typing.get_origin(annotation) is not typing.Unpack:
        return []
    return sorted(typing.get_args(annotation)[0].__annotations__)


def attributes(gauge):
    """The public attributes of real results, and of all that they hold, as in "Comparison.differences[].views"."""
    log = {"user": [1, 1], "item": ["a", "b"], "timestamp": [1, 2]}
    results = [recgauge.load(path) for path in sorted(SAVED.glob("*.json"))]
    results += [gauge.split(log, "leave_last"), recgauge.Error("")]
    return {path: {} for result in results for path in _attribute_paths(type(result).__name__, result)}


def _attribute_paths(path, value):
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _attribute_paths(f"{path}[]", each)
    if type(value).__module__.startswith("recgauge") and not hasattr(value, "DESCRIPTOR"):
        for name in dir(value):
            if not name.startswith("_") and not callable(getattr(value, name)):
                yield f"{path}.{name}"
                yield from _attribute_paths(f"{path}.{name}", getattr(value, name))


def commands():
    """Every command and flag that `--help` shows, with the environment variable that stands for the flag."""
    found = {}
    listing = _help().partition("Commands:")[2].partition("\n\n")[0]
    for command in re.findall(r"^  ([\w-]+) ", listing, re.MULTILINE):
        options = re.split(r"^options:$", _help(command), flags=re.MULTILINE | re.IGNORECASE)[1]
        flags = {}
        for entry in re.split(r"^  (?=-)", options, flags=re.MULTILINE)[1:]:
            heading = re.split(r"  |\n", entry)[0]
            variable = re.search(r"\[env\s+var:\s+(\w+)", entry)
            for flag in re.findall(r"(?:^|, )(--?[\w-]+)", heading):
                flags[flag] = {"required": "required]" in entry, "takes_value": " " in heading.split(", ")[-1]}
                if variable:
                    flags[flag]["variable"] = variable[1]
        found[f"recgauge {command}"] = {"parameters": flags}
    return found


def _help(*command):
    line = [Path(sys.executable).with_name("recgauge"), *command, "--help"]
    environment = {**os.environ, "COLUMNS": "100", "NO_COLOR": "1"}
    return subprocess.run(line, capture_output=True, text=True, check=True, env=environment).stdout


def server_variables():
    """The RECGAUGE_ variables that a server reads while it starts."""
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "RECGAUGE_PORT": "0", "RECGAUGE_DATA_DIR": folder}
        line = [sys.executable, "-c", WATCHED_SERVER]
        with subprocess.Popen(line, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                for said in server.stdout:
                    found |= {name: {} for name in re.findall(r"RECGAUGE_\w+", said)}
                    if "listening on " in said:
                        break
            finally:
                server.kill()
    return found


def breaks(released, today):
    """A sentence for each thing that worked under the description `released` and would not under `today`."""
    found = []
    for name, old in released.items():
        new = today.get(name)
        if new is None:
            found.append(f"{name} is gone.")
        elif old.get("async") != new.get("async") or ("parameters" in old and "parameters" not in new):
            found.append(f"{name} is no longer called in the same way.")
        elif "parameters" in old:
            found += [f"{name}: {each}" for each in _parameter_breaks(old["parameters"], new["parameters"])]
    return found


def _parameter_breaks(released, today):
    for name, old in released.items():
        if name not in today:
            yield f"{name} is gone."
            continue
        for fact, value in old.items():
            if fact != "required" and today[name].get(fact) != value:
                yield f"the {fact} of {name} was {value}, and is {today[name].get(fact)}."
    for name, new in today.items():
        if new["required"] and not released.get(name, {}).get("required"):
            yield f"{name} is now required."
