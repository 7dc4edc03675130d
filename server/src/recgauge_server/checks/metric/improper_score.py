"""Checks that probabilities are not scored by a metric that rewards rounding them."""

from recgauge_plugin import Caution, Flags
from recgauge_server.checks.check import Check
from recgauge_server.checks.metric.suitability import suitability_step
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.results.findings import PASSED, Passed, Problem, Severity


def _undecided(pairs: JoinedPairs, metric: MetricRequest) -> Flags:
    return (pairs.predicted > 0) & (pairs.predicted < 1)


def _judge(metric: str, undecided: float, is_binary: bool) -> Problem | Passed:
    if not is_binary or not undecided:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"{metric} rewards rounding a probability to 0 or 1, so the true probability of a 0/1 outcome does not "
        "score best. Use RMSE or log-likelihood.",
    )


CHECK = Check(
    code="improper_score",
    title="No metric rewards rounding a probability",
    needs="predictions",
    fires_when="MAE is asked of probabilities for a 0/1 outcome",
    severity="warning",
    steps=[suitability_step(Caution.IMPROPER_FOR_PROBABILITIES, _undecided, _judge)],
)
