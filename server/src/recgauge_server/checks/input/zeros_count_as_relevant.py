"""Checks that a negative outcome in `test` is not taken for a relevant item."""

from dataclasses import dataclass

import numpy as np

from recgauge_server.arrays.grouping import pick
from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted
from recgauge_server.tables.kinds import TEST


@dataclass(frozen=True)
class _Outcomes(CheckStats):
    zeros: int = 0
    grades: int = 0
    """The ratings that are neither 0 nor 1."""


def _gather(view: ListsInFold) -> _Outcomes | None:
    if not (view.data.has(TEST) and view.data.rows(TEST).table.has("rating")):
        return None
    if not view.inputs.takes_every_row_as_relevant:
        return _Outcomes()
    test = view.data.rows(TEST)
    outcomes = pick(test.table["rating"].numbers_or_nan, test.source)
    return _Outcomes(int(np.count_nonzero(outcomes == 0)), int(np.count_nonzero((outcomes != 0) & (outcomes != 1))))


def _judge(outcomes: _Outcomes) -> CheckResult:
    if outcomes.grades or not outcomes.zeros:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"The test set has a 0/1 outcome, and its {counted(outcomes.zeros, 'row')} with 0 count as relevant too. Set "
        "the option relevant=1, as in ndcg(relevant=1)@10, or call the column `relevance`.",
        {"rows": outcomes.zeros},
        subject="",
    )


CHECK = Check(
    code="zeros_count_as_relevant",
    title="No negative outcome counts as relevant",
    needs="lists, and a `rating` in `test`",
    fires_when="The test set's `rating` is a 0/1 outcome, and a list metric takes every row as relevant",
    severity="warning",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
