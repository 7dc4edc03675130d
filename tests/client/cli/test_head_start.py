"""A command starts its private server early, and only if it is likely to need one."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from recgauge._cli.head_start import will_need_server
from tests.server.serving.watching import environment


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("evaluate --test test.csv", True),
        ("split server.csv --out folds", True),
        ("demo", True),
        ("evaluate --test test.csv --server host:1", False),
        ("evaluate --server=host:1", False),
        ("evaluate --help", False),
        ("compare -h", False),
        ("--install-completion", False),
        ("serve --port=0", False),
        ("report reply.json", False),
        ("health", False),
        ("", False),
    ],
)
def test_only_a_command_that_names_no_server_is_likely_to_need_one(monkeypatch, line, expected):
    monkeypatch.delenv("RECGAUGE_SERVER", raising=False)
    assert will_need_server(line.split()) is expected
    monkeypatch.setenv("RECGAUGE_SERVER", "host:1")
    assert not will_need_server(line.split())


@pytest.mark.slow
def test_a_server_that_a_mistyped_command_did_not_need_leaves_nothing_behind():
    line = [Path(sys.executable).with_name("recgauge"), "evaluate", "--tset=test.csv"]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A server passes over a folder whose path is long.
        os.utime(folder, (0, 0))
        ended = subprocess.run(line, env=environment(TMPDIR=folder), capture_output=True, text=True, timeout=300)
        assert ended.returncode == 2 and "--tset" in ended.stderr
        assert Path(folder).stat().st_mtime > 0  # Something was made here.
        assert not list(Path(folder).iterdir())
