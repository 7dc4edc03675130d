"""A request reaches only what lies under the operator's roots, and a split is written whole or not at all."""

import contextlib
import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recgauge
from recgauge import Location
from tests.server.partitions.waiting import installed
from tests.servers import running_server

pytestmark = pytest.mark.slow

TEST = {"user": [1, 2], "item": [10, 20]}
LISTS = pa.table({"user": [1, 1, 2, 2], "item": [10, 20, 10, 20], "rank": [1, 2, 1, 2]})
LOG = {"user": [1, 1, 2, 2], "item": [10, 20, 10, 20], "timestamp": [1, 2, 4, 3]}


@pytest.fixture
def local(gauges):
    return gauges["many partitions"]


@pytest.fixture
def outside(tmp_path):
    pq.write_table(LISTS, tmp_path / "lists.parquet")
    return tmp_path


def mrr(gauge, location):
    return gauge.evaluate(test=TEST, recommendations=Location(location), metrics="mrr")["mrr"].value


def refusal(gauge, location):
    with pytest.raises(recgauge.InvalidInput) as raised:
        mrr(gauge, location)
    return raised.value


def test_no_location_is_allowed_by_default(gauge, outside):
    assert "started without one" in str(refusal(gauge, outside / "lists.parquet"))


def test_a_file_a_folder_and_a_link_inside_the_root_are_read(local, root):
    pq.write_to_dataset(LISTS, root / "by_user", partition_cols=["user"])
    (root / "by_user" / "_SUCCESS").touch()
    pq.write_table(LISTS, root / "lists.parquet")
    (root / "latest").symlink_to("by_user")
    assert [mrr(local, each) for each in ("lists.parquet", root / "by_user", "latest")] == [0.75] * 3


def test_links_and_dots_cannot_leave_the_root(local, root, outside):
    (root / "to_folder").symlink_to(outside)
    (root / "holder").mkdir()
    (root / "holder" / "part.parquet").symlink_to(outside / "lists.parquet")
    twin = Path(f"{root}-twin")
    twin.mkdir()
    pq.write_table(LISTS, twin / "lists.parquet")
    for location in (
        outside,
        os.path.relpath(outside, root),
        "to_folder",
        "holder",
        twin,
        "absent",
        "a\0b",
        "x" * 5000,
    ):
        assert refusal(local, location).reason == "LOCATION_NOT_ALLOWED"


def test_what_is_not_one_parquet_table_is_refused(local, root, outside):
    os.mkfifo(root / "pipe")
    (root / "text.csv").write_text("user,item\n1,10\n")
    for name in ("mixed", "linked", "hollow"):
        (root / name).mkdir()
    pq.write_table(LISTS, root / "mixed" / "a.parquet")
    pq.write_table(LISTS.drop_columns("rank"), root / "mixed" / "b.parquet")
    (root / "linked" / "more").symlink_to(outside)
    words = {"pipe": "regular", "text.csv": "Parquet", "mixed": "one table", "linked": "link", "hollow": "no Parquet"}
    for location, word in words.items():
        assert word in str(refusal(local, location))


def test_tables_that_are_not_partitioned_are_read_whole(local, located):
    log = located({"group": ["A", "A", "B", "B"], "pages": [1, 2, 4, 7]})
    result = local.compare_experiment(log, metrics=["pages"], control="A", assignment="random")
    assert result.differences[0].value == 4


def test_a_split_can_be_evaluated_where_it_was_written(local, located):
    (fold,) = local.split(located(LOG), "leave_last", out="splits/last").folds
    lists = {"user": [1, 2], "item": [20, 20]}
    assert (
        local.evaluate(train=fold.train_id, test=fold.test_id, recommendations=lists, metrics="mrr")["mrr"].value == 0.5
    )
    with pytest.raises(recgauge.InvalidInput, match="exists"):
        local.split(located(LOG), "leave_last", out="splits/last")


def test_a_split_is_written_only_under_an_output_root_and_only_whole(local, located, root, outside):
    (root / "way_out").symlink_to(outside)
    for out in (outside / "split", "../split", "way_out/split"):
        with pytest.raises(recgauge.InvalidInput, match="--output-root"):
            local.split(located(LOG), "leave_last", out=out)
    with pytest.raises(recgauge.InvalidInput, match="empty"):
        local.split(located(LOG), "leave_last", n=5, out="failing/split")
    assert list((root / "failing").iterdir()) == []
    assert [path.name for path in outside.iterdir()] == ["lists.parquet"]


def test_a_loop_of_links_hides_no_link_behind_it(local, located, root, outside):
    (root / "loop").symlink_to("loop")
    (root / "behind").symlink_to(outside)
    assert "lists.parquet" not in str(refusal(local, "loop/../behind"))
    with pytest.raises(recgauge.InvalidInput, match="--output-root"):
        local.split(located(LOG), "leave_last", out="loop/../behind/split")


@pytest.fixture
def patient_server(root, tmp_path):
    environment = installed(tmp_path / "plugin", "1.0")
    with running_server(f"--data-root={root}", "--partition-rows=30000", env=environment) as server:
        yield server


def test_the_command_line_takes_locations_and_shows_progress_on_a_terminal(patient_server, located, tmp_path):
    users = np.arange(60_000)
    table = f"server:{located({'user': users, 'item': users % 50}).path}"
    command = [Path(sys.executable).with_name("recgauge"), "evaluate", "--test", table, "--recommendations", table]
    command += ["--metric", f"patient_hit_rate(folder={tmp_path})"]
    screen, terminal = pty.openpty()
    environment = {**os.environ, "RECGAUGE_SERVER": patient_server.address, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"Scoring" not in shown:  # The metric holds the call at this stage.
            if not select.select([screen], [], [], 300)[0]:
                break
            shown += os.read(screen, 10_000)
        (tmp_path / "go").touch()
        with contextlib.suppress(OSError):  # The terminal ends when the command does.
            while more := os.read(screen, 10_000):
                shown += more
        assert b"60,000" in process.stdout.read()
    os.close(screen)
    assert any(stage in shown for stage in (b"Reading", b"Surveying", b"Scoring"))
