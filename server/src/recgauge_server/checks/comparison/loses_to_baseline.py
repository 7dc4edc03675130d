"""Checks that a model is not clearly worse than the plainest baseline."""

import itertools
from collections.abc import Sequence

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.errors import listed
from recgauge_server.inputs.kinds import RANKED_LISTS, SCORED_PAIRS
from recgauge_server.inputs.systems import System, baseline_beside
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity
from recgauge_server.statistics.paired import Paired, on_shared_users

_PLAINEST = (
    ("popular", RANKED_LISTS, "the most popular items"),
    ("global_mean", SCORED_PAIRS, "the training mean"),
)


def _judge(run: ScoringRun) -> CheckResult:
    if not run.job.systems:
        return None
    if not run.job.options.baselines:
        return NotRun("baselines")
    results: list[CheckResult] = [NotRun("a metric of accuracy")]
    for system, (name, kind, words) in itertools.product(run.job.systems, _PLAINEST):
        baseline = baseline_beside(name, run.job.systems)
        metrics = [
            metric
            for metric in run.job.metrics
            if metric.registered.first_input is kind
            and metric.registered.declaration.higher_is_better is not None
            and (baseline, metric.text) in run.measured
        ]
        if deficits := _deficits(run, system, baseline, metrics):
            message = (
                f"On {listed(deficits, 4)}, the model does clearly worse than {words}. Look for a bug, such as "
                "mismatched ids or a reversed order, or for users whom it cannot serve."
            )
            results.append(Problem(Severity.WARNING, message, deficits, system.label))
        elif metrics:
            results.append(PASSED)
    return results


def _deficits(run: ScoringRun, system: System, baseline: System, metrics: Sequence[MetricRequest]) -> dict[str, float]:
    """The system's difference from the baseline, for each metric on which it is clearly worse."""
    deficits = {}
    for metric in metrics:
        samples = on_shared_users({each.label: run.measured[each, metric.text].sample for each in (baseline, system)})
        contrast = Paired(*samples.values()).contrast(run.job.options.confidence)
        worse_side = -1 if metric.registered.declaration.higher_is_better else 1
        if contrast.side == worse_side:
            deficits[metric.text] = contrast.estimate.value or 0.0
    return deficits


CHECK = Check(
    code="loses_to_baseline",
    title="No model loses to the plainest baseline",
    needs="`baselines`, in Evaluate too",
    fires_when="The paired interval against `popular` or `global_mean` lies wholly on the worse side",
    severity="warning",
    steps=[Inspect(ScoringRun, _judge)],
)
