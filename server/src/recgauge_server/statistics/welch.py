"""Tests of independent groups' means and ratios, from each group's value and standard error."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from recgauge_server.statistics.arms import NO_VARIATION, NOT_POSITIVE, Arm
from recgauge_server.statistics.contrast import Contrast, Omnibus, never_zero, two_sided
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.stopping_rule import TOO_EARLY, StoppingRule

_LARGEST_EXPONENT = 200


def pooled_deviation(control: Arm, system: Arm) -> float:
    """The users' standard deviation within the two groups; 0 if it is not known."""
    if control.spread is None or system.spread is None:
        return 0.0
    parts = (arm.spread.error * math.sqrt(arm.users * (arm.users - 1)) for arm in (control, system) if arm.spread)
    return math.hypot(*parts) / math.sqrt(control.users + system.users - 2)


def contrast(control: Arm, system: Arm, rule: StoppingRule, uncancelled: float = 0.0) -> Contrast:
    """The difference between two groups, with Welch's interval and p-value.

    `uncancelled` is an error that the groups share but that does not cancel. Only the guarded test adds it.
    """
    users = control.users + system.users
    if control.value is None or system.value is None:
        return Contrast(Estimate(None, reason=(control if control.value is None else system).reason), None, users)
    value = system.value - control.value
    if control.spread is None or system.spread is None:
        return Contrast(Estimate(value, reason=control.reason or system.reason), None, users)
    error = math.hypot(control.spread.error, system.spread.error)
    if not error:
        return Contrast(Estimate(value, reason=NO_VARIATION), None, users)
    degrees_of_freedom = 1 / sum(
        (each.error / error) ** 4 / each.degrees_of_freedom for each in (control.spread, system.spread)
    )
    if rule.guarded:
        # A small group often holds none of a skewed outcome's large values, and then looks both low and certain.
        error = max(error, pooled_deviation(control, system) * math.sqrt(1 / control.users + 1 / system.users))
        error = math.hypot(error, uncancelled)
    test = rule.named("guarded_welch" if rule.guarded else "welch")
    margin = rule.errors(degrees_of_freedom) * error
    estimate = Estimate(value, value - margin, value + margin, test, degrees_of_freedom, error)
    if not math.isfinite(2 * margin):
        estimate = Estimate(value, degrees_of_freedom=degrees_of_freedom, error=error, reason=TOO_EARLY)
    return Contrast(estimate, rule.p_value(two_sided(value / error, degrees_of_freedom)), users, test)


def relative(control: Arm, system: Arm, rule: StoppingRule) -> Estimate:
    """The lift, from the same test on the logarithms of the two values."""
    logged, shared = [], []
    for arm in (control, system):
        if arm.value is None or arm.spread is None:
            return Estimate(None, reason=arm.reason)
        if arm.value <= arm.spread.margin(rule.confidence):
            return Estimate(None, reason=NOT_POSITIVE)
        logged.append(
            Arm(arm.users, math.log(arm.value), Spread(arm.spread.error / arm.value, arm.spread.degrees_of_freedom))
        )
        shared.append(arm.shared_error / arm.value)
    # What CUPED leaves in both values cancels in their difference, but in their ratio only if they are equal.
    return as_lift(contrast(logged[0], logged[1], rule, shared[1] - shared[0]).estimate, "log_ratio")


def as_lift(logged: Estimate, method: str) -> Estimate:
    """The relative change that a difference of logarithms stands for, with its interval."""
    if logged.value is None or logged.value > _LARGEST_EXPONENT:
        return Estimate(None, reason=logged.reason or "the control's value is next to 0")
    value = math.expm1(logged.value)
    if logged.low is None or logged.high is None or logged.high > _LARGEST_EXPONENT:
        return Estimate(value, reason=logged.reason or "it has no useful upper bound")
    return Estimate(value, math.expm1(logged.low), math.expm1(logged.high), method, logged.degrees_of_freedom)


def effect_size(control: Arm, system: Arm) -> float | None:
    """Cohen's d. It uses the deviation before CUPED, which sharpens an estimate but does not make the effect larger."""
    deviation = pooled_deviation(*(replace(arm, spread=arm.unadjusted or arm.spread) for arm in (control, system)))
    if control.value is None or system.value is None or not deviation:
        return None
    size = (system.value - control.value) / deviation
    return size if math.isfinite(size) else None


def anova(metric: str, arms: Sequence[Arm]) -> Omnibus:
    """Welch's (1951) test that all the groups have the same mean, which allows their variances to differ."""
    if reason := next((arm.reason for arm in arms if arm.spread is None), ""):
        return Omnibus(metric, "welch_anova", reason=reason)
    values, errors, users = np.array([(arm.value, arm.spread.error, arm.users) for arm in arms if arm.spread]).T
    if errors.min() <= 1e-100 * np.ptp(values):
        return Omnibus(metric, "welch_anova", reason="a group has no variation between users")
    count, weights = len(arms), np.square(errors.min() / errors)
    weights /= weights.sum()
    between = np.square((values - values[0] - weights @ (values - values[0])) / errors).sum() / (count - 1)
    # Welch's correction for weights that were estimated from few users.
    correction = (np.square(1 - weights) / (users - 1)).sum() / (count * count - 1)
    statistic = float(between / (1 + 2 * (count - 2) * correction))
    return Omnibus(
        metric, "welch_anova", statistic, never_zero(special.fdtrc(count - 1, 1 / (3 * correction), statistic))
    )
