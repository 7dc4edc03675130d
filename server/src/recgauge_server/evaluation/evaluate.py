"""Evaluate: one system's results and the checks on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.errors import CallError, Reason
from recgauge_server.evaluation.provenance import Provenance, checked_confidence
from recgauge_server.evaluation.results import MetricResult, summarise
from recgauge_server.evaluation.review import review
from recgauge_server.evaluation.scoring import Job, score
from recgauge_server.findings.checks import Checks
from recgauge_server.findings.metric import too_little_data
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


@dataclass(frozen=True)
class Evaluation:
    results: Sequence[MetricResult]
    baselines: Mapping[str, Sequence[MetricResult]]
    checks: Checks
    provenance: Provenance


def job_of(request: Request, systems: Sequence[str], registry: Registry, limits: Limits) -> Job:
    if not request.metrics:
        raise CallError(Reason.INVALID_REQUEST, 'No metric was asked for. Name one, such as "ndcg@10" or "rmse".')
    limits.check("max_metrics", len(request.metrics))
    metrics = resolve_all(request.metrics, request.convention, registry)
    return Job(metrics, systems, request.columns, request.segment_by, request.baselines, request.repeats_normal, limits)


def evaluate(request: Request, registry: Registry, limits: Limits, checkpoint: Callable[[], None]) -> Evaluation:
    """`checkpoint` is called between steps, and raises if the caller has gone."""
    baselines_alone = request.baselines and request.tables.keys().isdisjoint(("recommendations", "predictions"))
    job = job_of(request, [] if baselines_alone else [""], registry, limits)
    confidence = checked_confidence(request.confidence)
    scored = score(request.tables, job, checkpoint)

    results: dict[str, list[MetricResult]] = {}
    estimates = []
    for (system, _), measured in scored.scores.measured.items():
        checkpoint()
        per_user = scored.users if request.per_user and not system else None
        results.setdefault(system, []).append(summarise(measured, confidence, scored.segments, per_user))
        if not system:
            estimates.append((measured, results[system][-1].estimate))
    checks = review(scored, job, request.sampled_negatives)
    if estimates:
        checks.record("too_little_data", too_little_data(estimates))
    provenance = Provenance(confidence, request.convention, scored.tables, scored.folds)
    return Evaluation(results.pop("", []), results, checks, provenance)
