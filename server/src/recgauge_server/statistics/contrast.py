"""A difference with its test, and the p-values and power that every design of comparison shares."""

import sys
from dataclasses import dataclass

from scipy import special

from recgauge_server.statistics.intervals import Estimate

POWER = 0.8


@dataclass(frozen=True)
class Contrast:
    """A difference, and the test of whether it is 0."""

    estimate: Estimate
    p_value: float | None
    """None if there is no test. It is never 0 (see `never_zero`), so `p_value or 1` replaces only None."""
    users: int
    test: str = ""
    implied_error: float | None = None
    """Where the interval does not come from a standard error alone: the one that its width stands for."""

    @property
    def side(self) -> int:
        """1 if the interval lies above 0, -1 if it lies below, and 0 if it includes 0 or is absent."""
        low, high = self.estimate.low, self.estimate.high
        if low is None or high is None:
            return 0
        if low > 0:
            return 1
        return -1 if high < 0 else 0


@dataclass(frozen=True)
class Omnibus:
    """The test of whether any of several systems or groups differ on a metric. `reason` says why it has no result."""

    metric: str
    test: str
    statistic: float | None = None
    p_value: float | None = None
    reason: str = ""


def never_zero(p_value: float) -> float:
    """The p-value, at most 1 and at least the smallest positive double, which is then an upper bound on it."""
    return min(max(float(p_value), sys.float_info.min), 1.0)


def two_sided(statistic: float, degrees_of_freedom: float) -> float:
    """The two-sided p-value of a t statistic."""
    return never_zero(2 * float(special.stdtr(degrees_of_freedom, -abs(statistic))))


def detectable(error: float | None, confidence: float, degrees_of_freedom: float | None = None) -> float | None:
    """The smallest true difference that the test finds with probability `POWER`; None without a standard error.

    At 95% confidence it is 2.8 standard errors, and more where there are few degrees of freedom.
    """
    shares = [(1 + confidence) / 2, POWER]
    quantiles = special.stdtrit(degrees_of_freedom, shares) if degrees_of_freedom else special.ndtri(shares)
    return float(quantiles.sum()) * error if error else None
