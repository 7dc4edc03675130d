"""Checks whether `test` holds a user and item more than once."""

from dataclasses import dataclass

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold, PredictionsInFold
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, counted
from recgauge_server.tables.kinds import TEST


@dataclass(frozen=True)
class _Copies(CheckStats):
    rows: int


def _beside_lists(view: ListsInFold) -> _Copies | NotRun:
    return _Copies(len(view.data.rows(TEST).repeated)) if view.data.has(TEST) else NotRun("test")


def _beside_predictions(view: PredictionsInFold) -> _Copies | None:
    return _Copies(len(view.data.rows(TEST).repeated)) if view.pairs.test else None


def _judge(copies: _Copies) -> CheckResult:
    if not copies.rows:
        return PASSED
    return Problem(
        Severity.NOTE,
        f"In {counted(copies.rows, 'test row')} a user and item come again. List metrics count each pair once, at "
        "its highest grade; prediction metrics score every row.",
        {"rows": copies.rows},
        subject="",
    )


CHECK = Check(
    code="duplicate_test_rows",
    title="No user and item are in test twice",
    needs="an output and `test`",
    fires_when="A user and item are in `test` twice",
    severity="note",
    steps=[Gather(ListsInFold, _beside_lists, _judge), Gather(PredictionsInFold, _beside_predictions, _judge)],
)
