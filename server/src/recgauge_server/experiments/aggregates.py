"""Groups that are known only by their count, mean and variance."""

import math
from collections.abc import Sequence

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.errors import CallError, Reason, listed, quoted, suggestion
from recgauge_server.inputs.groups import read_groups
from recgauge_server.limits import Limits
from recgauge_server.metrics.outcomes import asks_for_ranks
from recgauge_server.statistics.arms import ONE_USER, Arm
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.tables.column import Column
from recgauge_server.tables.table import Table

_SPELLINGS = {
    "metric": ("metric", "outcome"),
    "count": ("count", "n", "users"),
    "mean": ("mean", "average", "avg"),
    "variance": ("variance", "var"),
    "standard_deviation": ("standarddeviation", "sd", "std", "stddev", "stdev"),
}
_MOST_USERS = 2**31 - 1


def read_aggregates(table: Table, metrics: Sequence[str], limits: Limits) -> dict[str, dict[str, Arm]]:
    """The groups' figures, by metric and then by group. Without `metrics`, it reads all that the table has."""
    if not len(table):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows. Send one for each group.", table=table.name)
    group, names = read_groups(table["group"], limits)
    if _has(table, "metric"):
        metric, present = _column(table, "metric").categories
    else:
        metric, present = np.zeros(len(table), np.int32), list(metrics[:1] or ["mean"])
    limits.check("max_metrics", len(metrics or present), table=table.name)
    asked = np.flatnonzero(np.isin(metric, [code for code, text in enumerate(present) if text in (metrics or present)]))
    counts, means, deviations = _figures(table, asked)
    arms: dict[str, dict[str, Arm]] = {}
    for text in metrics or present:
        if text not in present or not text:
            cure = f"Its column metric has {listed(present)}." if _has(table, "metric") else "Add a column metric."
            problem = f"it has no rows for the metric {quoted(text)}. {cure}{suggestion(text, filter(None, present))}"
            raise CallError(Reason.UNKNOWN_METRIC, problem, table=table.name)
        if asks_for_ranks(text):
            problem = f"it holds means, from which {quoted(text)} cannot be had. Send the log."
            raise CallError(Reason.UNSUITABLE_METRIC, problem, table=table.name)
        arms[text], own = {}, np.flatnonzero(metric == present.index(text))
        for code, name in enumerate(names):
            rows = own[group[own] == code]
            if len(rows) != 1:
                problem = f"{quoted(name)} has {len(rows):,} rows for {quoted(text)}. Send one per group and metric."
                reason = Reason.CONFLICTING_ROWS if len(rows) else Reason.MISSING_VALUE
                table["group"].refuse(reason, problem, int(rows[1]) if len(rows) else None)
            at = np.searchsorted(asked, rows[0])
            arms[text][name] = _arm(int(counts[at]), float(means[at]), float(deviations[at]))
    return arms


def _arm(users: int, mean: float, deviation: float) -> Arm:
    if users < 2:
        return Arm(users, mean, reason=ONE_USER)
    return Arm(users, mean, Spread(deviation / math.sqrt(users), users - 1))


def _figures(table: Table, rows: Integers) -> tuple[Floats, Floats, Floats]:
    """The count, mean and standard deviation in these rows. The other rows are not read, so they may hold anything."""
    count, mean = _column(table, "count").take(rows), _column(table, "mean").take(rows)
    is_variance = _has(table, "variance") or not _has(table, "standard_deviation")
    spread = _column(table, "variance" if is_variance else "standard_deviation").take(rows)
    counts, spreads = count.numbers, spread.numbers_or_nan
    faulty = (counts != np.rint(counts)) | (counts < 1) | (counts > _MOST_USERS)
    count.refuse_rows(Reason.INVALID_VALUE, faulty, "{} is not a count of users", f"Send 1 to {_MOST_USERS:,}.")
    spread.refuse_rows(Reason.INVALID_VALUE, spreads < 0, "{} is negative", "Compute it again.")
    cure = "Fill it in. For a rate p among n users, the variance is p (1 - p) n / (n - 1)."
    spread.refuse_rows(Reason.MISSING_VALUE, np.isnan(spreads) & (counts > 1), "the value is missing or NaN", cure)
    return counts, mean.numbers, np.sqrt(spreads) if is_variance else spreads


def _has(table: Table, role: str) -> bool:
    return bool(table.finder.spelt(_SPELLINGS[role]))


def _column(table: Table, role: str) -> Column:
    positions = table.finder.spelt(_SPELLINGS[role])
    position = table.finder.only(positions, role, if_missing="Send group, count, mean, variance.")
    table.read_as[role] = table.headers[position]
    return table.at(position)
