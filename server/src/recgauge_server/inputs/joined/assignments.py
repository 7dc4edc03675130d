"""Reduces an experiment's assignments to one row for each user: the first."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.joining_kernels import earliest_rows
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.formats.parquet import joined
from recgauge_server.inputs.groups import read_groups
from recgauge_server.inputs.joined.timing import Timing
from recgauge_server.limits import Limits
from recgauge_server.tables.batched import Batched
from recgauge_server.tables.raw import Portion, RawTable
from recgauge_server.tables.table import Table
from recgauge_server.tables.taking import take_rows
from recgauge_server.tables.user_index import UserIndex


@dataclass(frozen=True)
class Assigned:
    """Everyone who was ever assigned. The arrays have an entry for each code of `index`."""

    table: Table
    index: UserIndex
    names: Sequence[str]
    row: Integers
    """The row of `table` with the user's first assignment."""
    group: Integers
    """The group of that row, as its place in `names`."""
    time: NDArray[Any] | None
    is_mixed: Flags
    """Whether the user was assigned to another group too, by `until`."""
    mixed_groups: tuple[Integers, Integers]
    """Each pair of such a user and a group that they were in."""


def read_assignments(assignments: Batched, timing: Timing | None, limits: Limits) -> Assigned:
    """Each user's first assignment."""
    table = assignments.head if assignments.stream is None else _gathered(assignments, timing, limits)
    index, user = UserIndex.of(table["user"])
    group, names = read_groups(table["group"], limits)
    time = timing.times(table) if timing else None
    if index.count == len(table):
        nobody = np.empty(0, np.int64)
        return Assigned(table, index, names, user, group, time, np.zeros(len(table), bool), (nobody, nobody))
    row = _earliest(user, time, index.count)
    is_known = time <= timing.until if timing and time is not None else np.ones(len(table), bool)
    is_mixed = np.zeros(index.count, bool)
    is_mixed[user[(group != group[row][user]) & is_known]] = True
    strays = is_mixed[user] & is_known
    visits = np.divmod(np.unique(user[strays].astype(np.int64) * len(names) + group[strays]), len(names))
    return Assigned(table, index, names, row, group[row], None if time is None else time[row], is_mixed, visits)


def finished_users(assigned: Assigned, timing: Timing | None) -> Flags:
    """Whether each user's window is over. The call is refused if nobody's is."""
    if timing is None or assigned.time is None:
        return np.ones(assigned.index.count, bool)
    is_finished = timing.is_finished(assigned.time)
    if not is_finished.any():
        first, until = timing.text(assigned.time.min().item()), timing.text(timing.until)
        cure = "Shorten window, or wait for more data" if timing.window else "Move until"
        refuse(f"No user's window is over at {until}, since the first was assigned at {first}. {cure}.")
    return is_finished


def with_rows(table: Table, rows: Integers) -> RawTable:
    """These rows of a table, which keep their numbers in messages."""
    portion = table.raw.portion
    kept = Portion(portion.rows[rows], portion.total) if portion else Portion(rows, len(table))
    return dataclasses.replace(table.raw, data=take_rows(table.raw.data, rows), portion=kept)


def _earliest(codes: Integers, time: NDArray[Any] | None, count: int) -> Integers:
    return earliest_rows(codes, np.zeros(len(codes), np.int64) if time is None else time, count)


def _gathered(assignments: Batched, timing: Timing | None, limits: Limits) -> Table:
    """The first assignment of each user to each group. Repeats are dropped whenever the rows in hand have doubled."""
    held: list[RawTable] = []
    for batch in assignments:
        held.append(_firsts(batch, timing, limits))
        if sum(each.data.num_rows for each in held) > 2 * held[0].data.num_rows:
            held = [_firsts(_end_to_end(assignments, held), timing, limits)]
            if held[0].data.nbytes > limits.max_table_bytes:
                problem = "one row for each user is past the server's --max-table-bytes. Drop the columns not needed."
                raise CallError(Reason.LIMIT_EXCEEDED, problem, table=batch.name)
    return _end_to_end(assignments, held)


def _firsts(table: Table, timing: Timing | None, limits: Limits) -> RawTable:
    group, names = read_groups(table["group"], limits)
    _, user = UserIndex.of(table["user"])
    pairs, codes = np.unique(user.astype(np.int64) * len(names) + group, return_inverse=True)
    rows = _earliest(codes.astype(np.int32), timing.times(table) if timing else None, len(pairs))
    return with_rows(table, np.sort(rows))


def _end_to_end(assignments: Batched, pieces: Sequence[RawTable]) -> Table:
    rows = np.concatenate([piece.portion.rows for piece in pieces if piece.portion])
    data: pa.Table = joined(assignments.head.key, [piece.data for piece in pieces])
    return assignments.like_head(RawTable(data, portion=Portion(rows, len(assignments))))
