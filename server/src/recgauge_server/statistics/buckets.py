"""A group's mean or ratio, with its standard error, from its totals in independent buckets of users."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.statistics.arms import NOBODY, Arm
from recgauge_server.statistics.cluster_arms import FEWEST_CLUSTERS, TOO_FEW_CLUSTERS
from recgauge_server.statistics.fading import EarlyAndLate
from recgauge_server.statistics.jackknife import spread_of

_LARGEST = 1e120


@dataclass(frozen=True)
class BucketTotals:
    """One group's totals, with an entry for each bucket that has users. The value is one total over the other."""

    numerators: Floats
    denominators: Floats
    units: int
    """The users or clusters in all the buckets."""
    are_clusters: bool = False

    @property
    def value(self) -> float | None:
        above, below = float(self.numerators.sum()), float(self.denominators.sum())
        return above / below if np.abs(self.numerators).max(initial=0) < _LARGEST * below else None

    def influence(self, value: float) -> Floats | None:
        """The value minus the value without each bucket. None if one bucket holds the whole denominator."""
        others = self.denominators.sum() - self.denominators
        return (self.numerators - value * self.denominators) / others if (others > 0).all() else None

    def arm(self) -> Arm:
        if (value := self.value) is None:
            return Arm(self.units, reason="a group's denominator is 0" if self.units else NOBODY)
        if self.are_clusters and np.count_nonzero(self.denominators) < FEWEST_CLUSTERS:
            return Arm(self.units, value, reason=TOO_FEW_CLUSTERS)
        if (influence := self.influence(value)) is None:
            return Arm(self.units, value, reason="a group's value rests on too few users")
        return Arm(self.units, value, spread_of(influence, value))


def early_and_late(early: BucketTotals, late: BucketTotals) -> EarlyAndLate:
    """One group in two periods, from the totals of the same buckets in each."""
    first, second = early.arm(), late.arm()
    if first.value is None or second.value is None or first.spread is None or second.spread is None:
        return EarlyAndLate(first, second, Arm(0, reason=first.reason or second.reason), None)
    before, after = early.influence(first.value), late.influence(second.value)
    assert before is not None and after is not None
    magnitude = abs(first.value) + abs(second.value)
    change = Arm(early.units, second.value - first.value, spread_of(after - before, magnitude))
    if second.value < 0 or first.value * _LARGEST <= magnitude:
        return EarlyAndLate(first, second, change, None)
    ratio = second.value / first.value
    spread = spread_of((after - ratio * before) / first.value, ratio)
    return EarlyAndLate(first, second, change, Arm(early.units, ratio, spread))
