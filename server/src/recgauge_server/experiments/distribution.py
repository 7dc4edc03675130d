"""The share of each group's users by outcome, on bins that all groups share."""

import math
from collections.abc import Sequence

import numpy as np

from recgauge_plugin import Curve, Floats
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.statistics.order_statistics import ranked

_MOST_POINTS = 40
# So that one far value does not squeeze all others into one bin, the end bins take in this share of each tail.
_TAIL = 0.005


def distributions(analysis: Analysis) -> dict[str, Curve]:
    """A curve for each group that has any outcome to draw."""
    metric, label = analysis.outcome.text, f"share of {analysis.outcome.over or 'users'}"
    values = {name: own for name, own in zip(analysis.observed, analysis.ascending, strict=True) if len(own)}
    if not values:
        return {}
    points = _points(list(values.values()))
    edges = points[:-1] + np.diff(points) / 2
    counts = {
        name: np.diff(np.searchsorted(own, edges, "right"), prepend=0, append=len(own)) for name, own in values.items()
    }
    return {name: Curve("distribution", metric, label, points, each / each.sum()) for name, each in counts.items()}


def _few_distinct(ascending: Floats) -> list[float]:
    """The distinct values, or the first of them if there are too many to draw each."""
    found: list[float] = []
    place = 0
    while place < len(ascending) and len(found) <= _MOST_POINTS:
        found.append(float(ascending[place]))
        place = int(np.searchsorted(ascending, found[-1], "right"))
    return found


def _are_whole(ascending: Floats) -> bool:
    """Whether all are whole numbers. A sample settles it for most outcomes that are not."""
    return all((some == np.rint(some)).all() for some in (ascending[::1000], ascending))


def _points(groups: Sequence[Floats]) -> Floats:
    """The points of the x axis: the values themselves if they are few, or else the centres of equal bins."""
    distinct = np.unique(np.concatenate([_few_distinct(each) for each in groups]))
    if len(distinct) <= _MOST_POINTS:
        return distinct
    count = sum(map(len, groups))
    left_out = int(_TAIL * count)
    low, high = ranked(groups, left_out), ranked(groups, count - 1 - left_out)
    if low == high:
        low, high = ranked(groups, 0), ranked(groups, count - 1)
    if all(map(_are_whole, groups)) and high - low < 2**40:
        # Each bin holds equally many whole numbers, or the curve would zigzag.
        width = math.ceil((high - low + 1) / _MOST_POINTS)
        return low + (width - 1) / 2 + width * np.arange((high - low) // width + 1)
    return np.unique(low + (high - low) * (np.arange(_MOST_POINTS) + 0.5) / _MOST_POINTS)
