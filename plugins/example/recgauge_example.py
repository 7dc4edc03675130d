"""Two metrics. The server gives them intervals, segments and comparisons."""

from typing import Annotated

import numpy as np

from recgauge_plugin import Metric, Option, RankedLists, UserValues, hookimpl, metric


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def double_hit_rate(lists: RankedLists, k: int | None) -> UserValues:
    """Share of users with at least two relevant items among their first k."""
    return UserValues(lists.hit_counts(k) >= 2)


@metric(higher_is_better=True, bounds=(0.0, np.inf))
def watch_time(
    lists: RankedLists,
    k: int | None,
    cap: Annotated[float, Option("The most minutes that one item can earn.", above=0)] = 120,
) -> UserValues:
    """Minutes that a user spent on the relevant items among their first k, from the column `minutes` of test."""
    hits = lists.hits(k)
    return UserValues(hits.total(np.clip(hits.column("minutes"), 0, cap)))


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [double_hit_rate, watch_time]
