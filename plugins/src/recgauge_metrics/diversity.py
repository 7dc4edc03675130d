"""How varied a list is: within itself, between users, and against the user's own history.

The modules that need scipy.sparse are imported on first use, so that a server starts without it.
"""

import math
from typing import Annotated, Any, Literal

import numpy as np

from recgauge_plugin import Exposure, ItemDescriptions, Lists, Metric, Option, Training, UserValues, hookimpl, metric

Distance = Annotated[
    Literal["cosine", "jaccard", "hamming"],
    Option(
        "Between two items: 1 - their cosine; 1 - shared / combined (for numbers, the sum of the minima over that of "
        "the maxima); or the number of features in which they differ."
    ),
]
Source = Annotated[
    Literal["categories", "vectors", "cooccurrence"] | None,
    Option(
        "What describes an item: its `categories`, its embedding or numeric columns, or the users who have it in "
        "`train`. If unset, the first of those that was sent."
    ),
]
OneItem = Annotated[Literal["skip", "zero"], Option("Whether a list of one item is left out or scores 0.")]
Smoothing = Annotated[float, Option("The share of the history that is mixed into the list.", above=0, below=1)]

_UNDESCRIBED = "slots_without_description"


@metric(higher_is_better=True, bounds=(0.0, math.inf))
def diversity(
    lists: Lists,
    items: ItemDescriptions,
    k: int | None,
    distance: Distance = "cosine",
    source: Source = None,
    one_item: OneItem = "skip",
) -> UserValues:
    """Mean distance between the items of a list.

    `(sum over the list's pairs of their distance) / pairs`

    Items with no description are left out and counted, and a list with fewer than two described items is skipped. A
    vector of zeros, or one shorter than about 1e-157, counts as a description only for `hamming`. The reply states the
    source that was used. RecTools' IntraListDiversity is `distance=hamming,one_item=zero`.
    """
    from recgauge_metrics.distances import mean_distances

    source = source or _source_sent(items)
    features: Any
    if source == "vectors":
        features = items.vectors
    elif source == "categories":
        features = items.categories
    else:
        features = items.audiences
    slots = lists.slots(k)
    means, described = mean_distances(slots, features, distance)
    if one_item == "zero":
        means[slots.total() == 1] = 0
    return UserValues(means, counts={_UNDESCRIBED: slots.total() - described}, resolved={"source": source})


@metric(higher_is_better=True, bounds=(0.0, math.inf))
def category_coverage(lists: Lists, items: ItemDescriptions, k: int | None) -> UserValues:
    """Mean number of distinct categories in a list.

    `categories that at least one of the list's items is in`

    Items with no category are counted, and a list of only such items is skipped.
    """
    from recgauge_metrics.profiles import UserItems, distinct_features

    slots = lists.slots(k)
    user_items = UserItems.of(slots, items.categories)
    covered = np.where(user_items.sizes > 0, distinct_features(user_items), np.nan)
    return UserValues(covered, counts={_UNDESCRIBED: slots.total() - user_items.sizes})


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def personalization(lists: Lists, k: int | None) -> Exposure:
    """How much users' lists differ from each other: 0 if all get the same items, 1 if no two share any.

    `1 - (mean number of items that two users' lists share) / (mean length of a list)`
    """
    # An item shown to c users is shared by c (c - 1) ordered pairs of them.
    return Exposure(
        lists.slots(k),
        lambda shown: shown * (shown - 1),
        lambda shared, slots, users: 1 - shared / ((users - 1) * slots),
        grows_with_users=False,
    )


@metric(higher_is_better=False, bounds=(0.0, math.inf))
def miscalibration(
    lists: Lists, items: ItemDescriptions, train: Training, k: int | None, smoothing: Smoothing = 0.01
) -> UserValues:
    """How far a list's mix of categories is from that of the user's history, in bits, after Steck.

    `sum over categories of p x log2(p / ((1 - smoothing) x q + smoothing x p))`

    p and q are a category's shares of the history and of the list. Every item weighs the same, and is split evenly
    among its categories. Items with no category are left out and counted, and a user is skipped if the history or the
    list then has no item left.
    """
    from recgauge_metrics.profiles import UserItems, divergences

    slots = lists.slots(k)
    history, shown = UserItems.of(train.history, items.categories), UserItems.of(slots, items.categories)
    counts = {
        _UNDESCRIBED: slots.total() - shown.sizes,
        "history_items_without_description": train.history.total() - history.sizes,
    }
    return UserValues(divergences(history, shown, smoothing), counts=counts)


def _source_sent(items: ItemDescriptions) -> Literal["categories", "vectors", "cooccurrence"]:
    """Return the first source of item descriptions that the caller sent.

    If there is none, return "categories", because reading those fails with a message that says what to send.
    """
    if items.has("categories"):
        return "categories"
    if items.has("vectors"):
        return "vectors"
    return "cooccurrence" if items.has("audiences") else "categories"


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [diversity, category_coverage, personalization, miscalibration]
