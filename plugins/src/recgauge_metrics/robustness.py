"""How far a model's output moves once it is retrained on perturbed data."""

from typing import Annotated

import numpy as np

from recgauge_plugin import (
    Integers,
    Lists,
    Metric,
    Option,
    PerturbedLists,
    PredictionChanges,
    RowLosses,
    Slots,
    TargetItems,
    UserValues,
    hookimpl,
    metric,
)

Absolute = Annotated[bool, Option("Whether a move counts by its size alone, so that rises and falls do not cancel.")]
Persistence = Annotated[float, Option("The weight of each depth, as a share of the one above it.", above=0, below=1)]


@metric(higher_is_better=None)
def prediction_shift(changes: PredictionChanges, absolute: Absolute = False) -> RowLosses:
    """How far the predictions for the target items moved, after Mobasher.

    `mean(prediction after - prediction before)`

    The mean is over the pairs that both tables predict. If no `target_items` are named, every item counts. A robust
    model stays near 0.
    """
    shifts = changes.after - changes.before
    return RowLosses(np.abs(shifts) if absolute else shifts)


@metric(higher_is_better=None, bounds=(0.0, 1.0))
def target_hit_ratio(lists: Lists, targets: TargetItems, k: int | None) -> UserValues:
    """Share of users with a target item among their first k.

    `1 if the list holds a target item, else 0`

    With `perturbed_recommendations`, the reply's `changes` give it before and after, and the difference.
    """
    slots = lists.slots(k)
    return UserValues(slots.total(targets.contains[slots.item]) > 0)


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def rank_stability(lists: Lists, perturbed: PerturbedLists, k: int | None, p: Persistence = 0.9) -> UserValues:
    """Rank-biased overlap of each user's list before and after, in its extrapolated form.

    `(1 - p) x sum over depths d from 1 of p^(d - 1) x (items in both lists' first d) / d`

    Past its end, a list is taken to go on agreeing as it did up to there, so equal lists score 1. Later copies of
    an item are dropped. A user who no longer has a list scores 0.
    """
    before, after = lists.slots(k), perturbed.slots(k)
    sizes = np.array([before.total(), after.total()], np.int64)
    shorter, longer = sizes.min(axis=0), sizes.max(axis=0)
    rank_after = perturbed.rank_of(before, k)
    shared = rank_after > 0
    user = before.user[shared]
    # An item is in the overlap from the deeper of its two places on.
    depth = np.maximum(_places(before, user, before.rank[shared]), _places(after, user, rank_after[shared]))

    depths = np.arange(1.0, longer.max(initial=0) + 1)
    weight_to = np.append(0, np.cumsum((1 - p) * p ** (depths - 1) / depths))
    seen = np.bincount(user, weight_to[longer[user]] - weight_to[depth - 1], len(longer))
    # The shared items that join the overlap within the shorter list's length, and those that join it later.
    early = np.bincount(user, depth <= shorter[user], len(longer))
    late = np.bincount(user, depth > shorter[user], len(longer))
    assumed = early * (p**shorter / shorter - weight_to[longer] + weight_to[shorter]) + late * p**longer / longer
    # Rounding keeps equal lists at exactly 1.
    return UserValues(np.where(shorter > 0, np.round(seen + assumed, 13), 0))


def _places(slots: Slots, user: Integers, rank: Integers) -> Integers:
    """Return the position, from 1, of each (user, rank) once the gaps left by repeated items are closed."""
    width = int(slots.rank.max(initial=0)) + 1
    keys, start = slots.user.astype(np.int64) * width + slots.rank, user.astype(np.int64) * width
    return np.searchsorted(keys, start + rank, "right") - np.searchsorted(keys, start)


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [prediction_shift, target_hit_ratio, rank_stability]
