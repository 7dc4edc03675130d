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
    users: int
    test: str = ""

    @property
    def side(self) -> int:
        """1 or -1 if the interval excludes 0, else 0."""
        low, high = self.estimate.low, self.estimate.high
        return 0 if low is None or high is None else (low > 0) - (high < 0)


@dataclass(frozen=True)
class Omnibus:
    metric: str
    test: str
    statistic: float | None = None
    p_value: float | None = None
    reason: str = ""


def never_zero(p_value: float) -> float:
    """A p-value too small for a double becomes an upper bound."""
    return min(max(float(p_value), sys.float_info.min), 1.0)


def two_sided(statistic: float, degrees_of_freedom: float) -> float:
    """The p-value of a t statistic."""
    return never_zero(2 * float(special.stdtr(degrees_of_freedom, -abs(statistic))))


def detectable(error: float | None, confidence: float, degrees_of_freedom: float | None = None) -> float | None:
    """The true difference that is found with the usual power: 2.8 standard errors at 95%, more with little freedom."""
    shares = [(1 + confidence) / 2, POWER]
    quantiles = special.stdtrit(degrees_of_freedom, shares) if degrees_of_freedom else special.ndtri(shares)
    return float(quantiles.sum()) * error if error else None
