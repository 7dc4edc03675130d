"""Whoever follows a message's advice, in the call or command that gave it, gets a result without that message."""

import functools

import pytest
from typer.testing import CliRunner

import recgauge
from recgauge._cli.application import app
from tests.cures.cases import CASES
from tests.cures.doors import by_command, by_sdk, table

pytestmark = pytest.mark.slow


def _doors(case):
    return ["command"] if case.call == "demo" else ["sdk", "command"]


def _set(arguments):
    return {name: value for name, value in arguments.items() if value is not None}


@pytest.mark.parametrize(
    ("case", "door"),
    [pytest.param(case, door, id=f"{case.call}-{door}-{case.advice}") for case in CASES for door in _doors(case)],
)
def test_the_advice_works(gauge, server_address, tmp_path, case, door):
    ask = functools.partial(by_sdk, gauge) if door == "sdk" else functools.partial(by_command, server_address)
    if case.finding:
        assert case.advice in ask(case.call, _set(case.arguments), tmp_path)[case.finding]
    else:
        with pytest.raises(recgauge.InvalidInput) as refusal:
            ask(case.call, _set(case.arguments), tmp_path)
        assert case.advice in str(refusal.value)
    assert case.finding not in ask(case.call, _set({**case.arguments, **case.cure}), tmp_path)


def test_a_command_takes_the_method_that_aggregates_advise(server_address, tmp_path):
    sums = table("group,count,mean,variance", [("A", 9000, 0.02, 0.0196), ("B", 200, 0.005, 0.005)])
    given = {"aggregates": sums, "assignment": "random", "planned_shares": {"A": 9000, "B": 200}}
    advice = "Unless you know that, ask for the method guarded_welch"
    assert advice in by_command(server_address, "compare", given, tmp_path)["aggregates_only"]
    cured = by_command(server_address, "compare", {**given, "method": "guarded_welch"}, tmp_path)
    assert advice not in cured["aggregates_only"]


def test_a_gate_passes_in_the_mode_that_it_advises(cli, tmp_path):
    (tmp_path / "pairs.csv").write_text("user,item\nann,x\nbob,y\n")
    line = ["evaluate", "--test", "pairs.csv", "--recommendations", "pairs.csv", "--require", "hit_rate@1>=0.9"]
    assert "--require-mode value" in cli(*line, cwd=tmp_path).stderr
    assert cli(*line, "--require-mode", "value", cwd=tmp_path).returncode == 0


def test_a_command_says_how_to_raise_a_limit_of_its_own_server(tmp_path):
    (tmp_path / "log.csv").write_text("user,item\nann,x\nann,y\nbob,y\nbob,z\n")
    line = ["split", str(tmp_path / "log.csv"), "--strategy", "k_fold", "--folds", "3", "--out", str(tmp_path / "out")]

    def run(most_folds):
        environment = {"RECGAUGE_SERVER": None, "RECGAUGE_MAX_FOLDS": most_folds}
        return CliRunner().invoke(app, line, env=environment, catch_exceptions=False)

    with pytest.raises(recgauge.InvalidInput, match="RECGAUGE_MAX_FOLDS for --max-folds"):
        run("2")
    assert run("3").exit_code == 0
