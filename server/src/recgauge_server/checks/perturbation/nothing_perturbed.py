"""Checks that a perturbation was strong enough to change something."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import PerturbedCopy
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity


def _judge(copy: PerturbedCopy) -> CheckResult:
    if copy.rows_changed or copy.rows_dropped:
        return PASSED
    message = "The perturbation is too weak to change any row, so a test on this copy shows nothing. Raise it."
    return Problem(Severity.WARNING, message)


CHECK = Check(
    code="nothing_perturbed",
    title="The perturbation changed some rows",
    needs="`noise` or `fraction` above 0",
    fires_when=(
        "The `noise` or `fraction` of a [perturbation](robustness.md#perturbations) is too small to change any row"
    ),
    severity="warning",
    steps=[Inspect(PerturbedCopy, _judge)],
)
