"""A difference as a gain: positive if the system is the better, and on the scale of a threshold or a margin."""

import math
from typing import NamedTuple

from recgauge_server.results.differences import Difference
from recgauge_server.statistics.intervals import Estimate


class GainRange(NamedTuple):
    """The least and the most that a system may gain on the control. A loss is a negative gain."""

    least: float
    most: float


def gain_range(difference: Difference, as_share: bool) -> GainRange | None:
    """The interval of the gain, in the metric's unit or as a share of the control; None if there is no interval."""
    ends = _ends(difference, as_share)
    if ends is None:
        return None
    low, high = ends
    return GainRange(-high, -low) if difference.higher_is_better is False else GainRange(low, high)


def _ends(difference: Difference, as_share: bool) -> tuple[float, float] | None:
    estimate, relative, control = difference.contrast.estimate, difference.relative, difference.of_control
    if difference.is_exactly_zero and estimate.low is None:
        return 0.0, 0.0
    if estimate.low is None or estimate.high is None:
        return None
    if not as_share:
        return estimate.low, estimate.high
    if relative.low is not None and relative.high is not None:
        return relative.low, relative.high
    # A system whose value has fallen to about 0 has no interval for its ratio. Its difference still bounds the share.
    if control.low is None or control.high is None or not is_clearly_positive(control):
        return None
    return min(estimate.low / control.low, estimate.low / control.high), max(
        estimate.high / control.low, estimate.high / control.high
    )


def is_clearly_positive(value: Estimate) -> bool:
    """Whether a value is far enough above 0 for a share of it to mean something."""
    return bool(value.low and value.low > 0 and value.value and value.value > 2 * (value.error or 0))


def users_to_settle(difference: Difference, gap: float) -> float | None:
    """About how many users would show a difference of this size, in the metric's unit, four times in five."""
    if not (gap and difference.detectable and difference.settling):
        return None
    ratio = min(difference.detectable * difference.settling / abs(gap), 1e100)
    return float(max(math.ceil(difference.contrast.users * ratio**2), 2))
