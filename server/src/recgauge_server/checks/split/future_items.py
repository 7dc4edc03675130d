"""Checks that the lists hold only items that existed when the user was tested."""

from dataclasses import dataclass

import numpy as np

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold
from recgauge_server.inputs.train_statistics import FIRST_APPEARANCES
from recgauge_server.results.findings import CheckResult, NotRun, Passed, Problem, Severity, percent
from recgauge_server.tables.kinds import TEST, TRAIN
from recgauge_server.tables.timestamps import limits_of_type

_NOTICEABLE = 0.01


@dataclass(frozen=True)
class _Slots(CheckStats):
    future: int
    total: int


def _gather(view: ListsInFold) -> _Slots | NotRun:
    data, slots = view.data, view.slots
    if not data.has(TRAIN):
        return NotRun("train")
    if not data.times:
        return NotRun(data.folds.times.lacking)
    test, times = data.rows(TEST), data.times[TEST]
    _, never = limits_of_type(times)
    tested = test.groups.sizes > 0
    last_tested = np.full(len(test.groups), never)
    last_tested[tested] = np.maximum.reduceat(times, test.groups.starts[tested])
    appeared = data.overall(FIRST_APPEARANCES)[slots.item]
    is_future = (appeared > slots.groups.spread(last_tested)) & (appeared != never)
    return _Slots(int(np.count_nonzero(is_future)), len(slots))


def _judge(slots: _Slots) -> CheckResult:
    if slots.future <= _NOTICEABLE * slots.total:
        return Passed(f"{slots.future:,} of {slots.total:,} recommendations")
    return Problem(
        Severity.WARNING,
        f"{percent(slots.future, slots.total).capitalize()} of the slots hold an item that first appears after all the "
        "user's test rows, so it could not have been served. Use a temporal split.",
        {"slots": slots.future, "share": slots.future / slots.total},
    )


CHECK = Check(
    code="future_items",
    title="No list holds an item from the future",
    needs="lists, and timestamps in `train` and `test`",
    fires_when=(
        "Over 1% of slots hold an item whose first row, in `train` or `test`, is later than all the user's test rows"
    ),
    severity="warning",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
