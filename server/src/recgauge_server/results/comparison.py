"""The reply of Compare, in any design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.results.decision import Decision
from recgauge_server.results.differences import Agreement, JudgedDifference
from recgauge_server.results.event_counts import EventCounts
from recgauge_server.results.findings import Checks
from recgauge_server.results.leaderboard import Leaderboard
from recgauge_server.results.metric import MetricResult
from recgauge_server.results.policies import EstimatorValue, PolicyDiagnostics
from recgauge_server.results.provenance import Provenance
from recgauge_server.statistics.contrast import Omnibus


@dataclass(frozen=True)
class Comparison:
    """The result of a Compare call of any design."""

    differences: Sequence[JudgedDifference]
    systems: Mapping[str, Sequence[MetricResult]]
    omnibus: Sequence[Omnibus]
    checks: Checks
    provenance: Provenance
    options: Mapping[str, str]
    agreements: Sequence[Agreement] = field(default_factory=list)
    decision: Decision | None = None
    leaderboard: Leaderboard | None = None
    event_counts: EventCounts | None = None
    policy_weights: Sequence[PolicyDiagnostics] = ()
    estimator_values: Sequence[EstimatorValue] = ()
