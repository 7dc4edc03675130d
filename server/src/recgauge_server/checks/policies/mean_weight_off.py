"""Checks that a policy's weights average 1, as they do if the propensities are right and the log supports it."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.errors import quoted
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity
from recgauge_server.results.policies import PolicyDiagnostics


def _judge(weights: PolicyDiagnostics) -> CheckResult:
    if not weights.is_mean_off:
        return Passed(f"{weights.mean_weight:.3g}")
    causes = "the propensities are too small, or rows were dropped from the log"
    if weights.mean_weight < 1:
        causes = (
            "the propensities are too large, the policy shows items that the logger never did, or its ids are spelt "
            "otherwise than the log's"
        )
    message = (
        f"The weights of {quoted(weights.policy)} average {weights.mean_weight:.3g}, where they should average 1. So "
        f"{causes}. Next time log every item shown, clicked or not, with the chance that it had of that position, "
        "taken at serving time and after all filters and rules."
    )
    figures = {"mean_weight": weights.mean_weight, "standard_error": weights.mean_weight_error or 0.0}
    return Problem(Severity.SEVERE, message, figures)


CHECK = Check(
    code="mean_weight_off",
    title="A policy's weights average 1",
    needs="a log with propensities",
    fires_when="The mean weight before clipping is off 1 by over 0.05, and by over three standard errors",
    severity="severe",
    steps=[Inspect(PolicyDiagnostics, _judge)],
)
