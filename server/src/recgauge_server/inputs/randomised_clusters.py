"""Reads `cluster_by` in an experiment: the stores, cities or periods that were randomised in place of users.

A user may turn up in several clusters, as in a switchback. Their rows in each are then a *visit*, which the rest of the
engine takes as a user of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.errors import CallError, Reason, listed, quoted, suggestion
from recgauge_server.inputs.covariates import UserCovariate, filled
from recgauge_server.statistics.prediction import common_levels
from recgauge_server.tables.column import Column
from recgauge_server.tables.null_words import NULL_WORDS
from recgauge_server.tables.table import Table

# A region may really be called "NA".
_NULL_CLUSTERS = NULL_WORDS - {"na"}
_MOST_LEVELS = 20
"""Of a category that CUPED takes, with clusters. The rarer levels are taken as one."""


@dataclass(frozen=True)
class RandomisedClusters:
    """The cluster of each user of a log."""

    column: str
    of_user: Integers
    people: int
    """The number of distinct users, each of whom counts in the log once for every cluster that they were in."""
    people_in_several_groups: int

    def among(self, users: Integers) -> int:
        """The number of clusters that these users are in."""
        return int(np.count_nonzero(np.bincount(self.of_user[users])))

    def means_of(self, covariates: Sequence[UserCovariate]) -> Floats:
        """(clusters, covariates): each cluster's mean of a number, and its share of each common level of a category."""
        columns = []
        for each in covariates:
            if each.is_category:
                levels = common_levels(each.values.astype(np.int64))
                columns += [self._totals(levels == level) for level in range(1, min(levels.max(), _MOST_LEVELS) + 1)]
            else:
                columns.append(self._totals(filled(each.values)))
        sizes = np.maximum(np.bincount(self.of_user), 1)
        means: Floats = np.reshape(columns, (len(columns), len(sizes))).T / sizes[:, None]
        return means

    def _totals(self, values: Floats) -> Floats:
        return np.bincount(self.of_user, values).astype(np.float64)


def cluster_column(table: Table, name: str) -> Column:
    """The column that `cluster_by` names."""
    if not table.finder.named(name) and not table.has(name):
        problem = (
            f"cluster_by names it, but this table has only {listed(table.headers)}. Add the column that says what was "
            f"randomised.{suggestion(name, table.headers)}"
        )
        raise CallError(Reason.MISSING_COLUMN, problem, table=table.name, column=name)
    column = table.by_header(name)
    table.note_use("clusters", column.name)
    return column


def coded_clusters(column: Column) -> tuple[Integers, list[str]]:
    """Each row's cluster, and the clusters' names."""
    codes, names = column.categories
    null_words = _NULL_CLUSTERS if column.from_text else ()
    is_blank = np.array([not name or name.casefold() in null_words for name in names])
    if is_blank.any():
        column.refuse_rows(
            Reason.MISSING_VALUE, is_blank[codes], "the cluster is missing", "Fill it in or drop the row."
        )
    return codes, names


def read_row_clusters(columns: Sequence[Column], group: Integers, groups: Sequence[str]) -> Integers:
    """Each row's cluster, from one table or from several end to end. A cluster that is in two groups is refused."""
    code_of: dict[str, int] = {}
    pieces = []
    for codes, names in map(coded_clusters, columns):
        pieces.append(np.array([code_of.setdefault(name, len(code_of)) for name in names], np.int32)[codes])
    cluster = np.concatenate(pieces)
    first_group = np.empty(len(code_of), group.dtype)
    first_group[cluster[::-1]] = group[::-1]
    strays = np.flatnonzero(group != first_group[cluster])
    if len(strays):
        row, others = int(strays[0]), len(np.unique(cluster[strays])) - 1
        problem = (
            f"the cluster {quoted(list(code_of)[cluster[row]])} is in both {quoted(groups[first_group[cluster[row]]])} "
            f"and {quoted(groups[group[row]])}{f', and {others:,} more are in several groups' if others else ''}. "
            "cluster_by names what was randomised as a whole. If places switched between variants, give it a column "
            "that joins the place and the period. If users were randomised one by one, leave it out."
        )
        for column in columns:
            if row < len(column.data):
                column.refuse(Reason.CONFLICTING_ROWS, problem, row)
            row -= len(column.data)
    return cluster


def visits_of(user: Integers, cluster: Integers) -> tuple[Integers, int]:
    """A code for each row's pair of user and cluster, in order of user, and the number of such pairs."""
    one_cluster = np.zeros(int(user.max()) + 1, cluster.dtype)
    one_cluster[user] = cluster
    if (one_cluster[user] == cluster).all():
        return user, len(one_cluster)
    pairs, codes = np.unique(user.astype(np.int64) * (int(cluster.max()) + 1) + cluster, return_inverse=True)
    return codes.astype(np.int32), len(pairs)


def randomised_clusters(name: str, cluster: Integers, person: Integers, group: Integers) -> RandomisedClusters:
    """The clusters of a log, from the cluster, the user and the group of each of its visits."""
    one_group = np.full(int(person.max()) + 1, -1)
    one_group[person] = group
    switched = len(np.unique(person[one_group[person] != group]))
    return RandomisedClusters(name, cluster, int(np.count_nonzero(one_group >= 0)), switched)
