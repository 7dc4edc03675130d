"""Logs that have only an order, and windows that hold no rows."""

import csv

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recgauge
from tests.servers import running_server


def sequences(users=60):
    """A log whose users' rows are interleaved, with nothing but their order to say which came first."""
    random = np.random.default_rng(5)
    user = random.permutation(np.repeat(random.choice(10**6, users, replace=False), random.integers(1, 9, users)))
    return {"user": user, "item": random.choice(10**5, len(user), replace=False), "shelf": user % 3}


def rows_by_user(log):
    rows = {}
    for row, user in enumerate(log["user"].tolist()):
        rows.setdefault(user, []).append(row)
    return list(rows.values())


def test_order_only_leave_last(cli, tmp_path):
    (tmp_path / "seq.txt").write_text("7 31\n7 12\n7 25\n4 58\n4 44\n")
    line = ["seq.txt", "--header", "interactions=user,item", "--strategy", "leave_last", "--out", "out"]
    refused = cli("split", *line, cwd=tmp_path)
    assert refused.returncode == 2
    assert "--order rows" in refused.stderr
    assert cli("split", *line, "--order", "rows", cwd=tmp_path).returncode == 0
    held_out = list(csv.reader((tmp_path / "out" / "test.csv").read_text().splitlines()))
    assert held_out == [["user", "item"], ["7", "25"], ["4", "44"]]


def test_every_strategy_that_goes_by_time_can_go_by_rows(gauge):
    log = sequences()
    users, count = rows_by_user(log), len(log["user"])

    def folds(strategy, **options):
        return gauge.split(log, strategy, order="rows", **options).folds

    (fold,) = folds("leave_last", n=2, validation_n=1)
    assert fold.test_rows.tolist() == sorted(row for rows in users if len(rows) > 2 for row in rows[-2:])
    assert fold.validation_rows.tolist() == sorted(rows[-3] for rows in users if len(rows) > 3)
    (fold,) = folds("leave_last", min_user_rows=4)
    assert fold.test_rows.tolist() == sorted(rows[-1] for rows in users if len(rows) >= 4)
    (fold,) = folds("temporal", test_fraction=40 / count)
    assert fold.test_rows.tolist() == list(range(count - 40, count))
    windows = [fold.test_rows.tolist() for fold in folds("rolling", test_fraction=40 / count, folds=2)]
    assert windows == [list(range(count - 40, count - 20)), list(range(count - 20, count))]
    (fold,) = folds("prequential")
    steps = [sorted(rows[step] for rows in users if len(rows) > step) for step in range(1, 8)]
    assert [sorted(wanted.tolist()) for _, wanted in fold.steps()] == steps
    (fold,) = folds("new_users", history=2)
    tested = [rows for rows in users if rows[-1] in fold.test_rows]
    assert fold.history_rows.tolist() == sorted(row for rows in tested for row in rows[:2])


def test_rows_decide_the_order_but_timestamps_are_audited(gauge):
    log = {"user": list("uuuvv"), "item": list("abcba"), "timestamp": [9, 8, 7, 5, 5]}
    split = gauge.split(log, "leave_last", order="rows")
    assert split.folds[0].test_rows.tolist() == [2, 4]
    assert split.options["order"] == "rows"
    codes = [finding.code for finding in split.findings]
    assert "future_leakage" in codes
    assert "tied_timestamps" not in codes
    unreadable = gauge.split({**log, "timestamp": list("vwxyz")}, "leave_last", order="rows")
    assert unreadable.folds[0].test_rows.tolist() == [2, 4]
    assert "future_leakage" in [each.code for each in unreadable.reply.checks.not_run]


@pytest.mark.parametrize(
    ("strategy", "options", "words"),
    [
        ("random", {"order": "rows"}, "does not take the option order"),
        ("leave_last", {"order": "columns"}, "can only be rows"),
        ("temporal", {"order": "rows", "at": 3}, "at is measured in time"),
        ("rolling", {"order": "rows", "window": "7d"}, "window is measured in time"),
    ],
)
def test_an_order_that_cannot_apply_is_refused(gauge, strategy, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.split(sequences(), strategy, **options)


def test_order_is_not_advised_where_it_would_be_refused(gauge):
    with pytest.raises(recgauge.InvalidInput, match="needs timestamps") as refusal:
        gauge.split(sequences(), "rolling", window="7d")
    assert "--order" not in str(refusal.value)


def test_cross_validation_goes_by_rows(gauge):
    log = sequences()
    last_items = {log["user"][rows[-1]]: log["item"][rows[-1]] for rows in rows_by_user(log)}

    def oracle(train, users):
        return {"user": users, "item": [last_items[user] for user in users]}

    result = gauge.cross_validate(oracle, log, strategy="leave_last", order="rows", metrics="hit_rate@1")
    assert result["hit_rate@1"].value == 1


@pytest.mark.slow
def test_a_location_goes_by_rows_across_files_and_partitions(tmp_path):
    log = sequences()
    count = len(log["user"])
    (tmp_path / "log").mkdir()
    for number, rows in enumerate(np.array_split(np.arange(count), 12)):
        pq.write_table(pa.table(log).take(rows), tmp_path / "log" / f"part-{number}.parquet", row_group_size=7)
    expected = {
        "leave_last": ({}, [rows[-1] for rows in rows_by_user(log) if len(rows) > 1]),
        "temporal": ({"test_fraction": 40 / count}, range(count - 40, count)),
    }
    flags = (f"--data-root={tmp_path}", f"--output-root={tmp_path}", "--partition-rows=50")
    with running_server(*flags) as server, recgauge.Client(server.address) as gauge:
        for strategy, (options, rows) in expected.items():
            gauge.split(recgauge.Location(tmp_path / "log"), strategy, order="rows", out=tmp_path / strategy, **options)
            held_out = pq.read_table(tmp_path / strategy / "fold_0" / "test")["item"].to_pylist()
            assert sorted(held_out) == sorted(log["item"][list(rows)])


DAYS = ["2023-05-01", "2023-05-03", "2023-05-10", "2023-05-30"]


@pytest.mark.parametrize(
    ("times", "options", "words"),
    [
        (DAYS, {"window": "7d"}, "fold 0: its window, after 2023-05-16T00:00:00Z up to 2023-05-23T00:00:00Z,"),
        (
            DAYS,
            {"window": "7d", "at": "2023-05-08"},
            "fold 1: its window, from 2023-05-15T00:00:00Z until before 2023-05-22T00:00:00Z,",
        ),
        ([1, 3, 10, 30], {"window": 7}, "fold 0: its window, after 16 up to 23,"),
        (DAYS, {"window": "90000w", "at": "2023-05-08"}, "fold 1: its window, from a time after 2262"),
        (DAYS, {"window": "20d"}, "train empty .* from 2023-05-01T00:00:00Z to 2023-05-30T00:00:00Z"),
        ([1, 5, 5, 5], {"test_fraction": 0.5}, "fold 0, because too many rows share the time 5"),
    ],
)
def test_rolling_empty_window(gauge, times, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.split({"user": list("uuvu"), "item": list("abcd"), "timestamp": times}, "rolling", folds=2, **options)
