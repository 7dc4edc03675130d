"""The difference that an experiment of some size detects, and the size that detects some difference."""

import bisect
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from scipy import special

from recgauge_server.statistics.stopping_rule import StoppingRule

MOST_USERS = 2_000_000_000
_RATE_STEPS = 2**52
_ITERATIONS = 200
# The variance of a Poisson count rises as its mean, and that of an amount that is scaled up as the mean's square. Real
# counts and revenues lie between the two, so the plan takes the middle.
_AMOUNT_EXPONENT = 1.5


@dataclass(frozen=True)
class Variability:
    """How an outcome varies between the control's users, and how a treatment that moves its mean changes that."""

    mean: float | None
    deviation: float
    """The standard deviation between users. For a ratio, or after CUPED, it is that of one user's contribution."""
    variance: Literal["fixed", "amount", "rate"] = "fixed"
    """Whether the variance stays as it is, rises with the mean as a count's or a revenue's does, or is p (1 - p)."""

    def variance_ratio(self, difference: float) -> float:
        """The variance in a group whose mean differs by so much, over that in the control."""
        if self.variance == "fixed" or not self.mean:
            return 1.0
        ratio = 1 + difference / self.mean
        if self.variance == "rate":
            return ratio * (1 - self.mean - difference) / (1 - self.mean)
        return math.pow(max(ratio, 0.0), _AMOUNT_EXPONENT)


@dataclass(frozen=True)
class PowerAnalysis:
    """The guarded Welch test of one outcome, in each of the pairs of groups that will be compared."""

    outcome: Variability
    rule: StoppingRule
    power: float
    splits: Collection[tuple[float, float]]
    """The shares of all users that each pair's control and system get."""

    def detectable(self, users: int, true_difference: float) -> float:
        """The smallest difference that is found in every pair, if the variances are those at `true_difference`."""
        ratio = max(self.outcome.variance_ratio(true_difference), 0.0)
        return max(self._in_pair(users * one, users * other, ratio) for one, other in self.splits)

    def users_for(self, gap: float, true_difference: float, fewest: int) -> int | None:
        """The fewest users with which `detectable` is within `gap`; None if that is past `MOST_USERS`."""
        sizes = range(fewest, MOST_USERS)
        place = bisect.bisect_left(sizes, True, key=lambda users: self.detectable(users, true_difference) <= gap)
        return sizes[place] if place < len(sizes) else None

    def smallest_rise(self, users: int) -> float | None:
        """The smallest true rise that so many users detect; None if a rate cannot rise that far."""
        if self.outcome.variance == "rate":
            step = (1 - (self.outcome.mean or 0)) / _RATE_STEPS
            steps = bisect.bisect_left(
                range(_RATE_STEPS), True, key=lambda n: self.detectable(users, n * step) <= n * step
            )
            return steps * step if steps < _RATE_STEPS else None
        rise = 0.0
        for _ in range(_ITERATIONS):  # The error grows more slowly than the rise, so this converges.
            rise = self.detectable(users, rise)
        return rise

    def _in_pair(self, control: float, system: float, ratio: float) -> float:
        variance = 1 / control + ratio / system
        groups = (1.0, control), (ratio, system)
        degrees = 1 / sum((each / users / variance) ** 2 / (users - 1) for each, users in groups)
        floor = (control + ratio * system) / (control + system) * (1 / control + 1 / system)
        error = math.sqrt(max(variance, floor)) * self.outcome.deviation
        return (self.rule.errors(degrees) + float(special.stdtrit(degrees, self.power))) * error
