"""Groups that are known only by their count, mean and variance, or by their users and conversions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.errors import CallError, Reason, listed, quoted, suggestion
from recgauge_server.experiments.snapshots import Snapshots
from recgauge_server.inputs.groups import read_groups
from recgauge_server.limits import Limits
from recgauge_server.metrics.outcomes import asks_for_ranks
from recgauge_server.results.breakdowns import EffectOverTime
from recgauge_server.statistics.arms import ONE_USER, Arm
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.stopping_rule import StoppingRule
from recgauge_server.tables.column import Column
from recgauge_server.tables.table import Table
from recgauge_server.tables.timestamps import nanoseconds_per_unit, read_timestamps

_SPELLINGS = {
    "metric": ("metric", "outcome"),
    "count": ("count", "n", "users"),
    "conversions": ("conversions", "converted", "successes"),
    "date": ("date", "day", "dt", "ds", "asof", "snapshot", "snapshotdate", "timestamp"),
    "mean": ("mean", "average", "avg"),
    "variance": ("variance", "var"),
    "standard_deviation": ("standarddeviation", "sd", "std", "stddev", "stdev"),
}
_MOST_USERS = 2**31 - 1


@dataclass(frozen=True)
class Aggregates:
    """A table of aggregates, by metric."""

    arms: Mapping[str, Mapping[str, Arm]]
    """The figures of each group. Of snapshots, these are the latest."""
    snapshots: Mapping[str, Snapshots]
    """For the metrics that have several dates."""

    def over_time(
        self, metric: str, pairs: Sequence[tuple[str, str]], rule: StoppingRule, planned_users: int | None
    ) -> dict[tuple[str, str], EffectOverTime]:
        """A metric's effect over time for each pair of control and system; empty unless it has snapshots."""
        snapshots = self.snapshots.get(metric)
        return {pair: snapshots.effect(*pair, rule, planned_users) for pair in pairs if snapshots}


def read_aggregates(table: Table, metrics: Sequence[str], limits: Limits) -> Aggregates:
    """The groups' figures. Without `metrics`, it reads all that the table has."""
    if not len(table):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows. Send one for each group.", table=table.name)
    group, names = read_groups(table["group"], limits)
    if _has(table, "metric"):
        metric, present = _column(table, "metric").categories
    else:
        unnamed = "conversions" if _are_conversions(table) else "mean"
        metric, present = np.zeros(len(table), np.int32), list(metrics[:1] or [unnamed])
    limits.check("max_metrics", len(metrics or present), table=table.name)
    asked = np.flatnonzero(np.isin(metric, [code for code, text in enumerate(present) if text in (metrics or present)]))
    figures = _rates(table, asked) if _are_conversions(table) else _figures(table, asked)

    def arms_in(rows: Integers, about: str) -> dict[str, Arm]:
        """Each group's figures, from its one row among these."""
        places = [
            np.searchsorted(asked, _only_row(table, rows[group[rows] == code], name, about))
            for code, name in enumerate(names)
        ]
        return {
            name: _arm(int(figures[0][at]), float(figures[1][at]), float(figures[2][at]))
            for name, at in zip(names, places, strict=True)
        }

    arms, snapshots = {}, {}
    for text in metrics or present:
        _check_metric(table, text, present)
        own = np.flatnonzero(metric == present.index(text))
        if not _has(table, "date") or np.bincount(group[own]).max() == 1:
            arms[text] = arms_in(own, quoted(text))
            continue
        by_date = {day: arms_in(rows, f"{quoted(text)} on {day}") for day, rows in _rows_by_date(table, own).items()}
        _check_cumulative(table, by_date)
        arms[text], snapshots[text] = by_date[max(by_date)], Snapshots(by_date)
    return Aggregates(arms, snapshots)


def _check_metric(table: Table, text: str, present: Sequence[str]) -> None:
    if text not in present or not text:
        cure = f"Its column metric has {listed(present)}." if _has(table, "metric") else "Add a column metric."
        problem = f"it has no rows for the metric {quoted(text)}. {cure}{suggestion(text, filter(None, present))}"
        raise CallError(Reason.UNKNOWN_METRIC, problem, table=table.name)
    if asks_for_ranks(text):
        problem = f"it holds means, from which {quoted(text)} cannot be had. Send the log."
        raise CallError(Reason.UNSUITABLE_METRIC, problem, table=table.name)


def _only_row(table: Table, rows: Integers, group: str, about: str) -> int:
    if len(rows) != 1:
        cure = "Send one per group and metric, or one for each date of a column date."
        reason = Reason.CONFLICTING_ROWS if len(rows) else Reason.MISSING_VALUE
        problem = f"{quoted(group)} has {len(rows):,} rows for {about}. {cure}"
        table["group"].refuse(reason, problem, int(rows[1]) if len(rows) else None)
    return int(rows[0])


def _rows_by_date(table: Table, rows: Integers) -> dict[date, Integers]:
    """These rows by their date in UTC, in the order of the dates."""
    column = _column(table, "date").take(rows)
    times = read_timestamps(column)
    unit = 1 if times.are_dates else nanoseconds_per_unit(times.values.max())
    if unit is None or (not times.are_dates and times.values.min() < 0):
        column.refuse(Reason.INVALID_VALUE, "it holds numbers that are no dates. Write each as 2026-03-01.")
    days = (times.values * unit).astype(np.int64).view("datetime64[ns]").astype("datetime64[D]")
    order = np.argsort(days, kind="stable")
    distinct, starts = np.unique(days[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(rows[order], starts[1:]), strict=True))


def _check_cumulative(table: Table, by_date: Mapping[date, Mapping[str, Arm]]) -> None:
    """Refuse figures that are each of one day. A user may be in several, so they cannot be added up."""
    for (earlier, before), (later, after) in pairwise(by_date.items()):
        for group, arm in after.items():
            fewer = ""
            if arm.users < before[group].users:
                fewer = f"{arm.users:,} users on {later}, but had {before[group].users:,}"
            elif _are_conversions(table) and _conversions(arm) < _conversions(before[group]):
                fewer = f"{_conversions(arm):,} conversions on {later}, but had {_conversions(before[group]):,}"
            if fewer:
                cure = "A snapshot holds everyone up to its date, not one day's users. Send running totals."
                problem = f"{quoted(group)} has {fewer} on {earlier}. {cure}"
                raise CallError(Reason.CONFLICTING_ROWS, problem, table=table.name)


def _conversions(arm: Arm) -> int:
    return round(arm.users * (arm.value or 0))


def _arm(users: int, mean: float, deviation: float) -> Arm:
    if users < 2:
        return Arm(users, mean, reason=ONE_USER)
    return Arm(users, mean, Spread(deviation / math.sqrt(users), users - 1))


def _figures(table: Table, rows: Integers) -> tuple[Floats, Floats, Floats]:
    """The count, mean and standard deviation in these rows. The other rows are not read, so they may hold anything."""
    counts, mean = _counts(table, rows), _column(table, "mean").take(rows)
    is_variance = _has(table, "variance") or not _has(table, "standard_deviation")
    spread = _column(table, "variance" if is_variance else "standard_deviation").take(rows)
    spreads = spread.numbers_or_nan
    spread.refuse_rows(Reason.INVALID_VALUE, spreads < 0, "{} is negative", "Compute it again.")
    cure = "Fill it in. For a rate p among n users, the variance is p (1 - p) n / (n - 1)."
    spread.refuse_rows(Reason.MISSING_VALUE, np.isnan(spreads) & (counts > 1), "the value is missing or NaN", cure)
    return counts, mean.numbers, np.sqrt(spreads) if is_variance else spreads


def _rates(table: Table, rows: Integers) -> tuple[Floats, Floats, Floats]:
    """The same three figures, from the users and the number of them who converted."""
    counts, column = _counts(table, rows), _column(table, "conversions").take(rows)
    conversions = column.numbers
    faulty = (conversions != np.rint(conversions)) | (conversions < 0) | (conversions > counts)
    cure = "Count each user at most once. For an outcome that is not 0 or 1, send its mean and variance."
    column.refuse_rows(Reason.INVALID_VALUE, faulty, "{} is not a whole number from 0 to the group's users", cure)
    rates = conversions / counts
    return counts, rates, np.sqrt(rates * (1 - rates) * counts / np.maximum(counts - 1, 1))


def _counts(table: Table, rows: Integers) -> Floats:
    column = _column(table, "count").take(rows)
    counts = column.numbers
    faulty = (counts != np.rint(counts)) | (counts < 1) | (counts > _MOST_USERS)
    column.refuse_rows(Reason.INVALID_VALUE, faulty, "{} is not a count of users", f"Send 1 to {_MOST_USERS:,}.")
    return counts


def _are_conversions(table: Table) -> bool:
    return _has(table, "conversions") and not _has(table, "mean")


def _has(table: Table, role: str) -> bool:
    return bool(table.finder.with_spelling(_SPELLINGS[role]))


def _column(table: Table, role: str) -> Column:
    positions = table.finder.with_spelling(_SPELLINGS[role])
    cure = "Send group, count, mean, variance. For a rate, group, users and conversions will do."
    position = table.finder.only(positions, role, if_missing=cure)
    table.read_as[role] = table.headers[position]
    return table.at(position)
