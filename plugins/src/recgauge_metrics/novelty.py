"""How little known the recommended items are."""

import math
from typing import Annotated, Literal

import numpy as np

from recgauge_plugin import Integers, Lists, Metric, Option, Training, UserSums, UserValues, hookimpl, metric

Count = Annotated[
    Literal["users", "rows"], Option("What makes an item popular: its distinct users in `train`, or its rows there.")
]
Unseen = Annotated[
    Literal["once", "zero"], Option("Whether an item that is not in `train` is taken to be in it once, or has 0 bits.")
]
MeanOver = Annotated[
    Literal["lists", "slots"],
    Option("Whether every list weighs the same, or every slot, so that long lists weigh more."),
]


def popularity_by(count: Count, train: Training) -> Integers:
    """Per item: its number of users in `train`, or of rows."""
    return train.popularity if count == "users" else train.row_counts


@metric(higher_is_better=True, bounds=(0.0, math.inf), suggested_for=["lists"])
def novelty(
    lists: Lists,
    train: Training,
    k: int | None,
    count: Count = "users",
    unseen: Unseen = "once",
    mean_over: MeanOver = "lists",
) -> UserValues | UserSums:
    """Mean self-information of a list's items, in bits: 0 for an item that everybody has.

    `mean over the list of -log2(the item's users in train / all users in train)`

    This is RecTools' MeanInvUserFreq. With `count=rows`, the share is that of the item's rows among all the rows.
    """
    popularity = popularity_by(count, train)
    everything = train.user_count if count == "users" else popularity.sum()
    bits = np.log2(everything / np.maximum(popularity, 1))
    if unseen == "zero":
        bits[popularity == 0] = 0
    slots = lists.slots(k)
    if mean_over == "slots":
        return UserSums([slots.total(bits[slots.item]), slots.total()], np.divide)
    return UserValues(slots.total(bits[slots.item]) / slots.total())


@metric(higher_is_better=False, bounds=(0.0, math.inf))
def average_popularity(lists: Lists, train: Training, k: int | None, count: Count = "users") -> UserValues:
    """Mean number of users that a list's items have in `train`.

    `mean over the list of the item's users in train`
    """
    popularity = popularity_by(count, train)
    slots = lists.slots(k)
    return UserValues(slots.total(popularity[slots.item]) / slots.total())


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [novelty, average_popularity]
