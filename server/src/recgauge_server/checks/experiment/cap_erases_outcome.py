"""Checks that a cap leaves some difference between users."""

import numpy as np

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment_views import OutcomeAsRead
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, percent
from recgauge_server.statistics.arms import pooled

_ADVISED_QUANTILE = 0.99


def _judge(view: OutcomeAsRead) -> CheckResult:
    if view.cap_at is None:
        return None
    values = pooled(view.observed).values
    least = float(values.min(initial=np.inf))
    above = values[values > least]
    if view.cap_at > least or not len(above):
        return PASSED
    advised = float(np.quantile(above, _ADVISED_QUANTILE, method="higher"))
    message = (
        f"The cap of {view.outcome.text} is {view.cap_at:g}, so every user gets the same value and no difference can "
        f"show. Only {percent(len(above), len(values))} of the users have more than {least:g}. In its place, set a "
        f"cap that suits those users, such as cap_at={advised:.12g}."
    )
    figures = {"cap": view.cap_at, "share_above": len(above) / len(values), "advised_cap": advised}
    return Problem(Severity.WARNING, message, figures)


CHECK = Check(
    code="cap_erases_outcome",
    title="No cap erases an outcome",
    needs="a metric with `cap` or `cap_at`",
    fires_when="The cap is at or under the least outcome, as the 0.9 quantile is when 95% of users buy nothing",
    severity="warning",
    steps=[Inspect(OutcomeAsRead, _judge)],
)
