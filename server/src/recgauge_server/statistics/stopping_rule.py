"""How strong the evidence must be: for one look at the end, or for any number of looks."""

import math
from dataclasses import dataclass

from scipy import special

from recgauge_server.statistics.contrast import POWER, never_zero

# Quantile functions are not to be trusted much further out.
_THINNEST_TAIL = 1e-100
TOO_EARLY = "too few of the planned users have come for an always-valid interval"


@dataclass(frozen=True)
class StoppingRule:
    """The evidence that an experiment needs to be significant: fixed-horizon, or always-valid if `progress` is set."""

    confidence: float
    guarded: bool = True
    """Whether means get the variance floor and the jackknife, and not the textbook formulas."""
    progress: float | None = None
    """In the always-valid mode, the users so far as a share of those planned."""

    def named(self, test: str) -> str:
        """A test's name under this rule."""
        return test if self.progress is None else f"always_valid_{test}"

    def critical(self, progress: float | None) -> float:
        """The z that is just significant. Given a `progress`, it is Robbins's normal-mixture boundary at that point."""
        alpha = 1 - self.confidence
        if progress is None:
            return -float(special.ndtri(alpha / 2))
        q = self._mixture(progress)
        return math.sqrt((1 + 1 / q) * math.log((1 + q) / alpha**2))

    @property
    def tail(self) -> float:
        """The chance that a fixed-horizon interval as wide as this rule's leaves on each side; 0 if next to none."""
        if self.progress is None:
            return (1 - self.confidence) / 2
        tail = float(special.ndtr(-self.critical(self.progress)))
        return tail if tail > _THINNEST_TAIL else 0.0

    def errors(self, degrees_of_freedom: float) -> float:
        """An interval's half-width, in standard errors."""
        return abs(float(special.stdtrit(degrees_of_freedom, self.tail))) if self.tail else math.inf

    def p_value(self, fixed_horizon: float, dimensions: int = 1) -> float:
        """The p-value under this rule, given that of a single look at so many differences together."""
        if self.progress is None:
            return never_zero(fixed_horizon)
        q, squares = self._mixture(self.progress), float(special.chdtri(dimensions, never_zero(fixed_horizon)))
        return never_zero(math.exp(min(dimensions * math.log1p(q) - squares * q / (1 + q), 0) / 2))

    def detectable(self, degrees_of_freedom: float | None) -> float:
        """The true difference that this look finds with the usual power, in standard errors."""
        if degrees_of_freedom and self.tail:
            return self.errors(degrees_of_freedom) + float(special.stdtrit(degrees_of_freedom, POWER))
        return self.critical(self.progress) + float(special.ndtri(POWER))

    @property
    def settled(self) -> float:
        """What `detectable` comes to at the planned end of a test with many users."""
        return self.critical(None if self.progress is None else 1.0) + float(special.ndtri(POWER))

    def _mixture(self, progress: float) -> float:
        """The information so far, relative to the precision of the boundary's normal mixture.

        The mixture is tuned so that the boundary is nearly as low as it can be at the planned size.
        """
        level = -2 * math.log(1 - self.confidence)
        return progress * (level + math.log1p(level))
