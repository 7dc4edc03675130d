"""What Evaluate and an offline Compare are asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.errors import CallError, Reason
from recgauge_server.evaluation.scoring import Job
from recgauge_server.limits import Limits
from recgauge_server.plugins.asked import resolve_all
from recgauge_server.plugins.registry import Registry
from recgauge_server.tables.raw import RawTable


@dataclass(frozen=True)
class Request:
    metrics: Sequence[str]
    tables: Mapping[str, RawTable]
    columns: Mapping[str, str] = field(default_factory=dict)
    convention: str = ""
    confidence: float | None = None
    segment_by: Sequence[str] = ()
    per_user: bool = False
    sampled_negatives: bool = False
    baselines: bool = False
    repeats_normal: bool = False


def job_of(request: Request, systems: Sequence[str], registry: Registry, limits: Limits) -> Job:
    if not request.metrics:
        raise CallError(Reason.INVALID_REQUEST, 'No metric was asked for. Name one, such as "ndcg@10" or "rmse".')
    limits.check("max_metrics", len(request.metrics))
    metrics = resolve_all(request.metrics, request.convention, registry)
    return Job(metrics, systems, request.columns, request.segment_by, request.baselines, request.repeats_normal, limits)
