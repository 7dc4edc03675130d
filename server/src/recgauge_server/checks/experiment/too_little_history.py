"""Checks that past data pin down how much an outcome varies, since the users needed are in proportion to that."""

import math
from dataclasses import dataclass

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.errors import quoted
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted, percent

# A plan that is a tenth short has a power of 76% where 80% was meant.
_LARGEST_ERROR = 0.1


@dataclass(frozen=True)
class PastOutcome:
    """One metric of a plan, as the history shows it."""

    metric: str
    users: int
    degrees_of_freedom: float
    """Those of its variance. They are far fewer than the users if the outcome is rare, or has a long tail."""


def _judge(view: PastOutcome) -> CheckResult:
    error = math.sqrt(2 / view.degrees_of_freedom)
    if error <= _LARGEST_ERROR:
        return Passed(counted(view.users, "user"))
    message = (
        f"From {counted(view.users, 'user')}, the variance of {quoted(view.metric)} has a standard error of "
        f"{percent(error)}, and so has the number of users needed. Send more history or, if a few large values "
        "dominate, plan and test with a cap."
    )
    return Problem(Severity.WARNING, message, {"relative_error": error})


CHECK = Check(
    code="too_little_history",
    title="The history shows how much each metric varies",
    needs="a plan from history",
    fires_when="The standard error of a metric's variance in the history is over 10% of that variance",
    severity="warning",
    steps=[Inspect(PastOutcome, _judge)],
)
