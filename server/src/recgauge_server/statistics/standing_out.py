"""Tests whether a difference is larger in one segment than in the others of its column.

A segment stands out only if three tests all say so, so its p-value is the largest of theirs:

- Its difference is not 0.
- Its difference is beyond that of the other segments. So a loss that is the same everywhere singles out none.
- The same holds of its ratio to the control. So neither does a loss of the same share everywhere.

Segments may share users, so the variances come from each user's influence on all the segments together.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.statistics.contrast import Contrast, two_sided
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.sample import Sample

_DIFFERENCE = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class StandingOut:
    """How far one segment's difference is from that of the others."""

    p_value: float
    strength: float
    """The gap to the others, in standard errors."""
    elsewhere: float
    """The others' difference: their mean, each weighted by its size."""
    share: float | None
    """The segment's part of the whole difference, if that is the sum of the segments' parts."""


@dataclass(frozen=True)
class _Segment:
    """One segment, with the control first and the system second in each array."""

    size: float
    values: Floats
    users: Integers
    influences: Floats
    """Shaped (2, users)."""
    allowance: float
    """The variance that its own test adds to the jackknife's, for rare hits and for training runs."""
    contrast: Contrast


def standing_out(whole: Paired, within: Mapping[str, tuple[Paired, Contrast]]) -> dict[str, StandingOut]:
    """The test of each of one column's segments that can be held against the others, by its name."""
    segments = {name: _segment(*own) for name, own in within.items() if own[1].p_value is not None}
    # A value that grows with the number of users differs between segments because of their sizes alone.
    if len(segments) < 2 or whole.system.statistic.grows_with_users:
        return {}
    pool, shares = _Pool(list(segments.values())), _shares(whole, within)
    found = {}
    for name, segment in segments.items():
        p_value, strength, elsewhere = _tested(segment, pool)
        found[name] = StandingOut(p_value, strength, elsewhere, shares.get(name))
    return found


def _size(sample: Sample) -> float:
    """The number of things that the sample's value is an average over, or their total weight."""
    if sample.is_weighted_across_users and (first := sample.each_run()[0]).entry_weights is not None:
        return float(first.entry_weights.sum() if first.fit.sums is None else first.fit.sums.sizes.sum())
    if sample.average in ("global", "weighted_user"):
        return len(sample.each_run()[0].user)
    return len(sample.own_values[0] if sample.fit.items is None else sample.fit.items)


def _segment(paired: Paired, contrast: Contrast) -> _Segment:
    control, system = paired.control.fit, paired.system.fit
    allowance = max((contrast.estimate.error or 0.0) ** 2 - float(paired.influence @ paired.influence), 0.0)
    users, values = np.union1d(control.users, system.users), np.array([control.value, system.value])
    return _Segment(_size(paired.control), values, users, np.array(paired.influences), allowance, contrast)


class _Pool:
    """Sums over all the segments, weighted by size. The others of any one segment follow by subtracting it."""

    def __init__(self, segments: list[_Segment]) -> None:
        self.size = sum(each.size for each in segments)
        self.values: Floats = np.sum([each.size * each.values for each in segments], axis=0)
        self.allowance = sum(each.size**2 * each.allowance for each in segments)
        self.users = sum(len(each.users) for each in segments)
        self.influences = np.zeros((2, max(int(each.users[-1]) for each in segments) + 1))
        for each in segments:
            self.influences[:, each.users] += each.size * each.influences
        self.products = self.influences @ self.influences.T

    def error(self, segment: _Segment, own: Floats, others: Floats) -> float:
        """The standard error of a weighted sum of the segment's two values and the others' two."""
        others_size = self.size - segment.size
        weights = others / others_size
        pooled = weights @ self.influences[:, segment.users]
        joint = pooled + (own - segment.size * weights) @ segment.influences
        # Users outside the segment act through the pool alone.
        outside = max(float(weights @ self.products @ weights - pooled @ pooled), 0.0)
        others_allowance = max(self.allowance - segment.size**2 * segment.allowance, 0.0) / others_size**2
        allowances = own[1] ** 2 * segment.allowance + others[1] ** 2 * others_allowance
        return math.sqrt(float(joint @ joint) + outside + allowances)


def _tested(segment: _Segment, pool: _Pool) -> tuple[float, float, float]:
    """The segment's p-value, its gap to the others in standard errors, and the others' difference."""
    own, others = segment.values, (pool.values - segment.size * segment.values) / (pool.size - segment.size)
    side, elsewhere = segment.contrast.side, float(_DIFFERENCE @ others)
    gaps = [(float(_DIFFERENCE @ own) - elsewhere, pool.error(segment, _DIFFERENCE, -_DIFFERENCE))]
    if min(own[0], others[0]) > 1e-12 * max(own[0], others[0]) and min(own[1], others[1]) > -1e-12:
        # The two ratios are compared cross-multiplied, which still works where the system's value is 0.
        error = pool.error(segment, _DIFFERENCE * others[::-1], -_DIFFERENCE * own[::-1])
        gaps.append((float(own[1] * others[0] - others[1] * own[0]), error))
    statistics = [side * gap / error if error else 0.0 for gap, error in gaps]
    if min(statistics) <= 0:
        return 1.0, 0.0, elsewhere
    degrees = min(segment.contrast.estimate.degrees_of_freedom or 1.0, pool.users - len(segment.users) - 1)
    return max(segment.contrast.p_value or 1.0, two_sided(min(statistics), degrees)), statistics[0], elsewhere


def _shares(whole: Paired, within: Mapping[str, tuple[Paired, Contrast]]) -> dict[str, float]:
    """Each segment's part of the whole difference. There are none unless the parts add up to it."""
    parts = {name: _size(paired.control) * paired.value for name, (paired, _) in within.items()}
    total = _size(whole.control) * whole.value
    if not total or not math.isclose(sum(parts.values()), total, rel_tol=1e-9):
        return {}
    return {name: part / total for name, part in parts.items()}
