"""The interval of a mean under importance weights, in which a few heavy rows can decide the value.

A rare heavy row that happened to earn nothing leaves no trace in the standard error. So the jackknife's interval is
padded by how far one such row would have moved the value, had its reward been at either bound:

    high = value + up + sqrt((t SE)² + (z up)²)        low = value - down - sqrt((t SE)² + (z down)²)

`weighted_estimate` does all of it for rows in memory. Its parts add up, for rows that come a batch at a time.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Floats, Integers
from recgauge_server.statistics.contrast import never_zero, two_sided
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread, spread_from_powers
from recgauge_server.statistics.moments import PowerSums, dot
from recgauge_server.statistics.units import Unit

METHOD = "padded_jackknife"
CLEAR_ERRORS = 3
"""A mean weight is clearly not 1 if it is off by this many standard errors."""


@dataclass(frozen=True)
class Powers:
    """The sums of the first four powers of some numbers. Those of several batches add up."""

    count: int = 0
    scale: float = 0.0
    """The largest number in size, by which all were divided. It is infinite if any number was not finite."""
    sums: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)

    @classmethod
    def of(cls, values: Floats) -> "Powers":
        scale = float(np.maximum(values.max(initial=0), -values.min(initial=0)))
        if not 0 < scale < math.inf:
            return cls(len(values), math.inf if scale else 0.0)
        scaled = values / scale
        squared = np.square(scaled)
        sums = float(scaled.sum()), float(squared.sum()), dot(squared, scaled), dot(squared, squared)
        return cls(len(values), scale, sums)

    def __add__(self, other: "Powers") -> "Powers":
        count, scale = self.count + other.count, max(self.scale, other.scale)
        if not 0 < scale < math.inf:
            return Powers(count, scale)
        rescaled = [np.multiply(each.sums, (each.scale / scale) ** np.arange(1, 5)) for each in (self, other)]
        return Powers(count, scale, tuple(np.add(*rescaled).tolist()))

    @property
    def typical(self) -> float:
        """Σx³/Σx²: the size of the numbers that hold most of the variance."""
        return self.scale * self.sums[2] / self.sums[1] if self.sums[1] else 0.0

    def spread(self, magnitude: float) -> Spread | None:
        """The jackknife's standard error, if these are the clusters' influences. None if the value rests on one."""
        if self.count < 2 or self.scale == math.inf:
            return None
        total, squares, cubes, fourths = self.sums
        mean = total / self.count
        central_fourths = fourths - 4 * mean * cubes + 6 * mean**2 * squares - 3 * mean**3 * total
        central = PowerSums(self.scale, squares=squares - mean * total, fourths=central_fourths)
        return spread_from_powers(central, self.count, magnitude)


@dataclass(frozen=True)
class Moves:
    """How far single rows would move a value, up and down, if their rewards were at a bound."""

    rises: Powers = Powers()
    falls: Powers = Powers()

    @classmethod
    def of(cls, moves_at_each_bound: Iterable[Floats]) -> "Moves":
        rises = falls = Powers()
        for moves in moves_at_each_bound:
            if moves.max(initial=0) > 0:
                rises += Powers.of(np.maximum(moves, 0))
            if moves.min(initial=0) < 0:
                falls += Powers.of(np.minimum(moves, 0))
        return cls(rises, falls)

    def __add__(self, other: "Moves") -> "Moves":
        return Moves(self.rises + other.rises, self.falls + other.falls)

    @property
    def up(self) -> float:
        return self.rises.typical

    @property
    def down(self) -> float:
        return -self.falls.typical


@dataclass(frozen=True)
class PaddedValue:
    """A value, or a difference of two, with all that its interval and its test are made from."""

    value: float
    spread: Spread
    up: float
    down: float
    unseen_above: float = 0.0
    """How much higher the truth may be on account of weight that is missing from the rows."""
    unseen_below: float = 0.0

    def __neg__(self) -> "PaddedValue":
        return PaddedValue(-self.value, self.spread, self.down, self.up, self.unseen_below, self.unseen_above)

    def estimate(self, confidence: float, bounds: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
        """The value with its interval, which passes `bounds` only as far as the value itself does."""
        margin, z = self.spread.margin(confidence), float(special.ndtri((1 + confidence) / 2))
        low = self.value - self.unseen_below - self.down - math.hypot(margin, z * self.down)
        high = self.value + self.unseen_above + self.up + math.hypot(margin, z * self.up)
        low, high = max(low, min(bounds[0], self.value)), min(high, max(bounds[1], self.value))
        return Estimate(self.value, low, high, METHOD, self.spread.degrees_of_freedom, self.spread.error or None)

    @property
    def p_value(self) -> float:
        """One minus the confidence at which the interval just reaches 0, so that the two always agree."""
        if self.value < 0:
            return (-self).p_value
        gap, error, degrees = (
            self.value - self.unseen_below - self.down,
            self.spread.error,
            self.spread.degrees_of_freedom,
        )
        if gap <= 0:
            return 1.0
        if not error:
            return never_zero(2 * float(special.ndtr(-gap / self.down)) if self.down else 0.0)
        from scipy.optimize import brentq  # It is slow to import.

        def excess(t: float) -> float:
            return math.hypot(t * error, float(special.ndtri(two_sided(t, degrees) / 2)) * self.down) - gap

        return two_sided(brentq(excess, 0, 2 * gap / error), degrees)


def ratio_influence(parts: Floats, sizes: Floats, total: float, size: float) -> Floats:
    """`total / size` minus the same without each cluster, given each cluster's part of the two sums.

    It is not finite for a cluster that holds all of `size`.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        influence: Floats = (parts - total / size * sizes) / (size - sizes)
    return influence


def missing_weight(mean_weight: float, error: float) -> float:
    """The share of the weight that the rows clearly lack, where the mean weight should be 1. Otherwise 0."""
    return 1 - mean_weight if 1 - mean_weight > CLEAR_ERRORS * error else 0.0


def weighted_estimate(
    weights: Floats,
    rewards: Floats,
    bounds: tuple[float, float],
    clusters: Integers | None,
    confidence: float,
    *,
    mean_weight_should_be_one: bool = False,
    unit: Unit = Unit.USER,
) -> Estimate:
    """Σwr/Σw with its interval.

    `bounds` are the least and the most that a reward can be, and are finite. `clusters` has a code from 0 for each row,
    or is None if each row stands alone. `unit` names a cluster in the reason for an absent interval.
    """
    weight, earned = float(weights.sum()), dot(weights, rewards)
    if not weight:
        return Estimate(None, reason="no row has any weight")
    value, sums = earned / weight, [weights * rewards, weights, np.ones(len(weights))]
    if clusters is not None:
        has_rows = np.bincount(clusters) > 0
        sums = [np.asarray(np.bincount(clusters, each)[has_rows], np.float64) for each in sums]
    spread = Powers.of(ratio_influence(sums[0], sums[1], earned, weight)).spread(value)
    if spread is None:
        return Estimate(value, reason=f"the value rests on one {unit}")
    missing = 0.0
    if mean_weight_should_be_one:
        of_mean = Powers.of(ratio_influence(sums[1], sums[2], weight, len(weights))).spread(1.0)
        missing = missing_weight(weight / len(weights), of_mean.error) if of_mean else 0.0
    moves = Moves.of(weights * ((bound - value) / weight) for bound in bounds)
    unseen = missing * (bounds[1] - value), missing * (value - bounds[0])
    return PaddedValue(value, spread, moves.up, moves.down, *unseen).estimate(confidence, bounds)
