"""What the hits are worth."""

from typing import Annotated, Literal

import numpy as np

from recgauge_plugin import ItemDescriptions, Metric, Option, RankedLists, UserValues, hookimpl, metric

Discount = Annotated[
    Literal["none", "log2", "reciprocal"], Option("The weight of rank r: 1, 1 / log2(r + 1) or 1 / r.")
]
ValueFrom = Annotated[
    Literal["items", "test"], Option("The table whose `value` is read: one for each item, or for each test row.")
]


@metric(higher_is_better=True)
def utility(
    lists: RankedLists,
    items: ItemDescriptions,
    k: int | None,
    discount: Discount = "none",
    value_from: ValueFrom = "items",
) -> UserValues:
    """Mean worth of a user's hits, such as their price or margin.

    `sum over hits of value x the weight of rank r`

    A hit on an item that has no `value` in `items` adds nothing, and is counted. Values may be negative.
    """
    hits = lists.hits(k)
    values = items.column("value")[hits.item] if value_from == "items" else hits.column("value")
    divisor = {"none": 1.0, "log2": np.log2(hits.rank + 1.0), "reciprocal": hits.rank}[discount]
    unknown = np.isnan(values)
    return UserValues(
        hits.total(np.where(unknown, 0, values) / divisor), counts={"hits_without_value": hits.total(unknown)}
    )


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [utility]
