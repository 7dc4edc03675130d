"""Checks that no cut falls between two of a user's rows that have one timestamp, whose order is unknown."""

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import PerUser
from recgauge_server.checks.views import SplitInFold
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, counted
from recgauge_server.tables.events import Events
from recgauge_server.tables.timestamps import limits_of_type


def _gather(split: SplitInFold) -> PerUser | NotRun:
    if split.why_no_timestamps:
        return NotRun(split.why_no_timestamps)
    if split.is_ordered_by_row:  # With order="rows" the timestamps order nothing, so ties do not matter.
        return PerUser(np.zeros(split.train.user_count, bool))
    tied = _tied_users(split.train, split.test)
    if split.validation is not None:
        tied |= _tied_users(split.train, split.validation) | _tied_users(split.validation, split.test)
    return PerUser(tied)


def _tied_users(before: Events, after: Events) -> Flags:
    """Whether each user's last row before a cut and first row after it have one timestamp."""
    assert before.time is not None and after.time is not None
    earliest, latest = limits_of_type(before.time)
    last, first = np.full(before.user_count, earliest), np.full(before.user_count, latest)
    np.maximum.at(last, before.user, before.time)
    np.minimum.at(first, after.user, after.time)
    tied: Flags = last == first
    return tied


def _judge(tied: PerUser) -> CheckResult:
    if not tied.count:
        return PASSED
    return Problem(
        Severity.NOTE,
        f"For {counted(tied.count, 'user')} the cut falls between rows with one timestamp, so which came last is "
        "unknown. Use finer timestamps, or a temporal split, which keeps such rows together.",
        {"users": tied.count},
    )


CHECK = Check(
    code="tied_timestamps",
    title="No cut falls between rows with one timestamp",
    needs="timestamps in `train` and `test`",
    fires_when=(
        "A user's last train row and first test row have one timestamp. A split also checks both edges of validation"
    ),
    severity="note",
    steps=[Gather(SplitInFold, _gather, _judge)],
)
