"""The check that a model beats the plainest baseline."""

from collections.abc import Mapping

from recgauge_server.errors import listed
from recgauge_server.inputs.kinds import RANKED_LISTS, SCORED_PAIRS
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.findings import Checks, Problem, Severity
from recgauge_server.statistics.paired import Paired, on_shared_users

_PLAINEST = (("popular", RANKED_LISTS, "the most popular items"), ("global_mean", SCORED_PAIRS, "the training mean"))


def check_against_baselines(
    checks: Checks, measured: Mapping[tuple[System, str], Measurement], job: Job, confidence: float
) -> None:
    if not job.options.baselines:
        checks.lacks("baselines", "loses_to_baseline")
        return
    for system in job.systems:
        for name, kind, words in _PLAINEST:
            baseline = System(name, is_baseline=True)
            deficits = {}
            for metric in job.metrics:
                direction = metric.registered.declaration.higher_is_better
                if (
                    metric.registered.first_input is kind
                    and direction is not None
                    and (baseline, metric.text) in measured
                ):
                    checks.record("loses_to_baseline", None)
                    samples = on_shared_users(
                        {each.label: measured[each, metric.text].sample for each in (baseline, system)}
                    )
                    contrast = Paired(*samples.values()).contrast(confidence)
                    if contrast.side == (-1 if direction else 1):
                        deficits[metric.text] = contrast.estimate.value or 0.0
            if deficits:
                message = (
                    f"On {listed(deficits, 4)}, the model does clearly worse than {words}. Look for a bug, such as "
                    "mismatched ids or a reversed order, or for users whom it cannot serve."
                )
                checks.record("loses_to_baseline", Problem(Severity.WARNING, message, deficits), system.label)
