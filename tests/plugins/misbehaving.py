"""A plugin whose metrics break the contract, each in one way."""

import functools
import sys

import numpy as np

from recgauge_plugin import (
    Catalog,
    ItemDescriptions,
    ListRequests,
    Lists,
    PerturbedLists,
    PredictionChanges,
    PredictionRequests,
    PrimitiveLists,
    RankedLists,
    RowLosses,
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
    "infinite": lambda: UserValues(np.inf),
    "infinite_term": lambda: UserSums([np.inf], lambda total: total),
}


@declared
def misbehave(lists: RankedLists, how: str) -> UserValues:
    """Commits one of the faults."""
    return FAULTS[how]()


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
    return UserValues(0)


@hookimpl
def recgauge_metrics():
    return [misbehave, scribble]
