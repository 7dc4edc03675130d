"""Checks that the log has each list whole, since `position_based` moves rewards between a list's positions."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.policies.views import WeighedLog
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, percent

MOST_UNLOGGED = 0.05
_NEGLIGIBLE = 0.01


def _judge(log: WeighedLog) -> CheckResult:
    if log.unlogged_share is None:
        return None
    if log.unlogged_share <= _NEGLIGIBLE:
        return PASSED
    message = (
        f"The log lacks positions of the logger's lists, which get {percent(log.unlogged_share)} of the attention. "
        "position_based takes every list as whole, so its values are biased. Choose the estimator snips, which values "
        "only the logged slots. Next time, log every position of each list, seen or not."
    )
    severity = Severity.SEVERE if log.unlogged_share > MOST_UNLOGGED else Severity.WARNING
    return Problem(severity, message, {"unlogged_share": log.unlogged_share})


CHECK = Check(
    code="lists_cut_short",
    title="The log has every position of the logger's lists",
    needs="the estimator `position_based`",
    fires_when="Positions that the logger fills, but that have no row in the log, get over 1% of the attention",
    severity="severe; warning if it is 5% or less",
    steps=[Inspect(WeighedLog, _judge)],
)
