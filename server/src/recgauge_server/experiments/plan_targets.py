"""One metric of a plan: what is known of it beforehand, and the users that it needs or the difference that it gets."""

import math
from dataclasses import dataclass
from typing import Literal

from recgauge_server.errors import quoted, refuse
from recgauge_server.options.margins import Margin
from recgauge_server.results.differences import Scale
from recgauge_server.statistics.power import MOST_USERS, PowerAnalysis, Variability

Role = Literal["tested", "guardrail", "described"]


@dataclass(frozen=True)
class Baseline:
    """What is known of a metric before the experiment. It has no text if the caller described it by numbers."""

    metric: str
    variability: Variability
    scale: Scale = "linear"

    def in_units(self, size: Margin) -> float:
        """A difference or a margin in the metric's own unit. A share of a logarithm is one of the geometric mean."""
        if not size.is_share:
            return size.size
        if self.scale == "logarithmic" and size.size > -1:
            return math.log1p(size.size)
        if not self.metric and not self.variability.mean:
            refuse("relative_difference is a share of the control's mean, so give a mean other than 0.")
        if self.scale != "linear" or not self.variability.mean:
            refuse(f"{quoted(self.metric)} has no such relative change. Give the size in its own unit.")
        return size.size * self.variability.mean

    def as_share(self, difference: float) -> float | None:
        if self.scale == "logarithmic":
            return math.expm1(min(difference, 200))
        return difference / self.variability.mean if self.scale == "linear" and self.variability.mean else None


@dataclass(frozen=True)
class PlannedMetric:
    """One metric of a plan. experiment.proto explains each field."""

    metric: str
    role: Role
    mean: float | None
    standard_deviation: float
    difference: float | None
    relative_difference: float | None
    users: int | None


@dataclass(frozen=True)
class PlanTarget:
    """A metric, its part in the decision, and its test."""

    baseline: Baseline
    role: Role
    analysis: PowerAnalysis

    def needing(self, size: Margin, fewest: int) -> PlannedMetric:
        """The metric with the users who detect a true difference of this size, or hold a guardrail with none."""
        difference, outcome = self.baseline.in_units(size), self.baseline.variability
        if not 0 < abs(difference) < 1e100:
            what = "A guardrail's margin" if self.role == "guardrail" else "The difference to detect"
            refuse(f"{what} must be a number other than 0.")
        true_difference = 0.0 if self.role == "guardrail" else difference
        moved = (outcome.mean or 0) + true_difference
        if outcome.variance == "rate" and not 0 <= moved <= 1:
            refuse(f"That difference takes the rate to {moved:g}. For one point in a hundred, send 0.01.")
        if outcome.variance == "amount" and moved < 0:
            refuse(f"That difference takes {quoted(self.baseline.metric)} below 0. For a fall of 5%, send -0.05.")
        users = self.analysis.users_for(abs(difference), true_difference, fewest)
        if users is None:
            cure = "Give it a wider margin" if self.role == "guardrail" else "Plan for a larger difference"
            subject = quoted(self.baseline.metric) if self.baseline.metric else "That"
            refuse(f"{subject} would take over {MOST_USERS:,} users. {cure}.")
        return self._planned(difference, users)

    def having(self, users: int) -> PlannedMetric:
        """The metric with the rise that so many users detect, or with the narrowest guardrail that they hold."""
        if self.role == "guardrail":
            return self._planned(self.analysis.detectable(users, 0.0), None)
        rise = self.analysis.smallest_rise(users)
        if rise is None and self.role == "tested":
            refuse(f"No rise of this rate can be detected with {users:,} users. Plan for more.")
        return self._planned(rise, None)

    def _planned(self, difference: float | None, users: int | None) -> PlannedMetric:
        baseline, outcome = self.baseline, self.baseline.variability
        share = None if difference is None else baseline.as_share(difference)
        return PlannedMetric(baseline.metric, self.role, outcome.mean, outcome.deviation, difference, share, users)
