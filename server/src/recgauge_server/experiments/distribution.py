"""The share of each group's users by outcome, on bins that all groups share."""

import math

import numpy as np

from recgauge_plugin import Curve, Floats
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.statistics.observed import Observed

_MOST_POINTS = 40
# So that one far value does not squeeze all others into one bin, the end bins take in this share of each tail.
_TAIL = 0.005


def distributions(analysis: Analysis) -> dict[str, Curve]:
    """A curve for each group that has any outcome to draw."""
    metric, label = analysis.outcome.text, f"share of {analysis.outcome.over or 'users'}"
    values = {name: own for name, each in analysis.observed.items() if len(own := _own_values(each))}
    if not values:
        return {}
    points = _points(np.sort(np.concatenate(list(values.values()))))
    edges = points[:-1] + np.diff(points) / 2
    counts = {name: np.bincount(np.searchsorted(edges, own), minlength=len(points)) for name, own in values.items()}
    return {name: Curve("distribution", metric, label, points, each / each.sum()) for name, each in counts.items()}


def _own_values(observed: Observed) -> Floats:
    """Each user's outcome. For a ratio it is the user's own ratio, where that is defined."""
    if observed.denominators is None:
        return observed.values
    defined = observed.denominators > 1e-120 * np.abs(observed.values)
    return observed.values[defined] / observed.denominators[defined]


def _points(ordered: Floats) -> Floats:
    """The points of the x axis: the values themselves if they are few, or else the centres of equal bins."""
    distinct: Floats = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(distinct) <= _MOST_POINTS:
        return distinct
    left_out = int(_TAIL * len(ordered))
    low, high = float(ordered[left_out]), float(ordered[-1 - left_out])
    if low == high:
        low, high = float(ordered[0]), float(ordered[-1])
    if (distinct == np.rint(distinct)).all() and high - low < 2**40:
        # Each bin holds equally many whole numbers, or the curve would zigzag.
        width = math.ceil((high - low + 1) / _MOST_POINTS)
        return low + (width - 1) / 2 + width * np.arange((high - low) // width + 1)
    return np.unique(low + (high - low) * (np.arange(_MOST_POINTS) + 0.5) / _MOST_POINTS)
