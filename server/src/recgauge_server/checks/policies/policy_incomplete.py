"""Checks that a policy says what to show in every slot of the log."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, percent
from recgauge_server.results.policies import PolicyDiagnostics

_ROUNDING = 0.001


def _judge(weights: PolicyDiagnostics) -> CheckResult:
    if weights.unfilled_share <= _ROUNDING:
        return PASSED
    message = (
        f"{quoted(weights.policy)} shows nothing in {percent(weights.unfilled_share)} of the log's slots: it lacks "
        "some users, requests or positions, or its probabilities add up to less than 1. So it is not valued on the "
        "same slots as the logger. Fill them in with what it would really serve, or drop those rows from the log."
    )
    severity = Severity.SEVERE if weights.is_incomplete else Severity.WARNING
    return Problem(severity, message, {"unfilled_share": weights.unfilled_share})


CHECK = Check(
    code="policy_incomplete",
    title="A policy fills every slot of the log",
    needs="a log with propensities",
    fires_when="Over the log's rows, the policy's probabilities for the row's slot add up to under 0.999 on average",
    severity="severe; warning from 0.95",
    steps=[Inspect(PolicyDiagnostics, _judge)],
)
