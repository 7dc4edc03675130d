"""How little known the recommended items are."""

import math

import numpy as np

from recgauge_plugin import Lists, Metric, Training, UserValues, hookimpl, metric


@metric(higher_is_better=True, bounds=(0.0, math.inf), suggested_for=["lists"])
def novelty(lists: Lists, train: Training, k: int | None) -> UserValues:
    """Mean self-information of a list's items, in bits: 0 for an item that everybody has.

    `mean over the list of -log2(the item's users in train / all users in train)`

    An item that is not in `train` is taken to have one user. This is RecTools' MeanInvUserFreq.
    """
    bits = np.log2(train.user_count / np.maximum(train.popularity, 1))
    slots = lists.slots(k)
    return UserValues(slots.total(bits[slots.item]) / slots.total())


@metric(higher_is_better=False, bounds=(0.0, math.inf))
def average_popularity(lists: Lists, train: Training, k: int | None) -> UserValues:
    """Mean number of users that a list's items have in `train`.

    `mean over the list of the item's users in train`
    """
    slots = lists.slots(k)
    return UserValues(slots.total(train.popularity[slots.item]) / slots.total())


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [novelty, average_popularity]
