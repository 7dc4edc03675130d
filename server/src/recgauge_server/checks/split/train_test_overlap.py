"""Checks that the model was not trained on the rows that it is tested on."""

from dataclasses import dataclass

import numpy as np

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import SplitInFold
from recgauge_server.results.findings import CheckResult, NotRun, Passed, Problem, Severity, counted, percent


@dataclass(frozen=True)
class _Overlap(CheckStats):
    test_rows: int
    same_pair: int
    """The test rows whose user and item are in train."""
    same_moment: int | None
    """Those whose time is the same too; None without timestamps."""
    repeats_normal: bool
    """Whether the caller declared that users return to items, so that only the same moment is a leak."""


def _gather(split: SplitInFold) -> _Overlap | NotRun:
    if split.why_no_timestamps and split.repeats_normal:
        return NotRun(split.why_no_timestamps)
    in_train = split.train.take(split.train.in_pairs_of(split.test))
    in_test = split.test.take(split.test.in_pairs_of(in_train))
    same_moment = None
    if not split.why_no_timestamps:
        # A signature is a hash of a row's user, item and time.
        same_moment = int(np.count_nonzero(np.isin(in_test.signatures(), in_train.signatures())))
    return _Overlap(len(split.test), len(in_test), same_moment, split.repeats_normal)


def _judge(overlap: _Overlap) -> CheckResult:
    def problem(severity: Severity, rows: int, rest: str) -> Problem:
        amount = f"{counted(rows, 'test row')} ({percent(rows, overlap.test_rows)})"
        figures = {"rows": rows, "share": rows / overlap.test_rows}
        return Problem(severity, f"For {amount}, train has the same {rest}", figures)

    if overlap.same_moment:
        rest = "user, item and time: the model has seen the answers. Remove them from one side."
        return problem(Severity.SEVERE, overlap.same_moment, rest)
    if overlap.repeats_normal or not overlap.same_pair:
        return Passed(f"0 of {counted(overlap.test_rows, 'row')}")
    alternative = "or declare repeats_normal if users do return."
    if overlap.same_moment is None:
        rest = f"user and item: the model has seen the answers. Remove them, {alternative}"
        return problem(Severity.SEVERE, overlap.same_pair, rest)
    rest = f"user and item at another time, so a model can score by recall. Drop them, {alternative}"
    return problem(Severity.WARNING, overlap.same_pair, rest)


CHECK = Check(
    code="train_test_overlap",
    title="No test row is also in train",
    needs="`train` and `test`; with `repeats_normal`, timestamps too",
    fires_when=(
        "A test row's user and item are in `train`. With `repeats_normal`, only if the timestamp is the same too"
    ),
    severity="severe; warning if every such timestamp differs",
    steps=[Gather(SplitInFold, _gather, _judge)],
)
