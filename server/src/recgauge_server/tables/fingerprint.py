"""A checksum of the columns of a table that were read.

It is a sum over rows, so row order does not change it, and the parts of a table add up to the whole. Ids and
numbers count by value, so a file and a dataframe with the same content agree. It shows an accident, not a forgery.
"""

import contextlib
import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recgauge_plugin import Integers
from recgauge_server.arrays import kernels, parallel
from recgauge_server.arrays.grouping import Groups
from recgauge_server.errors import CallError
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.ids import Ids, code_ids, hashes_of_numbers, plain_numbers
from recgauge_server.tables.kinds import Kind
from recgauge_server.tables.roles import LIST_BY, plain
from recgauge_server.tables.table import Table

_ROWS_AT_ONCE = 2**17


def fingerprint(table: Table, coded: CodedTables | None = None) -> int:
    """The table's 64-bit checksum: the sum of a hash of each row, over the columns that have been read.

    `coded` saves coding the ids again.
    """
    if not len(table):
        return 0
    positions = table.reading.positions | table.reading.probed
    # A column that was only assigned matters too: a row with no user is given one after its list.
    read = (table.key.kind, frozenset(table.finder.assigned.items()), tuple(table.read_as.items()), positions)
    return table.raw.kept.get(table.raw.data, ("fingerprint", read), lambda: _sum_of_hashes(table, coded))


def _sum_of_hashes(table: Table, coded: CodedTables | None) -> int:
    if coded is None and (table.key.kind.traits.is_ranked or LIST_BY in table.read_as):
        coded = CodedTables({table.key: table})
    items, users = parallel.each(lambda role: _hashed_ids(table, role, coded), ("item", "user"), len(table))
    roles = {header: role for role, header in table.read_as.items()}
    named = {roles.get(column.name, plain(column.name)): column for column in table.columns_read}
    columns = {name: _values(column) for name, column in named.items() if name not in ("user", "item", LIST_BY)}
    if (
        coded
        and table.key.kind in (Kind.RECOMMENDATIONS, Kind.PERTURBED_RECOMMENDATIONS)
        and "user" in named
        and named.keys().isdisjoint(("rank", "score"))
    ):
        groups, order = coded.grouped(table)  # With no rank or score, the order of a user's rows is their ranking.
        ranks = groups.places() + 1
        columns["rank"] = ranks if order is None else ranks[np.argsort(order)]
    readers: dict[str, Callable[[slice], NDArray[Any]]] = {name: each.__getitem__ for name, each in columns.items()}
    if coded and LIST_BY in table.read_as:
        readers[LIST_BY] = functools.partial(coded.list_hashes, table)
        _ = coded.lists.name_hashes  # Made here, or each thread would make its own.
    weights = _weights(tuple(readers))

    def total(share: slice) -> int:
        """The sum of the hashes of one thread's rows."""
        result, numbers = 0, np.empty((len(readers), min(len(table), _ROWS_AT_ONCE)))
        for start in range(share.start, share.stop, _ROWS_AT_ONCE):
            rows = slice(start, min(start + _ROWS_AT_ONCE, share.stop))
            for read, doubles in zip(readers.values(), numbers, strict=True):
                np.add(read(rows), 0.0, out=doubles[: rows.stop - start], dtype=np.float64)  # Turns -0.0 into 0.0.
            bits = numbers.view(np.int64)
            result += int(kernels.total_of_hashes(*users(rows), *items(rows), bits, weights))
        return result

    return sum(parallel.each(total, parallel.shares(len(table)), len(table))) % 2**64


def _hashed_ids(table: Table, role: str, coded: CodedTables | None) -> Callable[[slice], tuple[Integers, Integers]]:
    """A function that gives, for a range of rows, the code of each row's user or item and the hash of each code."""
    if role not in table.read_as:
        # Such a table is hashed as if every row had one id whose hash is 0.
        return lambda rows: (np.zeros(rows.stop - rows.start, np.int32), np.zeros(1, np.int64))
    column = table[role]
    if coded and role in table.key.kind.traits.id_roles:
        ids, runs = coded.users if role == "user" else coded.items, coded.run_codes(table, role)
    elif (numbers := plain_numbers(column)) is not None and len(numbers) == len(table):
        places = np.arange(min(len(table), _ROWS_AT_ONCE), dtype=np.int32)
        return lambda rows: (places[: rows.stop - rows.start], hashes_of_numbers(numbers[rows]).view(np.int64))
    else:
        ids, (runs,) = code_ids([column])
    hashes = ids.hashes.view(np.int64)
    return lambda rows: (np.ascontiguousarray(column.per_row(runs, rows)), hashes)


@functools.lru_cache(maxsize=64)
def _weights(names: tuple[str, ...]) -> Integers:
    """An odd multiplier for each column, made from its name, so that swapping two columns changes the sum."""
    return (_hashes(list(names)) | np.uint64(1)).view(np.int64)


def _hashes(texts: list[str]) -> Integers:
    return Ids(pa.array(texts, pa.large_string())).hashes


def _values(column: Column) -> NDArray[Any]:
    """A number to hash for each row: its value, the hash of its text, or a weighted sum of its list."""
    if is_text(column.data.type) and re.match(r"\d{4}-\d\d-\d\d", column.data[0].as_py() or ""):
        # Written dates are no numbers, and nearly all differ, so finding the distinct ones would save nothing.
        texts = pc.utf8_trim_whitespace(column.values) if column.from_text else column.values
        return Ids(texts.fill_null("")).hashes
    with contextlib.suppress(CallError):
        return column.unchecked_numbers
    if pa.types.is_nested(column.values.type):
        if pa.types.is_map(column.values.type) or not hasattr(column.values, "values"):
            return np.zeros(len(column.values))
        lists = Groups.of_sizes(pc.list_value_length(column.values).fill_null(0).to_numpy())
        members = _values(Column("", "", pa.chunked_array([column.values.flatten()]))) if lists.rows else np.empty(0)
        return lists.total(np.nan_to_num(members.astype(np.float64)) * (lists.places() + 1))
    if pa.types.is_timestamp(column.values.type):
        return np.asarray(column.values.cast(pa.int64()).fill_null(0))
    codes, names = column.categories
    return _hashes(names)[codes]
