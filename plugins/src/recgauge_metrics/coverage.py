"""How many of the users a model serves, and how much of the catalog it shows."""

import math
from typing import Annotated, Literal

import numpy as np

from recgauge_metrics.group_exposure import exposure_gini, exposure_vs_catalog, exposure_vs_relevance
from recgauge_plugin import (
    Catalog,
    Exposure,
    ExposureInequality,
    ListRequests,
    Lists,
    Metric,
    Option,
    PredictionRequests,
    Training,
    UserSums,
    UserValues,
    hookimpl,
    metric,
)

Head = Annotated[float, Option("The share of the catalog that counts as popular.", above=0, below=1)]
Outside = Annotated[
    Literal["skip", "count"], Option("Whether a recommended item that is not in the catalog is left out or counts.")
]


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def prediction_coverage(requests: PredictionRequests) -> UserSums:
    """Share of the test rows that have a prediction.

    `predicted rows / test rows`

    A NaN counts as a missing prediction.
    """
    return UserSums([requests.predicted, requests.wanted], np.divide)


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def user_coverage(requests: ListRequests) -> UserValues:
    """Share of the test users who have a list.

    `test users with a list / test users`
    """
    return UserValues(requests.served)


@metric(higher_is_better=True, bounds=(0.0, 1.0), suggested_for=["lists"])
def catalog_coverage(lists: Lists, catalog: Catalog, k: int | None, outside: Outside = "skip") -> Exposure:
    """Share of the catalog that is in someone's first k.

    `distinct items recommended / items in the catalog`

    The catalog is `items`, else the items in `train`. Slots that hold any other item are left out and counted.
    With `outside=count` such items add to the share, which stops at 1.
    Coverage grows with the number of users, so the value and its interval hold for that number alone.
    """
    size = catalog.size
    among = catalog.contains if outside == "skip" else None
    return Exposure(lists.slots(k), np.sign, lambda shown, slots, users: np.minimum(shown / size, 1), among=among)


@metric(higher_is_better=False, bounds=(0.0, 1.0), suggested_for=["lists"])
def gini(lists: Lists, catalog: Catalog, k: int | None) -> ExposureInequality:
    """How unevenly the slots are spread over the catalog: 0 if every item is shown equally often.

    `(sum over pairs of items of |c_i - c_j|) / (items in the catalog x slots)`

    c counts the users who are shown an item, and is 0 for the rest of the catalog. The value holds for this number
    of users alone. The curve of exposure along the long tail comes with it.
    """
    return ExposureInequality(lists.slots(k), catalog.contains)


@metric(higher_is_better=True, bounds=(0.0, math.inf))
def entropy(lists: Lists, catalog: Catalog, k: int | None, outside: Outside = "skip") -> Exposure:
    """Entropy, in bits, of the catalog's shares of the slots.

    `-(sum over items of s x log2(s))`, where s is an item's share

    Showing m items equally often scores log2(m). The value holds for this number of users alone.
    """
    return Exposure(
        lists.slots(k),
        lambda shown: shown * np.log2(shown),
        lambda total, slots, users: np.log2(slots) - total / slots,
        among=catalog.contains if outside == "skip" else None,
    )


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def long_tail_share(lists: Lists, catalog: Catalog, train: Training, k: int | None, head: Head = 0.2) -> UserValues:
    """Share of a list that lies outside the most popular part of the catalog.

    `(items outside the head) / n`

    The head is the most popular `head` share of the catalog, by number of users in `train` and rounded up. It includes
    any item as popular as the last of those, but never an item that nobody has.
    """
    # In doubles, 0.07 x 100 is a little over 7.
    head_size = max(math.ceil(round(head * catalog.size, 6)), 1)
    least_head_popularity = max(np.sort(train.popularity[catalog.contains])[-head_size], 1)
    slots = lists.slots(k)
    return UserValues(slots.total(train.popularity[slots.item] < least_head_popularity) / slots.total())


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [
        prediction_coverage,
        user_coverage,
        catalog_coverage,
        gini,
        entropy,
        long_tail_share,
        exposure_vs_catalog,
        exposure_vs_relevance,
        exposure_gini,
    ]
