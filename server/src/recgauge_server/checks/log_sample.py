"""A sample of a log's users with their rows, so that a check costs little however large the log is."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.arrays.hashing import scramble
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.tables.column import Column, end_to_end, is_text

MOST_USERS = 20_000
_MOST_ROWS = 100_000
_MOST_ROWS_OF_A_USER = 1_000


@dataclass(frozen=True)
class LogRows:
    """Some users of a log, none of whom is in several groups, with their rows."""

    log: ExperimentLog
    users: Integers
    group: Integers
    """Each user's group, as its place in the log's `names`."""
    by_user: Groups
    rows: Integers
    """The rows, user by user, as their numbers in the log's tables end to end."""

    def column(self, name: str) -> Column | None:
        """These rows of a column, which does not count as read. None if a table lacks it, or it holds lists."""
        ends = np.cumsum([len(table) for table in self.log.tables])
        table_of_row = np.searchsorted(ends, self.rows, "right")
        pieces = []
        for place, table in enumerate(self.log.tables):
            positions = table.finder.named(name)
            if len(positions) != 1:
                return None
            column = table.peek(positions[0])
            pieces.append(_cells(column, self.rows[table_of_row == place] - (ends[place] - len(table))))
        if any(pa.types.is_nested(piece.type) for piece in pieces):
            return None
        values = pieces[0]
        if len(pieces) > 1:
            try:
                values = end_to_end(pieces).take(np.argsort(np.argsort(table_of_row, kind="stable")))
            except pa.ArrowException:
                return None
        return dataclasses.replace(column, data=pa.chunked_array([values]), row_numbers=None)

    def categories(self, name: str) -> tuple[Integers, list[str]] | None:
        """Each row's code in a column, and the distinct values as text. None if they cannot be had."""
        column = self.column(name)
        try:
            return column.categories if column else None
        except CallError:
            return None

    @cached_property
    def contents(self) -> Integers:
        """A hash of each row, over all its columns but the user and the group."""
        table = self.log.tables[0]
        hashes: Integers = np.zeros(len(self.rows), np.uint64)
        for header in table.headers:
            column = None if header in table.read_as.values() else self.column(header)
            if column is not None and (codes := _codes(column.values)) is not None:
                hashes = scramble(hashes + codes.astype(np.uint64))
        return hashes


def sample_of(log: ExperimentLog) -> LogRows:
    """A fixed pseudo-random sample of the users. A small log is taken whole."""
    count = len(log.by_user)
    if count <= MOST_USERS:
        users = np.argsort(scramble(np.arange(count)))
    else:
        draws = (scramble(np.arange(MOST_USERS)) % np.uint64(count)).astype(np.int64)
        users = draws[np.sort(np.unique(draws, return_index=True)[1])]
    sizes = np.minimum(log.by_user.offsets[users + 1] - log.by_user.offsets[users], _MOST_ROWS_OF_A_USER)
    return rows_of(log, np.sort(users[np.cumsum(sizes) <= _MOST_ROWS]), _MOST_ROWS_OF_A_USER)


def rows_of(log: ExperimentLog, users: Integers, most_rows: int) -> LogRows:
    """The first `most_rows` rows of each of these users, except those who are in several groups."""
    group = np.full(len(users), -1)
    for code, name in enumerate(log.names):
        if len(members := log.members[name]):
            group[members.take(np.searchsorted(members, users.astype(members.dtype)), mode="clip") == users] = code
    users, group = users[group >= 0], group[group >= 0]
    starts = log.by_user.offsets[users]
    by_user = Groups.of_sizes(np.minimum(log.by_user.offsets[users + 1] - starts, most_rows))
    places = by_user.spread(starts) + by_user.places()
    return LogRows(log, users, group, by_user, places if log.order is None else log.order[places])


def _cells(column: Column, rows: Integers) -> pa.Array:
    """The plain values of these rows, without decoding the others."""
    values, lengths = column.runs
    if pa.types.is_string_view(values.type):
        values = values.cast(pa.large_string())
    elif pa.types.is_binary_view(values.type):
        values = values.cast(pa.large_binary())
    if lengths is not None:
        rows = np.searchsorted(np.cumsum(lengths), rows, "right")
    values = values.take(rows)
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    return values.cast(pa.large_string()) if is_text(values.type) else values


def _codes(values: pa.Array) -> Integers | None:
    """A code for each value, the same for equal values. None for a type that Arrow cannot compare."""
    try:
        codes: Integers = pc.dictionary_encode(values, null_encoding="encode").indices.fill_null(0).to_numpy()
    except pa.ArrowException:
        return None
    return codes
