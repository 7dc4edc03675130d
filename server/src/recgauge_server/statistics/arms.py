"""The mean or ratio of each group of an experiment, with its standard error, after any CUPED adjustment.

CUPED removes the part of each user's outcome that a covariate from before the experiment predicts.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread, spread_of
from recgauge_server.statistics.observed import Observed

NOBODY = "a group has no user with an outcome"
ONE_USER = "a group has fewer than two users"
NOT_POSITIVE = "a group's value is not clearly above 0"
NO_VARIATION = "no variation between users"
_LARGEST = 1e120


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
    """The mean or ratio, and each user's deviation from it. The value is NaN if it is undefined.

    A ratio's deviations come from the delta method: their mean has the same variance as the ratio.
    """
    values, denominators = observed.values, observed.denominators
    if not len(values):
        return math.nan, values
    if denominators is None:
        value = float(np.clip(values.mean(), values.min(), values.max()))
        return value, values - value
    scale = float(denominators.mean())
    if not float(np.abs(values).max()) < _LARGEST * scale:
        return math.nan, np.zeros(len(values))
    value = float(values.sum() / denominators.sum())
    return value, (values - value * denominators) / scale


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
    if all(each.covariate is None or not len(each.values) for each in observed.values()):
        return {name: _arm(each, None, 0.0, guarded) for name, each in observed.items()}
    everyone = pooled(observed)
    assert everyone.covariate is not None
    centred = residuals(Observed(everyone.covariate))[1]
    centred = centred / (np.abs(centred).max() or 1)
    explained = centred * (float(centred @ residuals(everyone)[1]) / (float(centred @ centred) or 1))
    shared = float(explained.std()) / math.sqrt(len(explained))
    parts = np.split(explained, np.cumsum([len(each.values) for each in observed.values()])[:-1])
    return {name: _arm(observed[name], part, shared, guarded) for name, part in zip(observed, parts, strict=True)}


def _arm(observed: Observed, explained: Floats | None, shared_error: float, guarded: bool) -> Arm:
    """One group's `Arm`. `explained` is the part of each user's outcome that CUPED subtracts."""
    users = len(observed.values)
    value, deviations = residuals(observed)
    if math.isnan(value):
        return Arm(users, reason="a group's denominator is 0, or next to it" if users else NOBODY)
    # Deviations far smaller than the numbers that they were taken from are rounding error.
    magnitude = abs(value) + (0 if explained is None else 100 * float(np.abs(deviations).max()))
    if explained is not None:
        value -= float(explained.mean())
    if users < 2:
        return Arm(users, value, reason=ONE_USER)
    if observed.denominators is not None:
        total = float(observed.denominators.sum())
        if not (others := total - observed.denominators).all():
            return Arm(users, value, reason="a group's ratio rests on one user")
        magnitude *= float(observed.denominators.max()) / total * users
        if guarded:
            deviations = deviations * (total / others * (users - 1) / users)  # This makes the jackknife exact.
    spread = spread_of(deviations if explained is None else deviations - explained, magnitude)
    spread = Spread(spread.error / (users - 1), spread.degrees_of_freedom if guarded else users - 1)
    unadjusted = None if explained is None else Spread(spread_of(deviations, value).error / (users - 1), users - 1)
    return Arm(users, value, spread, "", shared_error, unadjusted)
