"""The author's check passes every built-in metric, and catches each kind of fault."""

import itertools
import runpy
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pytest

from recgauge_plugin import RankedLists, RowLosses, RowSums, ScoredPairs, Unsuitable, UserValues, metric
from recgauge_plugin.testing import check_metric

EXAMPLE = runpy.run_path(str(Path(__file__).resolve().parents[3] / "plugins" / "example" / "recgauge_example.py"))
BUILT_IN = [
    each
    for point in entry_points(group="recgauge")
    if point.dist.name == "recgauge"
    for each in getattr(point.load(), "recgauge_metrics", list)()
]


def of_lists(values, bounds=(0.0, np.inf)):
    @metric(higher_is_better=True, bounds=bounds)
    def mine(lists: RankedLists, k: int) -> UserValues:
        """A metric of lists."""
        return UserValues(values(lists, k))

    return mine


def of_pairs(losses):
    @metric(higher_is_better=False)
    def mine(pairs: ScoredPairs) -> RowLosses:
        """A metric of predictions."""
        return RowLosses(losses(pairs))

    return mine


def refuse(*_):
    raise Unsuitable("It needs more than this.")


def by_neighbour(lists, k):
    hits = lists.hit_counts(k)
    return hits + 0 * hits[1]


def in_place(lists, k):
    hits = lists.hit_counts(k)
    np.add.at(hits, lists.hits(k).user, 1)
    return hits


@metric(higher_is_better=None)
def mixing_totals(pairs: ScoredPairs) -> RowSums:
    """The value is right, and the interval is not."""
    return RowSums([pairs.actual, 1], lambda total, rows: total / rows.sum())


CALLS = itertools.count()
FAULTS = {
    "past its bounds": (of_lists(lambda lists, k: lists.hit_counts(k), (0, 1)), "valid evidence.*from 0 to 1"),
    "the wrong shape": (of_lists(lambda lists, k: lists.hits(k).rank), "valid evidence.*one number per user"),
    "writes to its input": (of_pairs(lambda pairs: pairs.actual.fill(0)), "valid evidence.*raised ValueError"),
    "writes where NumPy lets it": (of_lists(in_place), "determinism|raised ValueError"),
    "infinite when perfect": (
        of_pairs(lambda pairs: np.where(np.any(pairs.actual != pairs.predicted), 1.0, np.inf) + pairs.actual),
        "bounds, on .* a perfect model",
    ),
    "keeps state": (of_lists(lambda lists, k: lists.hit_counts(k) + next(CALLS)), "determinism"),
    "reads row order": (of_pairs(lambda pairs: np.abs(np.diff(pairs.actual, prepend=0))), "row order"),
    "looks at other users": (of_pairs(lambda pairs: np.abs(pairs.actual - pairs.actual.mean())), "partitions"),
    "mixes totals": (mixing_totals, "check of finish.*first axis"),
    "needs a slot": (of_lists(lambda lists, k: lists.hit_counts(k) / lists.slots(k).rank.min()), "empty input"),
    "needs two users": (of_lists(by_neighbour), "one user"),
    "always refuses": (of_lists(refuse), "(?s)nothing was checked.*It needs more than this"),
    "never defined": (of_lists(lambda lists, k: lists.lengths(k) * np.nan), "(?s)nothing was checked.*undefined"),
    "no docstring": (metric(higher_is_better=True, name="mine")(lambda lists: None), "would not load.*docstring"),
}


@pytest.mark.slow
@pytest.mark.parametrize("built_in", BUILT_IN, ids=lambda each: each.name)
def test_every_built_in_metric_passes(built_in):
    check_metric(built_in)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_metric_fails_naming_the_rule_that_it_breaks(fault):
    faulty, message = FAULTS[fault]
    with pytest.raises(AssertionError, match=message):
        check_metric(faulty)


def test_the_metrics_own_exception_is_the_cause():
    with pytest.raises(AssertionError) as raised:
        check_metric(of_lists(lambda lists, k: {}["absent"]))
    assert raised.value.__cause__.args == ("absent",)


def test_a_custom_column_is_asked_for_until_it_is_given():
    with pytest.raises(AssertionError, match=r'(?s)columns=.*"minutes"'):
        check_metric(EXAMPLE["watch_time"])
    check_metric(EXAMPLE["watch_time"], columns={"test.minutes": [0, 5, 200]})


def test_options_reach_the_metric():
    with pytest.raises(AssertionError, match="cap must be a number above 0"):
        check_metric(EXAMPLE["watch_time"], options={"cap": -1}, columns={"test.minutes": [5]})


def test_a_column_without_its_table_is_refused():
    with pytest.raises(ValueError, match=r"TABLE\.COLUMN"):
        check_metric(EXAMPLE["watch_time"], columns={"minutes": [5]})
