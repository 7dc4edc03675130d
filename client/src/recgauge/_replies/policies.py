"""What a comparison of policies adds to its reply."""

from collections.abc import Iterable
from dataclasses import dataclass

from recgauge._replies.estimates import Estimate, estimate_fields
from recgauge._replies.fields import fields
from recgauge.v1 import policies_pb2


@dataclass(frozen=True)
class PolicyDiagnostics:
    """What a policy's weights say about whether the log can value it. The fields are those of the message."""

    policy: str
    rows: int
    effective_rows: float
    effective_clusters: float
    mean_weight: float
    mean_weight_error: float | None
    largest_weight: float
    clipped_share: float
    unfilled_share: float
    unsupported_share: float | None
    """None unless the logger's probabilities were sent."""


@dataclass(frozen=True, kw_only=True)
class EstimatorValue(Estimate):
    """A policy's value by one estimator."""

    policy: str
    metric: str
    estimator: str
    per: str
    """What it is the mean reward of: a "row", a "request" or a "user"."""
    decides: bool
    """Whether the verdicts rest on this estimator."""


Estimators = dict[str, dict[str, dict[str, EstimatorValue]]]


def estimators(messages: Iterable[policies_pb2.EstimatorValue]) -> Estimators:
    """The values by policy, then by metric, and then by estimator."""
    found: Estimators = {}
    for each in messages:
        value = EstimatorValue(**fields(each, but=("estimate",)), **estimate_fields(each.estimate))
        found.setdefault(each.policy, {}).setdefault(each.metric, {})[each.estimator] = value
    return found
