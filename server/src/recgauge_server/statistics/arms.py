"""The mean or ratio of each group of an experiment, with its standard error, after any CUPED adjustment.

CUPED removes the part of each user's outcome that a covariate from before the experiment predicts.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.arrays import parallel
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread, spread_from
from recgauge_server.statistics.moments import Moments, dot
from recgauge_server.statistics.observed import Centre, Observed

NOBODY = "a group has no user with an outcome"
ONE_USER = "a group has fewer than two users"
NOT_POSITIVE = "a group's value is not clearly above 0"
NO_VARIATION = "no variation between users"


@dataclass(frozen=True)
class Arm:
    """One group's value in an experiment, with its standard error. `reason` says why either is absent."""

    users: int
    value: float | None = None
    spread: Spread | None = None
    reason: str = ""
    shared_error: float = 0.0
    """The standard error that CUPED leaves in every group's value alike. It cancels in a difference."""
    unadjusted: Spread | None = None
    """The standard error before CUPED, if CUPED was applied."""

    def estimate(self, confidence: float, method: str) -> Estimate:
        """The group's own value, with a t interval that includes the error that all groups share."""
        if self.value is None or self.spread is None:
            return Estimate(self.value, reason=self.reason)
        spread = Spread(math.hypot(self.spread.error, self.shared_error), self.spread.degrees_of_freedom)
        if not spread.error:
            return Estimate(self.value, reason=NO_VARIATION)
        margin = spread.margin(confidence)
        return Estimate(
            self.value, self.value - margin, self.value + margin, method, spread.degrees_of_freedom, spread.error
        )


def residuals(observed: Observed) -> tuple[float, Floats]:
    """The mean or ratio, and each user's deviation from it. The value is NaN if it is undefined."""
    return observed.centre.value, observed.centre.deviations(observed)


def pooled(observed: Mapping[str, Observed]) -> Observed:
    """The users of all the groups as one group."""
    columns = zip(*((each.values, each.denominators, each.covariate) for each in observed.values()), strict=True)
    values, denominators, covariate = (
        None if parts[0] is None else np.concatenate([part for part in parts if part is not None]) for parts in columns
    )
    assert values is not None
    return Observed(values, denominators, covariate)


def arms_of(observed: Mapping[str, Observed], guarded: bool) -> dict[str, Arm]:
    """Each group's value and standard error, adjusted by CUPED if there is a covariate.

    CUPED subtracts b (x - mean x) from each user's outcome, where x is the covariate and b is one slope for all groups.
    With `guarded`, errors and degrees of freedom come from the jackknife and not from the textbook formulas.
    """
    groups, users = list(observed.values()), sum(len(each.values) for each in observed.values())
    explained: Sequence[Floats | None] = [None] * len(groups)
    shared_error = 0.0
    if any(each.covariate is not None and len(each.values) for each in groups):
        explained, shared_error = _explained(groups, users)
    arms = parallel.each(lambda at: _arm(groups[at], explained[at], shared_error, guarded), range(len(groups)), users)
    return dict(zip(observed, arms, strict=True))


def _explained(groups: Sequence[Observed], users: int) -> tuple[list[Floats], float]:
    """The part of each user's outcome that CUPED subtracts, by group, and the standard error of the mean of it all."""
    covariates = [Observed(np.empty(0) if each.covariate is None else each.covariate) for each in groups]
    summaries = parallel.each(lambda each: each.moments, [each for each in covariates if len(each.values)], users)
    usual, outcome = Centre.of(covariates), Centre.of(groups)
    scale = max(max(each.most - usual.value, usual.value - each.least) for each in summaries) or 1

    def products(at: int) -> tuple[Floats, float, float]:
        centred = usual.deviations(covariates[at])
        centred /= scale
        return centred, dot(centred, outcome.deviations(groups[at])), dot(centred, centred)

    parts, with_outcome, squares = zip(*parallel.each(products, range(len(groups)), users), strict=True)
    slope = sum(with_outcome) / (sum(squares) or 1)
    return [np.multiply(part, slope, out=part) for part in parts], abs(slope) * math.sqrt(sum(squares)) / users


def _arm(observed: Observed, explained: Floats | None, shared_error: float, guarded: bool) -> Arm:
    """One group's `Arm`. `explained` is the part of each user's outcome that CUPED subtracts."""
    users, value = len(observed.values), observed.centre.value
    if math.isnan(value):
        return Arm(users, reason="a group's denominator is 0, or next to it" if users else NOBODY)
    linear, moments = observed.linear, observed.linear_moments
    # Deviations far smaller than the numbers that they were taken from are rounding error.
    magnitude = abs(value) + (0 if explained is None else 100 * moments.largest_deviation)
    if explained is not None:
        value -= float(explained.mean())
    if users < 2:
        return Arm(users, value, reason=ONE_USER)
    if observed.denominators is not None:
        total, largest = float(observed.denominators.sum()), float(observed.denominators.max())
        if largest == total:
            return Arm(users, value, reason="a group's ratio rests on one user")
        magnitude *= largest / total * users
        if guarded:
            others = total - observed.denominators
            # This makes the jackknife exact.
            linear = np.multiply(linear, np.divide(total * (users - 1) / users, others, out=others), out=others)
            moments = Moments(linear)
    spread = spread_from(moments if explained is None else Moments(linear - explained), magnitude)
    spread = Spread(spread.error / (users - 1), spread.degrees_of_freedom if guarded else users - 1)
    unadjusted = None if explained is None else Spread(spread_from(moments, value).error / (users - 1), users - 1)
    return Arm(users, value, spread, "", shared_error, unadjusted)
