"""Reads a history of experiments: for each offline metric, their offline and online differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.errors import Reason, listed, quoted, refuse, suggestion
from recgauge_server.statistics.predictive_validity import NoisyDifferences
from recgauge_server.tables.column import Column
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.own_roles import OwnRoles, Spellings
from recgauge_server.tables.table import Table

HISTORY = TableKey(Kind.HISTORY)
FEWEST_EXPERIMENTS = 6

_SPELLINGS: Spellings = {
    "experiment": ({"experiment", "experimentid", "experimentname"},),
    "metric": ({"metric", "offlinemetric"},),
    "offline": ({"offline", "offlinedifference", "offlinediff"},),
    "offline_se": ({"offlinese", "offlinestandarderror", "offlinestderr"},),
    "online": ({"online", "onlinedifference", "onlinediff"},),
    "online_se": ({"onlinese", "onlinestandarderror", "onlinestderr"},),
}


@dataclass(frozen=True)
class MetricHistory:
    """The past experiments that have one offline metric, in the order of their names."""

    metric: str
    experiments: Sequence[str]
    offline: NoisyDifferences
    online: NoisyDifferences


def read_history(table: Table, columns: Mapping[str, str], metrics: Sequence[str]) -> list[MetricHistory]:
    """The history of each of `metrics`, or of every metric if none is named. `columns` names the headers of roles."""
    found = _columns(table, columns)
    if not len(table):
        found["experiment"].refuse(
            Reason.EMPTY_TABLE, f"it has no rows. Send at least {FEWEST_EXPERIMENTS} experiments."
        )
    metric, metric_names = _names(found["metric"])
    for name in metrics:
        if name not in metric_names:
            known = f"{suggestion(name, metric_names)} It has {listed(metric_names)}."
            found["metric"].refuse(Reason.UNKNOWN_METRIC, f"the history has no metric {quoted(name)}.{known}")
    codes = {name: metric_names.index(name) for name in metrics or metric_names}
    # The rows of other metrics are not read, so a fault in them refuses nothing.
    asked = np.flatnonzero(np.isin(metric, list(codes.values())))
    found, metric = {role: column.take(asked) for role, column in found.items()}, metric[asked]
    experiment, experiment_names = _names(found["experiment"])
    _check_errors(found["offline_se"], found["online_se"])
    _check_rows_agree(found, experiment, metric)

    histories = []
    for name, code in codes.items():
        rows = np.flatnonzero(metric == code)
        if len(rows) < FEWEST_EXPERIMENTS:
            _refuse_too_few(found["metric"], name, rows, has_others=len(codes) > 1)
        rows = rows[np.argsort(experiment[rows])]
        offline, online = (
            NoisyDifferences(found[role].numbers[rows], found[f"{role}_se"].numbers[rows])
            for role in ("offline", "online")
        )
        histories.append(MetricHistory(name, [experiment_names[each] for each in experiment[rows]], offline, online))
    return histories


def _columns(table: Table, named: Mapping[str, str]) -> dict[str, Column]:
    """The column of each role."""
    own = OwnRoles(_SPELLINGS, named)
    for role in own.other_columns:
        known = f"{suggestion(role, _SPELLINGS)} The roles are {', '.join(_SPELLINGS)}."
        refuse(f"{quoted(role)} is not a column role of a history.{known}")
    own.check_names([table])
    return {role: own.column(table, role) for role in _SPELLINGS}


def _names(column: Column) -> tuple[Integers, list[str]]:
    """Each row's code, and the distinct names. A missing name is refused."""
    codes, names = column.categories
    if "" in names:
        column.refuse_rows(Reason.MISSING_VALUE, codes == names.index(""), "the name is missing", "Fill it in.")
    return codes, names


def _check_errors(offline: Column, online: Column) -> None:
    cure = "Give the standard error of the difference, which is about a quarter of the width of its 95% interval."
    offline.refuse_rows(Reason.INVALID_VALUE, offline.keys(cure) < 0, "{} is negative", cure)
    online.refuse_rows(Reason.INVALID_VALUE, online.keys(cure) <= 0, "{} is not above 0", cure)


def _check_rows_agree(columns: Mapping[str, Column], experiment: Integers, metric: Integers) -> None:
    """Refuses an experiment that has a metric twice, or that has two online results."""
    pair = experiment.astype(np.int64) * (metric.max() + 1) + metric
    columns["experiment"].refuse_rows(
        Reason.CONFLICTING_ROWS,
        _first_alike(pair) != np.arange(len(pair)),
        "{} has an earlier row for the same metric",
        "Keep one row for each experiment and metric.",
    )
    for column in (columns["online"], columns["online_se"]):
        column.refuse_rows(
            Reason.CONFLICTING_ROWS,
            ~np.isclose(column.numbers, column.numbers[_first_alike(experiment)], rtol=1e-6, atol=0),
            "{} differs from the experiment's first row",
            "An experiment has one online result. Send one online outcome in each call.",
        )


def _first_alike(keys: Integers) -> Integers:
    """For each row, the first row that has its key."""
    _, first, key = np.unique(keys, return_index=True, return_inverse=True)
    return first[key]


def _refuse_too_few(column: Column, metric: str, rows: Integers, has_others: bool) -> None:
    problem = f"{quoted(metric)} has {len(rows)} of the {FEWEST_EXPERIMENTS} past experiments that are needed."
    cure = "Add more, or name the other metrics to leave it out." if has_others else "Add more, failures included."
    column.refuse(Reason.INVALID_VALUE, f"{problem} {cure}", int(rows[0]))
