"""Metrics that are handed to a private server as it starts."""

import dataclasses
import subprocess
import sys
import threading

import cloudpickle
import pandas as pd
import pytest

import recgauge
from recgauge_metrics.novelty import repeat_recall
from recgauge_plugin import Lists, Training, UserValues, metric
from recgauge_plugin.testing import check_metric
from recgauge_server.metrics.registry import PRIVATE_PLUGIN, read_declaration

CELL = '''
from __future__ import annotations
from notebook_helper import enough
from recgauge_plugin import RankedLists, UserValues, metric

LEAST = 2

@metric(higher_is_better=True, bounds=(0.0, 1.0))
def two_hits(lists: RankedLists, k: int | None) -> UserValues:
    """Share of users with two hits."""
    return UserValues(enough(lists.hit_counts(k), LEAST))
'''


@metric(higher_is_better=None)
def length(lists: Lists) -> UserValues:
    """The length of a list."""
    return UserValues(lists.slots(None).total())


def test_a_notebook_metric_is_served_in_memory_and_by_location(tmp_path, monkeypatch):
    (tmp_path / "notebook_helper.py").write_text("def enough(counts, least):\n    return counts >= least\n")
    monkeypatch.syspath_prepend(tmp_path)
    notebook = {"__name__": "__main__"}
    exec(CELL, notebook)
    test = pd.DataFrame({"user": [8, 8, 3, 5, 5, 1], "item": list("abaacb")})
    test.to_parquet(tmp_path / "test.parquet")
    lists = {user: ["a", "b"] for user in (8, 3, 5, 1)}
    options = f"--data-root={tmp_path}", "--partition-rows=4"
    with recgauge.Client.local(*options, metrics=[notebook["two_hits"]]) as gauge:
        for table in (test, recgauge.Location(tmp_path / "test.parquet")):
            assert gauge.evaluate(test=table, recommendations=lists, metrics="two_hits@2")["two_hits@2"].value == 0.25


def test_a_notebook_metric_can_travel_to_a_worker():
    copy = cloudpickle.loads(cloudpickle.dumps(read_declaration(length, "private", PRIVATE_PLUGIN)))
    assert (copy.name, copy.definition) == ("length", "The length of a list.")


def test_a_notebook_metric_cannot_replace_another():
    with pytest.raises(recgauge.ServerError, match="called ndcg already"):
        recgauge.Client.local(metrics=[dataclasses.replace(length, name="ndcg")])


def test_what_is_no_metric_or_cannot_be_copied_is_refused():
    lock = threading.Lock()
    for given, words in (([len], "declared with"), ([dataclasses.replace(length, function=lambda: lock)], "copied")):
        with pytest.raises(recgauge.InvalidInput, match=words):
            recgauge.Client.local(metrics=given)


def test_a_shared_server_takes_no_code(tmp_path):
    command = [sys.executable, "-m", "recgauge_server", "--port=0", f"--private-metrics={tmp_path / 'metrics'}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 2
    assert "install them as a plugin" in done.stderr


def test_check_metric_accepts_a_metric_of_repeats_and_catches_a_wrong_one():
    @metric(higher_is_better=None, bounds=(0.0, 1.0))
    def repeat_count(lists: Lists, train: Training) -> UserValues:
        """A count of repeats that passes for a share."""
        slots, history = lists.slots(None), train.history
        had = set(zip(history.user, history.item, strict=True))
        repeats = pd.Series([pair in had for pair in zip(slots.user, slots.item, strict=True)], dtype=float)
        return UserValues(slots.total(repeats.to_numpy()))

    check_metric(repeat_recall)
    with pytest.raises(AssertionError, match="from 0 to 1"):
        check_metric(repeat_count)
