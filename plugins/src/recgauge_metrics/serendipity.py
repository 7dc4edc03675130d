"""What a list offers that a primitive recommender would not."""

import numpy as np

from recgauge_metrics.denominators import count, share
from recgauge_metrics.novelty import Count, popularity_by
from recgauge_plugin import (
    Catalog,
    Floats,
    Lists,
    Metric,
    PrimitiveLists,
    RankedLists,
    Slots,
    Training,
    UserValues,
    hookimpl,
    metric,
)


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def unexpectedness(lists: Lists, primitive: PrimitiveLists, k: int | None) -> UserValues:
    """Share of a list that is not in the primitive recommender's first k for that user.

    `(unexpected items) / n`

    The primitive is `baseline`, else the most popular items in `train` that the user does not have. A user who has
    no list in `baseline` is skipped and counted.
    """
    slots = lists.slots(k)
    return _where_served(primitive, slots.total(~primitive.holds(slots, k)) / slots.total())


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def serendipity(lists: RankedLists, primitive: PrimitiveLists, k: int | None) -> UserValues:
    """Share of the first k slots that hold an item both relevant and unexpected, after Ge.

    `(hits that are not in the primitive's first k) / k`

    The primitive is that of `unexpectedness`, and a model equal to it scores 0.
    """
    hits, slots = lists.hits(k), count("k", lists, k)
    best = None if k is None else share(count("min_k_relevant", lists, k), slots)
    return _where_served(primitive, share(hits.total(~primitive.holds(hits, k)), slots), best)


@metric(higher_is_better=True, bounds=(0.0, 1.0), defaults={"no_list": "skip"})
def rank_serendipity(
    lists: RankedLists, catalog: Catalog, train: Training, k: int | None, count: Count = "users"
) -> UserValues:
    """How much higher a list ranks its hits than popularity does, after Murakami.

    `(sum over hits of max(belief(r) - belief(the item's rank by popularity), 0)) / n`

    `belief(r) = (I + 1 - r) / I`, for a catalog of I items. Items with equally many users share a rank, with no gap
    after it, and an item that is not in `train` has a belief of 0 by popularity. Under the convention
    `rectools` this is RecTools' Serendipity.
    """
    popularity = popularity_by(count, train)
    levels, level = np.unique(popularity, return_inverse=True)
    popular_rank = np.where(popularity > 0, np.minimum(len(levels) - level, catalog.size + 1), catalog.size + 1)

    def surprise(slots: Slots) -> Floats:
        return share(slots.total(np.maximum(popular_rank[slots.item] - slots.rank, 0)) / catalog.size, lists.lengths(k))

    # Scores are tiny in a large catalog. The most that this very list could score keeps the interval on their scale.
    return UserValues(surprise(lists.hits(k)), best=surprise(lists.slots(k)))


def _where_served(primitive: PrimitiveLists, values: Floats, best: Floats | None = None) -> UserValues:
    """Return the values as evidence, skipping and counting the users for whom the primitive has no list."""
    served = primitive.served
    return UserValues(np.where(served, values, np.nan), best=best, counts={"users_without_baseline": ~served})


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [unexpectedness, serendipity, rank_serendipity]
