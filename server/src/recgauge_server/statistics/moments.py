"""The mean of some numbers and the sums of powers of their deviations, without a copy of the numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.caching import cached_property

_AT_ONCE = 2**16  # So that the temporary arrays stay in the processor's cache.


def dot(one: Floats, other: Floats) -> float:
    """The sum of the products. BLAS would start threads of its own, which compete with ours."""
    return float(np.einsum("i,i", one, other))


class PowerSums(NamedTuple):
    """The sums of the squares, cubes and fourth powers of deviations that were divided by `scale`."""

    scale: float
    """The largest deviation in size. Dividing by it keeps the powers from overflowing."""
    squares: float = 0.0
    cubes: float = 0.0
    fourths: float = 0.0

    @classmethod
    def of_all(cls, parts: Sequence["PowerSums"]) -> "PowerSums":
        """The sums over several sets of deviations, each from its own mean."""
        scale = max((each.scale for each in parts), default=0.0)
        if not scale:
            return cls(0.0)
        rescaled = [np.array(each[1:]) * (each.scale / scale) ** np.arange(2, 5) for each in parts]
        return cls(scale, *np.sum(rescaled, axis=0).tolist())

    def skewness(self, count: int) -> float:
        return float(self.cubes / count / (self.squares / count) ** 1.5) if self.squares else 0.0


class Moments:
    """The summaries of one number or more. The powers are computed when they are first asked for."""

    def __init__(self, values: Floats) -> None:
        self._values, self.count = values, len(values)
        self.least, self.most, self.total = float(values.min()), float(values.max()), float(values.sum())
        self.mean = min(max(self.total / self.count, self.least), self.most)  # Rounding could put it outside.

    @property
    def magnitude(self) -> float:
        """The largest of the numbers in size."""
        return max(self.most, -self.least)

    @property
    def largest_deviation(self) -> float:
        return max(self.most - self.mean, self.mean - self.least)

    @cached_property
    def powers(self) -> PowerSums:
        scale = self.largest_deviation
        if not scale:
            return PowerSums(0.0)
        squares = cubes = fourths = 0.0
        for start in range(0, self.count, _AT_ONCE):
            scaled = self._values[start : start + _AT_ONCE] - self.mean
            scaled /= scale
            squared = np.square(scaled)
            squares += float(squared.sum())
            cubes += dot(squared, scaled)
            fourths += dot(squared, squared)
        return PowerSums(scale, squares, cubes, fourths)
