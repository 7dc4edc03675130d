"""A plugin whose metrics break the contract or strain it, each in one way."""

import functools
import sys

import numpy as np

from recgauge_plugin import (
    Catalog,
    Curve,
    Exposure,
    ItemDescriptions,
    LabelledScores,
    ListRequests,
    Lists,
    Metric,
    PerturbedLists,
    PredictionChanges,
    PredictionRequests,
    PrimitiveLists,
    RankedLists,
    RowLosses,
    RowSums,
    ScoredPairs,
    TargetItems,
    Training,
    UserSums,
    UserValues,
    hookimpl,
    metric,
)

declared = metric(higher_is_better=True)
FAULTS = {
    "raises": lambda: 1 / 0,
    "exits": lambda: sys.exit(0),
    "raises_later": lambda: UserSums([1], lambda total: total.absent),
    "writes_later": lambda: UserSums([1], lambda total: total.fill(0)),
    "wrong_length": lambda: UserValues([1, 2, 3]),
    "wrong_unit": lambda: RowLosses(1),
    "no_evidence": lambda: 0.5,
    "averaged": lambda: UserValues(0.5),
    "infinite_term": lambda: UserSums([np.inf], lambda total: total),
    "infinite_finish": lambda: UserSums([0], np.log),
    "complex_finish": lambda: UserSums([1], lambda total: total * 1j),
    "no_terms": lambda: UserSums([], np.sqrt),
    "huge_count": lambda: UserSums([1], np.sqrt, counts={"n": 1e30}),
    "negative_count": lambda: UserSums([1], np.sqrt, counts={"n": -1}),
    "fractional_count": lambda: UserSums([1], np.sqrt, counts={"n": 0.5}),
    "taken_count": lambda: UserSums([1], np.sqrt, counts={"users_without_list": 1}),
    "garbled_count": lambda: UserSums([1], np.sqrt, counts={"\ud800": 1}),
    "garbled_option": lambda: UserSums([1], np.sqrt, resolved={"how": "\ud800"}),
}
LIST_FAULTS = {
    "infinite": lambda lists: UserValues(lists.lengths(None) + np.inf),
    "term_of_zero": lambda lists: Exposure(lists.slots(None), lambda shown: shown < 3, lambda total, *_: total),
}
ROW_FAULTS = {
    "averaged": lambda pairs: RowLosses(pairs.actual.mean()),
    "no_terms": lambda pairs: RowSums([], np.sqrt),
    "bare_bins": lambda pairs: RowSums([1], np.sqrt, bins=pairs.actual.astype(int)),
    "garbled_curve": lambda pairs: RowSums([1], np.sqrt, curve=lambda _: Curve("\ud800", "x", "y", [0], [0])),
}


@declared
def misbehave(lists: RankedLists, how: str) -> UserValues:
    """Commits one of the faults."""
    return LIST_FAULTS[how](lists) if how in LIST_FAULTS else FAULTS[how]()


@declared
def misbehave_on_rows(pairs: ScoredPairs, how: str) -> RowSums:
    """Commits one of the faults."""
    return ROW_FAULTS[how](pairs)


@declared
def log_error(pairs: ScoredPairs) -> RowLosses:
    """Is infinite where there is no error."""
    return RowLosses(np.abs(pairs.actual - pairs.predicted), np.log2)


@metric(higher_is_better=True, bounds=(-np.inf, 0))
def minus_misses(lists: RankedLists) -> UserValues:
    """Is best at 0."""
    return UserValues(lists.hit_counts(None) - lists.relevant_counts)


@declared
def rating_as_label(pairs: ScoredPairs) -> LabelledScores:
    """Passes ratings for labels."""
    return LabelledScores(pairs.actual - 1, pairs.predicted)


@declared
def float_bins(pairs: ScoredPairs) -> RowSums:
    """Has as many bins as the highest rating, which is a float."""
    return RowSums([1], lambda rows: rows.max(axis=-1), bins=(pairs.actual.astype(int), pairs.actual.max() + 1))


@declared
def hits_of_hitters(lists: RankedLists, k: int | None) -> UserValues:
    """Marks users as undefined by a mask."""
    return UserValues(np.ma.masked_equal(lists.hit_counts(k), 0))


@declared
def hits_beyond(lists: RankedLists, k: int) -> UserValues:
    """Looks past its cut-off."""
    return UserValues(lists.hit_counts(None) - lists.hit_counts(k))


@declared
def slots_served(requests: ListRequests, lists: Lists, k: int) -> UserValues:
    """Takes the lists as its second input."""
    return UserValues(lists.slots(k).total())


@declared
def scribble(
    ranked: RankedLists,
    lists: Lists,
    pairs: ScoredPairs,
    changes: PredictionChanges,
    list_requests: ListRequests,
    prediction_requests: PredictionRequests,
    catalog: Catalog,
    training: Training,
    items: ItemDescriptions,
    targets: TargetItems,
    primitive: PrimitiveLists,
    perturbed: PerturbedLists,
    k: int | None,
    path: str,
) -> UserValues:
    """Writes to the array at a path such as ranked.hits.item."""
    inputs = locals()
    arguments = {
        "column": ["weight"],
        "total": [],
        "labels": [3],
        "holds": [lists.slots(k), k],
        "rank_of": [lists.slots(k), k],
    }

    def member(owner, name):
        found = getattr(owner, name)
        return found(*arguments.get(name, [k])) if callable(found) else found

    first, *rest = path.split(".")
    array = functools.reduce(member, rest, inputs[first])
    array[...] = 0
    return UserValues(lists.lengths(k))


@declared
def masked_slots(ranked: RankedLists, k: int | None) -> UserValues:
    """The mask hides every hit."""
    hits = ranked.hits(k)
    return UserValues(hits.total(np.ma.array(hits.rank, mask=True)))


@declared
def needs_short_lists(lists: Lists, k: int) -> UserValues:
    """Fails on a baseline's lists, which are full."""
    assert lists.lengths(k).max() < k
    return UserValues(lists.lengths(k))


@hookimpl
def recgauge_metrics():
    return [each for each in globals().values() if isinstance(each, Metric)]
