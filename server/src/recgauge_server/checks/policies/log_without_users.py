"""Notes that a log without users gives intervals which take its rows or requests as independent."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.policies.views import WeighedLog
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity
from recgauge_server.statistics.units import Unit


def _judge(log: WeighedLog) -> CheckResult:
    if log.unit in (Unit.USER, Unit.CLUSTER):
        return PASSED
    message = (
        f"The log has no column of users, so each {'row' if log.unit is Unit.ROW else 'request'} is taken as "
        "independent. If users have several, the intervals are too narrow. Add the column, or name it in cluster_by."
    )
    return Problem(Severity.NOTE, message)


CHECK = Check(
    code="log_without_users",
    title="The intervals of the policies' values are over users or clusters",
    needs="a log with propensities",
    fires_when="The log has no user column, and there is no `cluster_by`",
    severity="note",
    steps=[Inspect(WeighedLog, _judge)],
)
