"""Checks the log's propensities against the logger's own table of probabilities."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.policies.views import WeighedLog
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted, percent

_MANY = 0.01


def _judge(log: WeighedLog) -> CheckResult:
    if log.rows_contradicted is None:
        return None
    if log.rows_contradicted <= _MANY * log.rows:
        return PASSED
    rests = "The weights rest" if log.weighs_by_logger else "The check of support rests"
    message = (
        f"In {counted(log.rows_contradicted, 'row')} ({percent(log.rows_contradicted, log.rows)}), the propensity is "
        f"not the probability in the logger's table, so one of them is wrong. {rests} on that table. If the logger "
        "changed over time, give its probabilities by request. Next time, log them at serving time."
    )
    return Problem(
        Severity.SEVERE if log.weighs_by_logger else Severity.WARNING, message, {"rows": log.rows_contradicted}
    )


CHECK = Check(
    code="logger_contradicts_log",
    title="The propensities are the logger's own probabilities",
    needs="`logger`, and propensities in the log",
    fires_when="They differ by over 5% of the propensity in over 1% of the rows",
    severity="warning; severe for `position_based`",
    steps=[Inspect(WeighedLog, _judge)],
)
