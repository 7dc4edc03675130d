"""What a comparison of policies adds to the reply, and the rules by which a log cannot value a policy."""

from dataclasses import dataclass

from recgauge_server.statistics.importance import CLEAR_ERRORS
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.units import Unit

FEWEST_ROWS = 100
FEWEST_CLUSTERS = 30
MOST_MISSING_WEIGHT = 0.05
MOST_UNSUPPORTED = 0.01
PROPENSITY_TOLERANCE = 0.05
"""The share of a propensity by which the logger's probability may differ from it."""


@dataclass(frozen=True)
class PolicyDiagnostics:
    """One policy's weights on a log. The fields are those of the PolicyDiagnostics message."""

    policy: str
    rows: int
    unit: Unit
    """What a cluster is."""
    effective_rows: float
    effective_clusters: float
    mean_weight: float
    mean_weight_error: float | None
    largest_weight: float
    clipped_share: float
    unfilled_share: float
    unsupported_share: float
    is_support_known: bool
    """Whether the logger's probabilities were sent. Without them, `unsupported_share` is only a lower bound."""

    @property
    def is_mean_off(self) -> bool:
        gap = abs(self.mean_weight - 1)
        return gap > MOST_MISSING_WEIGHT and gap > CLEAR_ERRORS * (self.mean_weight_error or 0.0)

    @property
    def has_too_few_rows(self) -> bool:
        return round(self.effective_rows, 6) < FEWEST_ROWS

    @property
    def has_too_few_clusters(self) -> bool:
        return round(self.effective_clusters, 6) < FEWEST_CLUSTERS

    @property
    def lacks_support(self) -> bool:
        return self.unsupported_share > MOST_UNSUPPORTED

    @property
    def is_incomplete(self) -> bool:
        return self.unfilled_share > MOST_MISSING_WEIGHT

    @property
    def is_overclipped(self) -> bool:
        return self.clipped_share > MOST_MISSING_WEIGHT

    @property
    def doubt(self) -> str:
        """The first reason, in a few words, to withhold a verdict on these weights. Empty if there is none."""
        reasons = {
            "the policy leaves slots empty": self.is_incomplete,
            "the logger never shows some of the policy's items": self.lacks_support,
            "too few effective rows": self.has_too_few_rows,
            f"too few effective {self.unit}s": self.has_too_few_clusters,
            "the mean weight is not 1": self.is_mean_off,
            "too much weight was clipped": self.is_overclipped,
        }
        return next((reason for reason, holds in reasons.items() if holds), "")


@dataclass(frozen=True)
class EstimatorValue:
    """A policy's value by one estimator."""

    policy: str
    metric: str
    estimator: str
    estimate: Estimate
    per: str
    decides: bool
