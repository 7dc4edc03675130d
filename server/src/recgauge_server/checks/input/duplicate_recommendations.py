"""Checks that no list holds an item twice."""

from dataclasses import dataclass

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted


@dataclass(frozen=True)
class _Copies(CheckStats):
    slots: int


def _gather(view: ListsInFold) -> _Copies:
    return _Copies(len(view.slots.repeated))


def _judge(copies: _Copies) -> CheckResult:
    if not copies.slots:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"In {counted(copies.slots, 'slot')} an item comes again in the same list. Only its best copy counts, and "
        "the others are misses; remove them where the lists are made.",
        {"slots": copies.slots},
    )


CHECK = Check(
    code="duplicate_recommendations",
    title="No list holds an item twice",
    needs="lists",
    fires_when="An item is in a list twice, within the largest k",
    severity="warning",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
