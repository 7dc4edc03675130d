"""Withholds the verdicts of the direct method, whose bias the log does not show."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.policies.views import WeighedLog
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity


def _judge(log: WeighedLog) -> CheckResult:
    if log.uses_rewards:
        return PASSED
    message = (
        "The direct method only repeats what the predictions say, and their error cannot be seen. For a verdict, "
        "choose the estimator sndr, which corrects them by the logged rewards."
    )
    return Problem(Severity.SEVERE, message)


CHECK = Check(
    code="predictions_only",
    title="The policies' values rest on logged rewards",
    needs="a log with propensities",
    fires_when="The estimator is `direct`",
    severity="severe",
    steps=[Inspect(WeighedLog, _judge)],
)
