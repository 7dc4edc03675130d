"""Commands that must take their own advice, and keep their status in a pipeline."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_cure_not_on_demo(cli, tmp_path):
    (tmp_path / "log.csv").write_text("user,item,timestamp\nann,x,10\nann,y,20\nbob,x,30\nbob,z,40\nann,x,50\n")

    def findings(*flags):
        reply = json.loads(cli("demo", tmp_path / "log.csv", "--json", *flags).stdout)
        return {each["code"]: each["message"] for each in reply["checks"].get("findings", [])}

    assert "repeats_normal" in findings()["train_test_overlap"]
    assert "train_test_overlap" not in findings("--repeats-normal")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--require", "hit_rate@1>=0.4"], 0),
        (["--require", "hit_rate@1>=0.4", "--json"], 0),
        (["--require", "hit_rate@1>=0.6"], 1),
        (["-m", "no_such_metric"], 2),
    ],
)
def test_a_passing_gate_piped_to_head(server_address, tmp_path, flags, status):
    (tmp_path / "test.csv").write_text("user,item\nann,x\nbob,y\n")
    (tmp_path / "lists.csv").write_text("user,item\nann,x\nbob,x\n")
    tables = ["--test", "test.csv", "--recommendations", "lists.csv", "--export", "summary.md"]
    line = [Path(sys.executable).with_name("recgauge"), "evaluate", "--server", server_address, *tables]
    reader, writer = os.pipe()
    os.close(reader)  # The reader has gone before the first line.
    ended = subprocess.run([*line, "--require-mode", "value", *flags], stdout=writer, stderr=writer, cwd=tmp_path)
    os.close(writer)
    assert ended.returncode == status
    assert (tmp_path / "summary.md").exists() == (status != 2)
