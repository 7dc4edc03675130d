"""Reads `cluster_by`: the households, stores or other groups of users whose results rise and fall together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.placing import Placing
from recgauge_server.errors import CallError, Reason, suggestion
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.ids import Ids, code_ids, union
from recgauge_server.tables.kinds import TEST, USERS

_NO_CLUSTER = -1


@dataclass(frozen=True)
class Clusters:
    """The cluster of each user."""

    ids: Ids
    of_user: Integers
    """Each user's code among `ids`, or -1 if the table has no row for them."""

    def codes(self) -> Integers:
        """A code for every user's cluster, in which a user who has none stands alone."""
        alone = self.of_user == _NO_CLUSTER
        return np.where(alone, len(self.ids) + np.cumsum(alone) - 1, self.of_user).astype(np.int32)


def read_clusters(name: str, coded: CodedTables) -> Clusters | None:
    """The clusters in this column of `users` or, failing that, of `test` or an output. None if `name` is empty."""
    if not name:
        return None
    candidates = sorted(
        (table for key, table in coded.tables.items() if key == USERS or key.kind.traits.is_by_list),
        key=lambda table: (table.key != USERS, table.key != TEST),
    )
    table = next((table for table in candidates if table.finder.named(name)), None)
    if table is None:
        headers = dict.fromkeys(header for table in candidates for header in table.headers)
        problem = f"cluster_by names it, but no table has it. Add it to users or test.{suggestion(name, headers)}"
        raise CallError(Reason.MISSING_COLUMN, problem, column=name)
    users, column = coded.user_codes(table), table.at(table.finder.only(table.finder.named(name), name))
    ids, (runs,) = code_ids([column])
    codes, of_user = column.per_row(runs), np.full(len(coded.users), _NO_CLUSTER, np.int32)
    of_user[users[::-1]] = codes[::-1]
    cure = "Each user must be in one cluster, so give cluster_by a column that is coarser than the user."
    column.refuse_rows(Reason.CONFLICTING_ROWS, of_user[users] != codes, "{} is a second cluster for this user", cure)
    if TEST in coded.tables:
        test = coded.tables[TEST]
        problem, cure = f"the user {{}} has no row in {table.name}, and so no cluster", "Add one for every test user."
        test["user"].refuse_rows(Reason.MISSING_VALUE, of_user[coded.user_codes(test)] == _NO_CLUSTER, problem, cure)
    return Clusters(ids, of_user)


def merged_clusters(parts: Sequence[Clusters], users: Placing) -> Clusters:
    """The clusters of all the users, from those of several parts of them. A cluster may reach across parts."""
    ids, codes = union([part.ids for part in parts])
    recoded = [np.append(own, _NO_CLUSTER)[part.of_user] for own, part in zip(codes, parts, strict=True)]
    return Clusters(ids, users.total(recoded))
