"""Checks that new users were divided among the groups in the same shares throughout the experiment.

If the shares change, as in a ramp-up, the groups hold users from different days. Whatever differs between those days
then looks like an effect, which is Simpson's paradox.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Floats
from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE, p_of_equal_shares
from recgauge_server.checks.experiment_views import UnreadColumns
from recgauge_server.checks.log_sample import LogRows
from recgauge_server.checks.words import words_in
from recgauge_server.errors import CallError, quoted
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, percent
from recgauge_server.statistics.contrast import never_zero
from recgauge_server.tables.column import Column
from recgauge_server.tables.timestamps import Timestamps, nanoseconds_per_unit, read_timestamps

_LEAST_CHANGE = 0.10
_MOST_PERIODS = 31
_EQUAL_PERIODS = 10
_PERIOD_WORDS = {"day", "date", "dt", "ds", "week", "month", "period", "phase", "wave", "stage"}
_NUMBER_WORDS = {"id", "index", "idx", "number", "num", "no", "nr"}
# The variant itself can move a time such as that of the last visit.
_LATER_WORDS = {
    *("last", "latest", "end", "ended", "until", "updated", "modified", "finished", "completed", "expires", "per"),
    *("converted", "conversion", "purchase", "purchased", "churn", "churned", "cancelled", "canceled", "next"),
}


@dataclass(frozen=True)
class _Change:
    """One group's share of the new users in two spans of periods. Each span is given by its first period."""

    group: int
    earlier: int
    later: int
    earlier_share: float
    later_share: float
    p_value: float


def _judge(view: UnreadColumns) -> CheckResult:
    sample, table = view.sample, view.sample.log.tables[0]
    if not len(sample.users):
        return None
    with_role = [table.headers[at] for at in table.finder.with_role("timestamp")]
    timestamps = [header for header in with_role if header in view.headers or "timestamp" in table.read_as]
    others = [header for header in view.headers if _LATER_WORDS.isdisjoint(words_in(header))]
    results: list[CheckResult] = []
    for header in timestamps or others:
        column = sample.column(header)
        times = _timestamps_in(column) if column else None
        if column and times and (timestamps or _are_times(header, times)):
            results.append(_judge_times(header, column, times, sample))
        elif timestamps:
            results.append(NotRun("a readable time on every row"))
    return next((result for result in results if isinstance(result, Problem)), results)


def _timestamps_in(column: Column) -> Timestamps | None:
    try:
        return read_timestamps(column)
    except CallError:
        return None


def _are_times(header: str, times: Timestamps) -> bool:
    """Whether a column holds dates, times since 1970, dates such as 20240301, or the numbers of periods."""
    first, last = times.values.min(), times.values.max()
    unit = nanoseconds_per_unit(last)
    if times.are_dates or (unit and first * 2.0 > last) or 1990_01_01 <= first <= last <= 2100_01_01:
        return True
    words = [word for word in words_in(header) if word not in _NUMBER_WORDS]
    return bool(words) and words[-1] in _PERIOD_WORDS


def _judge_times(header: str, column: Column, times: Timestamps, sample: LogRows) -> CheckResult:
    arrivals = np.minimum.reduceat(times.values, sample.by_user.starts)
    group, unit = sample.group, "users"
    if clusters := sample.log.clusters:
        by_time = np.argsort(arrivals, kind="stable")
        first = by_time[np.unique(clusters.of_user[sample.users[by_time]], return_index=True)[1]]
        arrivals, group, unit = arrivals[first], group[first], "clusters"
    starts = _period_starts(arrivals)
    users = np.zeros((len(starts), len(sample.log.names)))
    np.add.at(users, (np.searchsorted(starts, arrivals, "right") - 1, group), 1)
    change = _surest_change(users)
    if change is None:
        return PASSED
    earlier, later = (
        quoted(column.values[int((times.values == starts[period]).argmax())])
        for period in (change.earlier, change.later)
    )
    message = (
        f"By {quoted(header)}, {quoted(sample.log.names[change.group])} got {percent(change.earlier_share)} of the new "
        f"{unit} from {earlier}, but {percent(change.later_share)} from {later}. The groups hold users from different "
        "times, so whatever differs between those times looks like an effect. Keep only the users who first came "
        "while the shares were steady, and compare each such period by itself."
    )
    figures = {"earlier_share": change.earlier_share, "later_share": change.later_share, "p_value": change.p_value}
    return Problem(Severity.SEVERE, message, figures, subject="")


def _period_starts(arrivals: NDArray[Any]) -> NDArray[Any]:
    """The time at which each period starts: every distinct time if they are few, or else each tenth of the users."""
    distinct = np.unique(arrivals)
    if len(distinct) <= _MOST_PERIODS:
        return distinct
    return np.unique(np.sort(arrivals)[np.arange(_EQUAL_PERIODS) * len(arrivals) // _EQUAL_PERIODS])


def _surest_change(users: Floats) -> _Change | None:
    """The surest of the changes that are both large and sure. `users` is shaped (periods, groups).

    Each period is held against each other, and all that came before each period against all from it on. The p-values
    are multiplied by the number of those tests.
    """
    periods, groups = users.shape
    if periods < 2:
        return None
    first, second = np.triu_indices(periods, 1)
    before = np.cumsum(users, axis=0)[:-1]
    earlier, later = np.vstack([before, users[first]]), np.vstack([users.sum(axis=0) - before, users[second]])
    earlier_start = np.concatenate([np.zeros(periods - 1, int), first])
    later_start = np.concatenate([np.arange(1, periods), second])

    earlier_total, later_total = earlier.sum(axis=1, keepdims=True), later.sum(axis=1, keepdims=True)
    earlier_share, later_share = earlier / earlier_total, later / later_total
    # Two groups' shares mirror each other, so they make one test.
    tests = len(earlier) * (groups if groups > 2 else 1)
    p_values = tests * p_of_equal_shares(earlier, earlier_total, later, later_total)
    p_values[np.abs(later_share - earlier_share) <= _LEAST_CHANGE] = 1
    test = int(p_values.min(axis=1).argmin())
    if p_values[test].min() >= RARE:
        return None
    # Of the groups whose shares changed, the message names the one that gained most.
    group = int(np.where(p_values[test] < RARE, later_share[test] - earlier_share[test], -np.inf).argmax())
    shares = float(earlier_share[test, group]), float(later_share[test, group])
    return _Change(group, earlier_start[test], later_start[test], *shares, never_zero(p_values[test, group]))


CHECK = Check(
    code="allocation_changed",
    title="The groups' shares of new users stayed the same",
    needs="random assignment, and a log with a `timestamp`, or else any column of dates or of numbered periods",
    fires_when=(
        "A group's share of the new users differs between periods by over 10 points, at p < 0.001 after allowing for "
        "the number of periods. A user is new at the time of their earliest row. With `cluster_by`, clusters "
        "are counted"
    ),
    severity="severe",
    steps=[Inspect(UnreadColumns, _judge)],
)
