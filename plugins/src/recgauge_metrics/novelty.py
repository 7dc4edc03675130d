"""How little known the recommended items are: to all users, or to the one who is shown them."""

import math
from typing import Annotated, Literal

import numpy as np

from recgauge_plugin import (
    Flags,
    Floats,
    Integers,
    Lists,
    Metric,
    Option,
    RankedLists,
    Slots,
    Training,
    UserSums,
    UserValues,
    hookimpl,
    metric,
)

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


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def repeat_recall(lists: RankedLists, train: Training, k: int | None) -> UserValues:
    """Recall of the relevant items that the user has had before.

    `hits that are in the history / relevant items that are in the history`

    The history is the user's items in `train` or, with `list_by` and timestamps, those before the list. A list with no
    such relevant item is skipped.
    """
    hits, relevant = lists.hits(k), lists.ideal(None)
    return _recall(hits.total(_is_repeat(hits, train)), relevant.total(_is_repeat(relevant, train)), k)


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def explore_recall(lists: RankedLists, train: Training, k: int | None) -> UserValues:
    """Recall of the relevant items that are new to the user.

    `hits that are not in the history / relevant items that are not in the history`

    The history is as for `repeat_recall`. A list with no such relevant item is skipped.
    """
    hits, relevant = lists.hits(k), lists.ideal(None)
    return _recall(hits.total(~_is_repeat(hits, train)), relevant.total(~_is_repeat(relevant, train)), k)


@metric(higher_is_better=None, bounds=(0.0, 1.0))
def repeat_share(lists: Lists, train: Training, k: int | None) -> UserValues:
    """Share of a list's items that the user has had before.

    `the list's items that are in the history / the list's items`

    The history is as for `repeat_recall`.
    """
    slots = lists.slots(k)
    return UserValues(slots.total(_is_repeat(slots, train)) / slots.total())


@metric(higher_is_better=None, bounds=(0.0, 1.0))
def explore_share(lists: Lists, train: Training, k: int | None) -> UserValues:
    """Share of a list's items that are new to the user.

    `the list's items that are not in the history / the list's items`

    It is 1 minus `repeat_share`.
    """
    slots = lists.slots(k)
    return UserValues(slots.total(~_is_repeat(slots, train)) / slots.total())


def _is_repeat(slots: Slots, train: Training) -> Flags:
    """Return whether each slot's item is in the history of its list."""
    item_count, history = len(train.popularity), train.history
    shown = slots.user.astype(np.int64) * item_count + slots.item
    had = np.sort(history.user.astype(np.int64) * item_count + history.item)
    return np.searchsorted(had, shown, "right") > np.searchsorted(had, shown, "left")


def _recall(found: Floats, relevant: Floats, k: int | None) -> UserValues:
    """Return `found / relevant` for the lists with something relevant, and the best that k slots allow."""
    best = 1.0 if k is None else np.minimum(k / relevant, 1.0)
    return UserValues(found / relevant, best=best, among=relevant > 0)


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [novelty, average_popularity, repeat_recall, explore_recall, repeat_share, explore_share]
