"""Finds the users and the groups among the rows of an experiment's log."""

from collections.abc import Sequence

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import Groups, group_by, pick
from recgauge_server.errors import CallError, Reason, listed
from recgauge_server.inputs.experiment_log import ExperimentLog, members_of
from recgauge_server.inputs.groups import read_groups
from recgauge_server.inputs.randomised_clusters import (
    cluster_column,
    randomised_clusters,
    read_row_clusters,
    visits_of,
)
from recgauge_server.limits import Limits
from recgauge_server.tables.ids import code_ids, has_no_repeats
from recgauge_server.tables.table import Table

_MANY_ROWS = 2**17


def read_experiment_log(
    tables: Sequence[Table], groups: Sequence[str], limits: Limits, cluster_by: str = ""
) -> ExperimentLog:
    """The log in these tables. `groups` names each table's group, or is empty for one table with a group column."""
    for table in tables:
        if not len(table):
            raise CallError(Reason.EMPTY_TABLE, "it has no rows. Send a row per user or per event.", table=table.name)
    has_users = any(table.has("user") for table in tables)
    grouping, has_single_rows = parallel.both(
        lambda: _by_table(tables, groups) if groups else read_groups(tables[0]["group"], limits),
        lambda: not has_users or _is_large_with_a_row_for_each_user(tables),
        len(tables[0]),
    )
    group, names = grouping
    if cluster_by:
        return _clustered_log(tables, names, group, _users_of(tables)[0] if has_users else None, cluster_by)
    if has_single_rows:
        members = members_of(group, names)
        each_row = Groups.of_single_rows(len(group))
        return ExperimentLog(tables, names, has_users, each_row, None, members, dict.fromkeys(names, (0, 0)))

    user, count = _users_of(tables)
    by_user, order = group_by(user, count)
    first, last = (each.reduceat(pick(group, order), by_user.starts) for each in (np.minimum, np.maximum))
    strays = (first != last)[user]
    stray_rows = np.bincount(group[strays], minlength=len(names))
    visits = np.unique(user[strays].astype(np.int64) * len(names) + group[strays])
    stray_users = np.bincount(visits % len(names), minlength=len(names))
    mixed = {name: (int(stray_users[code]), int(stray_rows[code])) for code, name in enumerate(names)}
    return ExperimentLog(
        tables, names, True, by_user, order, members_of(np.where(first == last, first, len(names)), names), mixed
    )


def _is_large_with_a_row_for_each_user(tables: Sequence[Table]) -> bool:
    """Whether each row may stand for a user of its own, which spares sorting the rows by id.

    A small log is sorted all the same, so that not even rounding depends on the order of its rows.
    """
    return len(tables) == 1 and len(tables[0]) >= _MANY_ROWS and has_no_repeats(tables[0]["user"])


def _users_of(tables: Sequence[Table]) -> tuple[Integers, int]:
    """The code of each row's user, and the number of users."""
    columns = [table["user"] for table in tables]
    ids, codes = code_ids(columns)
    return np.concatenate([column.per_row(runs) for column, runs in zip(columns, codes, strict=True)]), len(ids)


def _clustered_log(
    tables: Sequence[Table], names: Sequence[str], group: Integers, user: Integers | None, cluster_by: str
) -> ExperimentLog:
    """The log of an experiment that randomised clusters, from each row's group and user."""
    cluster = read_row_clusters([cluster_column(table, cluster_by) for table in tables], group, names)
    person = np.arange(len(group), dtype=np.int32) if user is None else user
    by_visit, order = group_by(*visits_of(person, cluster))
    first = by_visit.starts if order is None else order[by_visit.starts]
    clusters = randomised_clusters(cluster_by, cluster[first], person[first], group[first])
    members, mixed = members_of(group[first], names), dict.fromkeys(names, (0, 0))
    return ExperimentLog(tables, names, user is not None, by_visit, order, members, mixed, clusters)


def _by_table(tables: Sequence[Table], groups: Sequence[str]) -> tuple[Integers, list[str]]:
    """Each row's group and the groups' names, where each table is the log of one group."""
    for table in tables:
        if table.has_surely("group") and len(found := table["group"].categories[1]) > 1:
            problem = f"it holds {listed(found)}, in the log of one group. Send one log for all, or drop the column."
            table["group"].refuse(Reason.CONFLICTING_ROWS, problem)
    return np.repeat(np.arange(len(tables), dtype=np.int32), list(map(len, tables))), list(groups)
