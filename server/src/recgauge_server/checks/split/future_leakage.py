"""Checks that the model did not learn from rows that are later than those it is tested on."""

from dataclasses import dataclass

import numpy as np

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import SplitInFold
from recgauge_server.results.findings import CheckResult, NotRun, Passed, Problem, Severity, percent

_NOTICEABLE = 0.01


@dataclass(frozen=True)
class _TestRows(CheckStats):
    early: int
    total: int


def _gather(split: SplitInFold) -> _TestRows | NotRun:
    if split.why_no_timestamps:
        return NotRun(split.why_no_timestamps)
    return _TestRows(int(np.count_nonzero(split.test.time < split.last_train_time)), len(split.test))


def _judge(rows: _TestRows) -> CheckResult:
    if rows.early <= _NOTICEABLE * rows.total:
        return Passed(f"{rows.total - rows.early:,} of {rows.total:,} do")
    return Problem(
        Severity.NOTE,
        f"{percent(rows.early, rows.total).capitalize()} of the test rows come before the last train row, so the "
        "model learns from a future that it would not know in service. A temporal or rolling split avoids that.",
        {"rows": rows.early, "share": rows.early / rows.total},
    )


CHECK = Check(
    code="future_leakage",
    title="Test rows come after the train rows",
    needs="timestamps in `train` and `test`",
    fires_when="Over 1% of test rows are earlier than the last train row",
    severity="note",
    steps=[Gather(SplitInFold, _gather, _judge)],
)
