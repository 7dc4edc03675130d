"""Evaluate: one system's results and the checks on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.arrays import parallel
from recgauge_server.arrays.packing import OnDemand
from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.views import ModelResults
from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Reason, listed
from recgauge_server.inputs.systems import MODEL, System
from recgauge_server.metrics.job import Job, metrics_asked, with_grade_column
from recgauge_server.metrics.registry import Registry
from recgauge_server.metrics.run import BeforeAndAfter
from recgauge_server.offline.own_scores import read_scores
from recgauge_server.offline.weighting import weighting_of
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.results.findings import Checks
from recgauge_server.results.metric import MetricResult
from recgauge_server.results.provenance import Provenance
from recgauge_server.results.trade_off import Point, points
from recgauge_server.scoring.driver import score
from recgauge_server.scoring.parts import Parts
from recgauge_server.scoring.summary import summarise
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.paired import Paired, on_shared_users
from recgauge_server.tables.kinds import Kind


@dataclass(frozen=True)
class Change:
    """A metric before and after a perturbation, on the same users and rows."""

    metric: str
    before: Estimate
    after: Estimate
    contrast: Contrast


@dataclass(frozen=True)
class Evaluation:
    """The reply of Evaluate."""

    results: Sequence[MetricResult]
    baselines: Mapping[str, Sequence[MetricResult]]
    changes: Sequence[Change]
    trade_off: Sequence[Point]
    checks: Checks
    provenance: Provenance


def evaluate(tables: Parts, options: ScoringOptions, registry: Registry, context: CallContext) -> Evaluation:
    """Score one model, its baselines or both, or read the caller's own scores of it."""
    has_output = any(key.kind in (Kind.RECOMMENDATIONS, Kind.PREDICTIONS) for key in tables.heads)
    systems = [] if options.baselines and not has_output else [MODEL]
    if any(key.kind is Kind.SCORES for key in tables.heads):
        context.limits.check("max_metrics", len(options.metrics))
        job = Job([], systems, options, context, is_comparison=False)
        scored, checks = read_scores(tables.heads, dict.fromkeys(options.metrics), job)
    else:
        options = with_grade_column(tables.heads, options, registry)
        metrics = metrics_asked(tables.heads, options, registry, context.limits)
        job = Job(metrics, systems, options, context, is_comparison=False)
        _check_something_is_scored(job)
        scored, checks = score(tables, job)
    confidence = options.confidence
    changes = [_change(text, change, confidence) for text, change in scored.changes.items()]

    def result_of(key: tuple[System, str]) -> MetricResult:
        context.checkpoint()
        per_user = scored.lists if options.per_user and key[0] == MODEL else None
        return summarise(scored.measured[key], confidence, scored.segments, per_user)

    results: dict[str, list[MetricResult]] = {}
    estimates = {}
    summaries = parallel.each(result_of, scored.measured, sum(table.rows for table in scored.tables))
    for (system, metric), result in zip(scored.measured, summaries, strict=True):
        results.setdefault(system.label, []).append(result)
        if system == MODEL:
            estimates[metric] = result.estimate
    if estimates:
        own = OnDemand(list(estimates), lambda metric: (scored.measured[MODEL, metric], estimates[metric]))
        inspect(checks, ModelResults(own))
    provenance = Provenance(
        confidence,
        options.convention,
        scored.tables,
        scored.folds,
        scored.runs,
        scored.segmentations,
        weighting=weighting_of(scored, tables),
    )
    trade_off = points(options.trade_off, results)
    return Evaluation(results.pop(MODEL.label, []), results, changes, trade_off, checks, provenance)


def _check_something_is_scored(job: Job) -> None:
    """Refuse a call for baselines alone whose metrics are all about a model's own output."""
    if not (job.systems or job.on_lists or job.on_pairs):
        raise CallError(
            Reason.UNSUITABLE_METRIC,
            f"No baseline is scored on {listed(metric.text for metric in job.metrics)}, which only a model's own "
            'output has. Send recommendations or predictions, or ask for a metric such as "ndcg@10" or "rmse".',
        )


def _change(metric: str, change: BeforeAndAfter, confidence: float) -> Change:
    samples = on_shared_users({"before": change.before.sample, "after": change.after.sample})
    before, after = samples.values()
    return Change(
        metric, estimate(before, confidence), estimate(after, confidence), Paired(before, after).contrast(confidence)
    )
