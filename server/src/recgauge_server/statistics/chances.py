"""The chance that a system is the better one, and what choosing it is expected to lose.

Under a flat prior, the true gain has a t distribution around the measured one, scaled by its standard error.
"""

import math
from dataclasses import dataclass

from scipy import special

from recgauge_server.statistics.contrast import Contrast


@dataclass(frozen=True)
class Chances:
    """What the data say of a system's true gain on the control, under a flat prior."""

    to_win: float
    """P(gain > 0)."""
    expected_loss: float | None
    """E[max(-gain, 0)], in the metric's unit. None with one degree of freedom, where it is infinite."""


def chances_of(contrast: Contrast, higher_is_better: bool) -> Chances | None:
    """The chances of the system in this contrast; None if the difference has no standard error."""
    estimate = contrast.estimate
    error, degrees = contrast.implied_error or estimate.error, estimate.degrees_of_freedom
    if estimate.value is None or not error:
        return None
    gain = estimate.value if higher_is_better else -estimate.value
    z = min(abs(gain) / error, 1e100)
    # With T the standard distribution, `beyond` is P(T > z) and `moment` is E[T; T > z].
    if degrees is None:
        beyond, moment = float(special.ndtr(-z)), math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    else:
        beyond, moment = float(special.stdtr(degrees, -z)), _t_moment(z, degrees)
    loss = error * max(moment - z * beyond, 0.0) + max(-gain, 0.0)
    return Chances(1 - beyond if gain > 0 else beyond, loss if math.isfinite(loss) else None)


def _t_moment(z: float, degrees: float) -> float:
    """E[T; T > z] for Student's T, which is its density at z times (degrees + z^2) / (degrees - 1)."""
    if degrees <= 1:
        return math.inf
    log_shape = -(degrees - 1) / 2 * math.log1p(z * z / degrees)
    return math.sqrt(degrees) / (degrees - 1) * math.exp(log_shape - float(special.betaln(degrees / 2, 0.5)))
