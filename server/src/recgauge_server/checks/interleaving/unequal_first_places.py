"""Checks that the two teams picked first equally often. Higher places draw clicks whatever they hold."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.interleaving.balance import judge_balance
from recgauge_server.inputs.interleaved_log import InterleavedLog
from recgauge_server.results.findings import CheckResult

_ADVICE = "Toss a fair coin for who picks first in each round, and do not reorder a list after the draft."


def _judge(log: InterleavedLog) -> CheckResult:
    return judge_balance(log, log.is_first_pick, "first place", _ADVICE)


CHECK = Check(
    code="unequal_first_places",
    title="The teams have equal shares of the first places",
    needs="an interleaved log",
    fires_when=(
        "The teams' shares of the lists' first places depart from half at p < 0.001, tested by user. A list's first "
        "place is its highest row that has a team"
    ),
    severity="severe",
    steps=[Inspect(InterleavedLog, _judge)],
)
