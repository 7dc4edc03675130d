"""Checks that the model, and not the rule for ties, decides the order of the lists."""

from dataclasses import dataclass

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted, percent

_MANY = 0.10


@dataclass(frozen=True)
class _Ties(CheckStats):
    tied: int
    slots: int


def _gather(view: ListsInFold) -> _Ties:
    return _Ties(view.lists.tied_slots, len(view.slots))


def _judge(ties: _Ties) -> CheckResult:
    if not ties.tied:
        return Passed(f"0 of {counted(ties.slots, 'recommendation')}")
    return Problem(
        Severity.WARNING if ties.tied > _MANY * ties.slots else Severity.NOTE,
        f"{counted(ties.tied, 'slot')} ({percent(ties.tied, ties.slots)}) tie with another, so the option `ties` "
        "decides their order and not the model. Send the ranks that you would serve.",
        {"slots": ties.tied, "share": ties.tied / ties.slots},
    )


CHECK = Check(
    code="tied_scores",
    title="No recommended items tie",
    needs="lists",
    fires_when="Ties fall inside the largest k, or across its edge",
    severity="note; warning past 10% of slots",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
