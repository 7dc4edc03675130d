"""Checks that the log says which rows belong to one user."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment_views import (
    LoggedExperiment,
)
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity

_ROWS_AS_USERS = Problem(
    Severity.NOTE,
    "The log has no user column, so it is taken row by row. If a person has several rows, the intervals are too "
    "narrow and the p-values too small. Add the column, or name it: --column user=NAME, or "
    'columns={"user": NAME}.',
)


def _judge(experiment: LoggedExperiment) -> CheckResult:
    return PASSED if experiment.log.has_users or experiment.log.clusters else _ROWS_AS_USERS


CHECK = Check(
    code="rows_as_users",
    title="The log names its users",
    needs="a log",
    fires_when="The log has no `user` column, and there is no `cluster_by`",
    severity="note",
    steps=[Inspect(LoggedExperiment, _judge)],
)
