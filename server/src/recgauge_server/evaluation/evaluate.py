"""Evaluate: one system's results and the checks on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.comparison.offline.baselines import check_against_baselines
from recgauge_server.evaluation.provenance import Provenance, checked_confidence
from recgauge_server.evaluation.request import Request, job_of
from recgauge_server.evaluation.results import MetricResult, summarise
from recgauge_server.evaluation.review import review
from recgauge_server.evaluation.scoring import score
from recgauge_server.findings.checks import Checks
from recgauge_server.findings.metric import too_little_data
from recgauge_server.limits import Limits
from recgauge_server.plugins.registry import Registry


@dataclass(frozen=True)
class Evaluation:
    results: Sequence[MetricResult]
    baselines: Mapping[str, Sequence[MetricResult]]
    checks: Checks
    provenance: Provenance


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
        check_against_baselines(checks, scored.scores.measured, job, confidence)
    provenance = Provenance(confidence, request.convention, scored.tables, scored.folds)
    return Evaluation(results.pop("", []), results, checks, provenance)
