"""Checks that the weights that were asked for can make a difference to each metric."""

import numpy as np

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, Passed, Problem, Severity
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.weights import Weighed


def _judge(run: ScoringRun) -> CheckResult:
    if run.job.options.popularity_power == 0:  # That asks for equal weights.
        return None
    first_system = {metric: system for system, metric in reversed(list(run.measured))}
    samples = ((metric, run.measured[system, metric].sample) for metric, system in first_system.items())
    return [_of_metric(metric, sample) for metric, sample in samples if sample.weights and len(sample.user)]


def _of_metric(metric: str, sample: Sample) -> Problem | Passed:
    weights = sample.weights
    assert weights is not None
    if weights.of_hits is not None:
        is_equal = np.isclose(weights.values.sum(), weights.of_hits[:, 0].sum() * weights.largest.max(), 1e-12, 0)
        message = (
            "Every relevant item has the same weight, so the weights of the other rows play no part in this metric. "
            "They cannot put back negatives that were dropped from a list. For down-sampled negatives, ask for a "
            "metric of predictions, such as auc."
        )
        return Problem(Severity.WARNING, message, subject=metric) if is_equal and weights.values.any() else PASSED
    if not sample.is_weighted_within_only or not np.ptp(weights.values):
        return PASSED
    owner = {"user": sample.units.users_of(sample.user), "list": sample.user, "item": sample.item}[sample.average]
    assert owner is not None
    one_of_each = np.zeros(owner.max() + 1)
    one_of_each[owner] = weights.values
    if (one_of_each[owner] != weights.values).any():
        return PASSED
    pooled = "list" if weights.weighed is Weighed.LISTS else "global"
    message = (
        f"With average={sample.average} every {sample.average} counts the same, and the weights do not vary within "
        f"any {sample.average}, so they cancel out. To have them count, ask for average={pooled}."
    )
    return Problem(Severity.WARNING, message, subject=metric)


CHECK = Check(
    code="weights_cancel",
    title="The weights bear on every metric",
    needs="weights or propensities",
    fires_when=(
        "The weights are equal within each user, list or item that a metric averages over, or among all the relevant "
        "items of a metric that weighs its hits"
    ),
    severity="warning",
    steps=[Inspect(ScoringRun, _judge)],
    is_special=True,
)
