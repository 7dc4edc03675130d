"""Checks that the two teams drafted equally many of the items that were served."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.interleaving.balance import judge_balance
from recgauge_server.inputs.interleaved_log import InterleavedLog
from recgauge_server.results.findings import CheckResult

_ADVICE = (
    "Log every item that was served, and not only those that were seen or clicked. Filter each ranker's list before "
    "the draft, and stop when either runs out."
)


def _judge(log: InterleavedLog) -> CheckResult:
    return judge_balance(log, log.side != 0, "impression", _ADVICE)


CHECK = Check(
    code="unequal_impressions",
    title="The teams have equal shares of the impressions",
    needs="an interleaved log",
    fires_when="The teams' shares of the rows that have a team depart from half at p < 0.001, tested by user",
    severity="severe",
    steps=[Inspect(InterleavedLog, _judge)],
)
