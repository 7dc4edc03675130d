"""A difference as a gain: positive if the system is the better, and on the scale of a threshold or a margin."""

import dataclasses
import math
from typing import NamedTuple

from recgauge_server.options.margins import Margin
from recgauge_server.results.differences import Difference
from recgauge_server.statistics.intervals import Estimate


class GainRange(NamedTuple):
    """The least and the most that a system may gain on the control. A loss is a negative gain."""

    least: float
    most: float


def gain_of(difference: Difference) -> float:
    """What the system gains on the control, in the metric's unit; 0 if the difference is undefined."""
    value = difference.contrast.estimate.value or 0.0
    return -value if difference.higher_is_better is False else value


def gain_range(difference: Difference, as_share: bool) -> GainRange | None:
    """The interval of the gain, in the metric's unit or as a share of the control; None if there is no interval."""
    if difference.is_exactly_zero and difference.contrast.estimate.low is None:
        return GainRange(0.0, 0.0)
    change = change_of(difference, as_share)
    if change.low is None or change.high is None:
        return None
    if difference.higher_is_better is False:
        return GainRange(-change.high, -change.low)
    return GainRange(change.low, change.high)


def change_of(difference: Difference, as_share: bool) -> Estimate:
    """The system minus the control, in the metric's unit or as a share of the control's value.

    A share is the relative change. Where that has no sound interval, the difference's own interval bounds it.
    """
    estimate, relative, control = difference.contrast.estimate, difference.relative, difference.of_control
    if not as_share:
        return estimate
    if difference.scale != "linear" or (relative.low is not None and not difference.few_differ):
        return relative
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return Estimate(relative.value, reason=estimate.reason)
    if not (_is_clearly_positive(control) and control.value):
        return Estimate(relative.value, reason="the control's value is not clearly above 0")
    bases = control.low or control.value, control.high or control.value
    shares = [end / base for end in (estimate.low, estimate.high) for base in bases]
    return dataclasses.replace(
        estimate, value=estimate.value / control.value, low=min(shares), high=max(shares), error=None
    )


def in_units(difference: Difference, margin: Margin) -> float | None:
    """The margin in the metric's own unit; None if it is a share of something that has none."""
    if not margin.is_share:
        return margin.size
    if difference.scale == "logarithmic":
        return math.log1p(margin.size)
    control = difference.of_control
    if difference.scale == "linear" and control.value and _is_clearly_positive(control):
        return margin.size * control.value
    return None


def why_no_share(difference: Difference) -> str:
    """The clause that says why `in_units` has no answer."""
    if difference.scale == "linear":
        return f"the control's {difference.metric_in_prose} is not clearly above 0"
    return f"{difference.metric_in_prose} has no relative change"


def _is_clearly_positive(value: Estimate) -> bool:
    """Whether a value is far enough above 0 for a share of it to mean something."""
    least = value.value if value.low is None else value.low
    return least is not None and least > 0 and (value.value or 0) > 2 * (value.error or 0)


def users_to_settle(difference: Difference, gap: float) -> float | None:
    """About how many users would show a difference of this size, in the metric's unit, four times in five."""
    if not (gap and difference.detectable and difference.settling):
        return None
    ratio = min(difference.detectable * difference.settling / abs(gap), 1e100)
    return float(max(math.ceil(difference.contrast.users * ratio**2), 2))
