"""Help is quick and has examples that parse, and shells complete."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

from recgauge._cli.application import app

pytestmark = pytest.mark.slow

COMMANDS = typer.main.get_command(app).commands
PROGRAM = Path(sys.executable).with_name("recgauge")


def test_help_imports_nothing_heavy_and_cuts_no_summary_short():
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1", "COLUMNS": "80"}
    ended = subprocess.run([PROGRAM, "--help"], capture_output=True, text=True, env=environment, check=True)
    imported = set(re.findall(r"\| +(\w+)", ended.stderr))
    assert "typer" in imported
    assert imported.isdisjoint(
        ["grpc", "google", "numpy", "narwhals", "pandas", "pyarrow", "scipy", "numba", "matplotlib", "jinja2"]
    )
    assert "..." not in ended.stdout.partition("Commands:")[2]


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"serve"}))
def test_a_commands_help_has_examples_that_it_accepts(name):
    shown = CliRunner().invoke(app, [name, "--help"]).stdout
    examples = re.findall(rf"^  recgauge {name}\b(.*)", shown.replace("\\\n", ""), re.MULTILINE)
    assert examples
    assert all(len(line) <= 80 for line in shown.partition("Options:")[0].splitlines())
    for example in examples:
        COMMANDS[name].make_context(name, shlex.split(example))


def test_the_servers_help_has_its_options_and_examples(cli):
    ended = cli("serve", "--help")
    assert ended.returncode == 0
    assert "--max-table-rows" in ended.stdout
    assert "\n  recgauge serve --host" in ended.stdout


@pytest.mark.parametrize(("typed", "offered"), [("recgauge ev", "evaluate"), ("recgauge compare --fail", "--fail-if")])
def test_a_shell_completes_commands_and_options(typed, offered):
    asked = {"_RECGAUGE_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    ended = subprocess.run([PROGRAM], capture_output=True, text=True, env={**os.environ, **asked})
    assert ended.stdout.split() == [offered]
