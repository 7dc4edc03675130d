"""Tests whether an effect that was there early is smaller late, as that of a novelty is.

An effect fades only if three tests all say so, so the p-value is the largest of theirs:

- The early difference is not 0.
- The late difference falls short of it, on that side of 0.
- So does the late difference as a share of the control. Users do less as time passes, so a steady lift of 10% is a
  shrinking difference, and that is no fading.
"""

import math
from dataclasses import dataclass, field

from scipy import special

from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import Arm
from recgauge_server.statistics.contrast import Contrast, never_zero
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.stopping_rule import StoppingRule


@dataclass(frozen=True)
class Fading:
    """The early and the late difference, and the test of whether the effect faded. `reason` says why there is none."""

    early: Estimate = field(default_factory=lambda: Estimate(None))
    late: Estimate = field(default_factory=lambda: Estimate(None))
    early_period: str = ""
    late_period: str = ""
    p_value: float | None = None
    reason: str = ""
    per_day: bool = False
    """Whether the two differences are for one day."""


@dataclass(frozen=True)
class EarlyAndLate:
    """One group's value in two periods. The errors of `change` and `ratio` allow for users who are in both."""

    early: Arm
    late: Arm
    change: Arm
    """Late minus early."""
    ratio: Arm | None
    """Late over early. None for an outcome of which a share means nothing, such as one that may be negative."""

    @classmethod
    def of_independent(cls, early: Arm, late: Arm) -> "EarlyAndLate":
        """The record of two periods that share no user."""
        if early.value is None or late.value is None or early.spread is None or late.spread is None:
            return cls(early, late, Arm(0, reason=early.reason or late.reason), None)
        users, degrees = early.users + late.users, min(early.spread.degrees_of_freedom, late.spread.degrees_of_freedom)
        change = Arm(
            users, late.value - early.value, Spread(math.hypot(early.spread.error, late.spread.error), degrees)
        )
        if late.value < 0 or early.value <= 1e-100 * late.value:
            return cls(early, late, change, None)
        ratio = late.value / early.value
        error = math.hypot(late.spread.error, ratio * early.spread.error) / early.value
        return cls(early, late, change, Arm(users, ratio, Spread(error, degrees)))


def fading(control: EarlyAndLate, system: EarlyAndLate, periods: tuple[str, str], rule: StoppingRule) -> Fading:
    """The test for one pair of groups, at one look. `periods` says in words what is early and what is late."""
    rule = StoppingRule(rule.confidence, rule.guarded)
    early, late = welch.contrast(control.early, system.early, rule), welch.contrast(control.late, system.late, rule)
    changes = [welch.contrast(control.change, system.change, rule)]
    if early.p_value is None or changes[0].p_value is None:
        return Fading(
            early.estimate, late.estimate, *periods, reason=early.estimate.reason or changes[0].estimate.reason
        )
    if control.ratio and system.ratio:
        changes.append(welch.contrast(control.ratio, system.ratio, rule))
    side = math.copysign(1, early.estimate.value or 0)
    p_value = max(early.p_value, *(_p_of_shrinking(change, side) for change in changes))
    return Fading(early.estimate, late.estimate, *periods, p_value)


def _p_of_shrinking(change: Contrast, side: float) -> float:
    """The one-sided p-value of a change that goes against the early effect, which is on this side of 0."""
    estimate = change.estimate
    if estimate.value is None or not estimate.error or not estimate.degrees_of_freedom:
        return 1.0
    return never_zero(float(special.stdtr(estimate.degrees_of_freedom, side * estimate.value / estimate.error)))
