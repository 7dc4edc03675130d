"""Standard errors from leaving out one user at a time, and t intervals that respect a metric's bounds."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.statistics.moments import Moments, PowerSums

# Contributions under this share of the value are rounding error, not variation.
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Spread:
    """A standard error with its degrees of freedom."""

    error: float
    """The standard error."""
    degrees_of_freedom: float
    """Its degrees of freedom."""

    def margin(self, confidence: float) -> float:
        """The half-width of the t interval."""
        return -float(special.stdtrit(self.degrees_of_freedom, (1 - confidence) / 2)) * self.error


def spread_of(influence: Floats, magnitude: float) -> Spread:
    """The jackknife standard error, from two or more users' contributions to a value of about this magnitude.

    A user's `influence` is the value minus the value without them. `magnitude` only tells what is rounding error.
    The degrees of freedom are a Satterthwaite match: near the number of users if contributions are normal, and few if a
    few users dominate.
    """
    return spread_from(Moments(influence), magnitude)


def spread_from(influence: Moments, magnitude: float) -> Spread:
    """`spread_of`, for contributions that have been summarised."""
    return spread_from_powers(influence.powers, influence.count, magnitude)


def spread_from_powers(powers: PowerSums, users: int, magnitude: float) -> Spread:
    """`spread_of`, from the sums of powers of the contributions' deviations."""
    scale, sum_of_squares, _, sum_of_fourths = powers
    if scale <= _ROUNDING * abs(magnitude) or sum_of_squares <= 0:
        return Spread(0.0, users - 1)
    # Satterthwaite: 2 * (sum of squares)^2 / Var(sum of squares), kept between 2 and users - 1.
    excess = sum_of_fourths - sum_of_squares * sum_of_squares / users
    degrees_of_freedom = (
        min(max(2 * sum_of_squares * sum_of_squares / excess, 2), users - 1) if excess > 0 else users - 1
    )
    return Spread(scale * math.sqrt(sum_of_squares * (users - 1) / users), degrees_of_freedom)


def linked_interval(value: float, margin: float, bounds: tuple[float, float]) -> tuple[float, float, str]:
    """An interval's two ends, and the name of the scale on which they are symmetric about the value.

    The scale stretches `bounds` over the whole line: the logit for two finite bounds, and the logarithm for one. The
    value must lie strictly inside. On (-1, 1) the logit is twice atanh, so correlations get Fisher's z.
    """
    least, most = bounds
    if math.isfinite(least) and math.isfinite(most):
        share = (value - least) / (most - least)
        step = margin / (most - least) / (share * (1 - share))
        low, high = least + (most - least) * special.expit(special.logit(share) + np.array([-step, step]))
        return float(low), float(high), "atanh" if bounds == (-1, 1) else "logit"
    if math.isfinite(least) or math.isfinite(most):
        edge = least if math.isfinite(least) else most
        factor = math.exp(min(margin / abs(value - edge), 200))  # The cap prevents an overflow.
        low, high = sorted((edge + (value - edge) / factor, edge + (value - edge) * factor))
        return low, high, "log"
    return value - margin, value + margin, ""
