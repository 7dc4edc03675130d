"""Puts each user's recommendations in order."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.grouping import Groups, pick, sort_keys
from recgauge_server.arrays.hashing import combine
from recgauge_server.tables.coded import CodedTables, Rows
from recgauge_server.tables.table import Table

TIES = ("shuffle", "input", "id_descending", "id_descending_numeric")


def order_role(table: Table, preferred: str) -> str | None:
    """The role that orders a table's lists; None if row order does.

    A `position` is a rank only for want of a score: in a log that was scored anew, it is the old order.
    """
    roles = (preferred, "rank", "score")
    return next(itertools.chain(filter(table.has_surely, roles), filter(table.has, ("score", "rank"))), None)


def in_order(rows: Rows, coded: CodedTables, preferred: str, ties: str) -> tuple[Rows, Flags | None]:
    """The rows from best to worst within each user, and which of them were tied; None if none was."""
    role = order_role(rows.table, preferred) if len(rows) else None
    if role is None:
        return rows, None
    groups = rows.groups
    column, cure = rows.table[role], f"Drop the row or give it a {role}."
    values = rows.own(column.scores(cure) if role == "score" else column.keys(cure))
    no_worse: Callable[[NDArray[Any], NDArray[Any]], Flags] = np.less_equal if role == "rank" else np.greater_equal
    # Rows are in order if only the first row of a list is no worse than the row before it.
    is_no_worse, starts = no_worse(values[1:], values[:-1]), groups.starts[groups.sizes > 0][1:]
    if np.count_nonzero(is_no_worse) == np.count_nonzero(is_no_worse[starts - 1]):
        return rows, None

    keys = sort_keys(values) if role == "rank" else ~sort_keys(values)
    order = groups.order_by(keys)
    keys = pick(keys, order)
    continues_tie = groups.follows(keys[1:] == keys[:-1])
    if not continues_tie.any():
        return rows.take(order, groups), None

    tied = continues_tie.copy()
    tied[:-1] |= continues_tie[1:]
    if ties != "input":
        places = np.flatnonzero(tied)
        each_tie = Groups(np.append(np.flatnonzero(~continues_tie[places]), len(places)))
        keys = tie_keys(ties, coded, each_tie, groups.owners_of(places), rows.item[order[places]])
        order[places] = order[places][each_tie.order_by(keys)]
    return rows.take(order, groups), tied


def tie_keys(ties: str, coded: CodedTables, each_tie: Groups, users: Integers, items: Integers) -> Integers:
    """A sort key for each tied row, under the rule that the option `ties` names."""
    if ties == "shuffle":
        return combine(coded.lists.user_hashes[users], coded.items.hashes[items])
    keys = coded.items.text_ranks[items]
    if ties == "id_descending_numeric":
        numbers = coded.items.number_ranks[items]
        keys = np.where(each_tie.spread(each_tie.total(numbers < 0) == 0), numbers, keys)
    return -keys
