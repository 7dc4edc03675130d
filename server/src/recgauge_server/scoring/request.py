"""What Evaluate and an offline Compare are asked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.errors import CallError, Reason
from recgauge_server.limits import Limits
from recgauge_server.metrics.registry import Registry
from recgauge_server.metrics.request import resolve_all
from recgauge_server.metrics.suggestions import suggested
from recgauge_server.results.trade_off import Axes
from recgauge_server.scoring.fold import ScoringRun, score
from recgauge_server.scoring.job import Job
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import with_roles


@dataclass(frozen=True)
class Request:
    metrics: Sequence[str]
    tables: Mapping[TableKey, RawTable]
    columns: Mapping[str, str] = field(default_factory=dict)
    convention: str = ""
    confidence: float | None = None
    segment_by: Sequence[str] = ()
    per_user: bool = False
    sampled_negatives: bool = False
    baselines: bool = False
    repeats_normal: bool = False
    trade_off: Axes | None = None
    score: Callable[[Mapping[TableKey, RawTable], Job, Callable[[], None]], ScoringRun] = score
    """Another may know that some of `tables` are only the first rows of a dataset."""


def job_of(request: Request, systems: Sequence[str], registry: Registry, limits: Limits) -> Job:
    texts = [
        *request.metrics,
        *(text for pair in (request.trade_off.texts if request.trade_off else ()) for text in pair),
    ]
    texts = texts or suggested(with_roles(request.tables, request.columns, limits), request.baselines, registry)
    if not texts:
        problem = (
            "There is nothing to score. Send recommendations with test or train, or predictions; or name a metric."
        )
        raise CallError(Reason.INVALID_REQUEST, problem)
    limits.check("max_metrics", len(texts))
    metrics = resolve_all(texts, request.convention, registry)
    return Job(metrics, systems, request.columns, request.segment_by, request.baselines, request.repeats_normal, limits)
