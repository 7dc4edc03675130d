"""Checks that a test of fixed size is not read before its users are in."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment_views import (
    ExperimentDesign,
)
from recgauge_server.results.findings import CheckResult, NotRun, Passed, Problem, Severity

_NEARLY_DONE = 0.9


def _judge(design: ExperimentDesign) -> CheckResult:
    users, planned = sum(design.sizes.values()), design.options.planned_users
    if not planned:
        return NotRun("the planned number of users")
    if design.options.always_valid or users >= _NEARLY_DONE * planned:
        return Passed(f"{users:,} of the {planned:,} planned users are in")
    message = (
        f"Only {users:,} of the {planned:,} planned users are in, and stopping at a good early result makes false "
        "positives far likelier. Wait for the rest, or set always_valid at every look."
    )
    return Problem(Severity.SEVERE, message, {"users": users, "planned_users": planned})


CHECK = Check(
    code="peeking",
    title="The experiment was not read too early",
    needs="`planned_users`",
    fires_when="Under 90% of `planned_users` are in, and the test is not always-valid",
    severity="severe",
    steps=[Inspect(ExperimentDesign, _judge)],
)
