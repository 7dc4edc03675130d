"""Checks that row order ranks the lists only when no column could."""

from collections.abc import Sequence
from dataclasses import dataclass

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold
from recgauge_server.errors import listed
from recgauge_server.inputs.ordering import order_role
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity


@dataclass(frozen=True)
class _Unread(CheckStats):
    headers: Sequence[str] | None


def _gather(view: ListsInFold) -> _Unread:
    table = view.sent.table
    if not len(table) or order_role(table, "rank"):
        return _Unread(None)
    return _Unread([table.headers[at] for at in table.positions_besides("user", "item", "fold")])


def _judge(unread: _Unread) -> CheckResult:
    if not unread.headers:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"The lists have no rank or score, so row order ranks them, and {listed(unread.headers, 3)} went unread. "
        'If that holds the order, map it: --column score=NAME or rank=NAME, or columns={"score": NAME}.',
    )


CHECK = Check(
    code="ordered_by_row",
    title="No column that may order the lists went unread",
    needs="lists",
    fires_when="Lists have no `rank` or `score`, but have another column that might be one",
    severity="warning",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
