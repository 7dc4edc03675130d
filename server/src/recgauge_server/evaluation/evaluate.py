"""Evaluate: one system's results and the checks on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.errors import CallError, Reason
from recgauge_server.evaluation.measure import measure
from recgauge_server.evaluation.provenance import Provenance, checked_confidence, summarise_tables
from recgauge_server.evaluation.results import MetricResult, summarise
from recgauge_server.evaluation.segments import read_segments
from recgauge_server.findings.checks import Checks
from recgauge_server.findings.input import check_lists, check_predictions
from recgauge_server.findings.metric import check_prediction_metrics, sampled_negatives, too_little_data
from recgauge_server.inputs.kinds import SCORED_PAIRS
from recgauge_server.inputs.scene import Ground, Scene
from recgauge_server.limits import Limits
from recgauge_server.plugins.asked import Asked, resolve_all
from recgauge_server.plugins.registry import Registry
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import with_roles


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


@dataclass(frozen=True)
class Evaluation:
    results: Sequence[MetricResult]
    checks: Checks
    provenance: Provenance


def evaluate(request: Request, registry: Registry, limits: Limits, checkpoint: Callable[[], None]) -> Evaluation:
    """`checkpoint` is called between steps, and raises if the caller has gone."""
    if not request.metrics:
        raise CallError(Reason.INVALID_REQUEST, 'No metric was asked for. Name one, such as "ndcg@10" or "rmse".')
    limits.check("max_metrics", len(request.metrics))
    metrics = resolve_all(request.metrics, request.convention, registry)
    confidence = checked_confidence(request.confidence)
    tables = with_roles(request.tables, request.columns, limits)
    if "test" in tables and not len(tables["test"]):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so there is nothing to score.", table="test")
    coded = CodedTables(tables)
    segments = read_segments(request.segment_by, coded, limits)
    scene = Scene(Ground(coded), _depth(metrics))

    measured, results = [], []
    for asked in metrics:
        checkpoint()
        measured.append(measure(asked, scene))
        results.append(summarise(measured[-1], confidence, segments, coded.users if request.per_user else None))

    checks = Checks()
    if scene.built_lists:
        check_lists(checks, [scene])
        checks.record("sampled_negatives", sampled_negatives(request.sampled_negatives))
    if on_pairs := [each for each in measured if each.asked.offered.first_input is SCORED_PAIRS]:
        check_predictions(checks, [scene])
        check_prediction_metrics(checks, [scene], on_pairs)
    estimates = [(each, result.estimate) for each, result in zip(measured, results, strict=True)]
    checks.record("too_little_data", too_little_data(estimates))
    return Evaluation(results, checks, Provenance(confidence, request.convention, summarise_tables(tables)))


def _depth(metrics: Sequence[Asked]) -> int | None:
    cutoffs = [asked.k for asked in metrics if asked.offered.first_input is not SCORED_PAIRS]
    return None if None in cutoffs else max(filter(None, cutoffs), default=None)
