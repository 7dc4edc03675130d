"""Cuts tables by user into blobs, and puts one partition's blobs together again."""

import contextlib
import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Integers
from recgauge_server.errors import CallError, Reason
from recgauge_server.formats.parquet import joined
from recgauge_server.limits import Limits
from recgauge_server.partitions.blobs import from_blob, to_blobs
from recgauge_server.storage.dataset import Dataset, Piece
from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import code_ids
from recgauge_server.tables.kinds import USERS, TableKey
from recgauge_server.tables.list_cells import one_row_per_item
from recgauge_server.tables.raw import Portion, RawTable
from recgauge_server.tables.roles import LIST_BY, REPLICATE_BY
from recgauge_server.tables.table import Table

Cut = Callable[[], Iterator[tuple[int, bytes]]]
"""Reads some rows, and yields each partition's share of them."""

_START_ROWS = 100


@dataclass(frozen=True)
class BlobLayout:
    """What is needed to make tables of a partition's blobs."""

    blanks: Mapping[TableKey, RawTable]
    """Each table with no rows."""
    totals: Mapping[TableKey, int]
    starts: Mapping[TableKey, pa.Table]
    """The first rows of each dataset. The other tables had their lists expanded before they were cut."""
    limits: Limits

    def tables(self, blobs: Iterable[bytes]) -> dict[TableKey, RawTable]:
        parts: dict[TableKey, list[pa.Table]] = {key: [] for key in self.blanks}
        sizes, lengths = Counter[TableKey](), Counter[TableKey]()
        by_text = {str(key): key for key in self.blanks}
        for blob in blobs:
            name, data = from_blob(blob)
            key = by_text[name]
            sizes[key] += data.nbytes
            lengths[key] += data.num_rows
            if sizes[key] > self.limits.max_table_bytes or lengths[key] > self.limits.max_table_rows:
                problem = (
                    "one partition of it is past the server's --max-table-bytes or --max-table-rows. "
                    "Drop the columns that are not needed, or the users with most rows, or lower --partition-rows."
                )
                raise CallError(Reason.LIMIT_EXCEEDED, problem, table=key)
            parts[key].append(data)
        tables = {}
        for key, blank in self.blanks.items():
            own = sorted(parts.pop(key), key=lambda data: data.column(0)[0].as_py())
            rows = np.concatenate([np.empty(0, np.int64), *(data.column(0).to_numpy() for data in own)])
            data = joined(key, [data.remove_column(0) for data in own] or [blank.data]).combine_chunks()
            portion = Portion(rows, self.totals[key], start=self.starts.get(key))
            tables[key] = dataclasses.replace(blank, data=data, portion=portion)
        return tables


def plan_cuts(
    raw: Mapping[TableKey, RawTable],
    datasets: Mapping[TableKey, Dataset],
    assigned: Mapping[TableKey, Mapping[str, str]],
    rows_each: int,
    limits: Limits,
    as_spelt: Sequence[str] = (),
) -> tuple[BlobLayout, list[Cut], int]:
    """The layout, the cuts that divide the tables, and the number of partitions.

    For a dataset, `raw` holds only its first rows. The columns `as_spelt` name segments, so their text is kept.
    """
    tables, totals, starts, weight = {}, {}, {}, 0
    for key, table in raw.items():
        if key in datasets:
            tables[key], totals[key] = _plain(Table(key, table)), datasets[key].rows
            starts[key] = tables[key].data.take(np.arange(min(table.data.num_rows, _START_ROWS)))
            # A row that holds a list weighs as much as its items.
            weight += totals[key] * max(_rows_per_row(key, table, assigned[key], limits), 1)
        else:
            tables[key] = _settled(
                Table(key, one_row_per_item(key, table, assigned[key], limits), assigned[key]), as_spelt
            )
            totals[key] = tables[key].data.num_rows
            weight += totals[key]
    count, cuts = max(-(-weight // rows_each), 1), list[Cut]()
    for key, table in tables.items():
        if key in datasets:
            cuts += [
                functools.partial(_cut_piece, key, piece, table.data.schema, assigned[key], count)
                for piece in datasets[key].pieces
            ]
        elif totals[key]:
            cuts.append(functools.partial(_cut, key, table, assigned[key], 0, count))
    blanks = {key: dataclasses.replace(each, data=each.data.take(np.empty(0, int))) for key, each in tables.items()}
    return BlobLayout(blanks, totals, starts, limits), cuts, count


def _rows_per_row(key: TableKey, head: RawTable, assigned: Mapping[str, str], limits: Limits) -> int:
    return round(int(one_row_per_item(key, head, assigned, limits).data.num_rows) / max(int(head.data.num_rows), 1))


def _plain(table: Table) -> RawTable:
    """The table without dictionary codings, since every blob would repeat the dictionaries."""
    columns = [table.at(position).values for position in range(len(table.headers))]
    return dataclasses.replace(table.raw, data=pa.Table.from_arrays(columns, table.headers))


def _settled(table: Table, as_spelt: Sequence[str]) -> RawTable:
    """A text file's table with its ids and numbers read, since only a whole column shows how they were saved."""
    raw = _plain(table)
    if not (raw.from_text and len(table)):
        return raw
    columns = raw.data.columns
    for role in filter(table.has, (*table.key.kind.traits.id_roles, LIST_BY)):
        ids, (codes,) = code_ids([table[role]])
        columns[table.headers.index(table[role].name)] = ids.texts.take(table[role].per_row(codes))
    # The columns of `users` name segments, so they stay as they were spelt.
    numeric = (
        []
        if table.key == USERS
        else table.positions_besides("user", "item", "fold", "timestamp", LIST_BY, REPLICATE_BY, *as_spelt)
    )
    for position in numeric:
        with contextlib.suppress(CallError):  # It is refused later, if it is read.
            columns[position] = pa.array(table.at(position).narrow_numbers)
    return dataclasses.replace(raw, data=pa.Table.from_arrays(columns, table.headers))


def _cut_piece(
    key: TableKey, piece: Piece, schema: pa.Schema, assigned: Mapping[str, str], count: int
) -> Iterator[tuple[int, bytes]]:
    first_row = piece.first_row
    for batch in piece.batches():
        plain = _plain(Table(key, RawTable(batch)))
        data = joined(key, [schema.empty_table(), plain.data]) if plain.data.schema != schema else plain.data
        yield from _cut(key, RawTable(data), assigned, first_row, count)
        first_row += batch.num_rows


def _cut(
    key: TableKey, raw: RawTable, assigned: Mapping[str, str], first_row: int, count: int
) -> Iterator[tuple[int, bytes]]:
    rows = np.arange(first_row, first_row + raw.data.num_rows)
    table = Table(key, dataclasses.replace(raw, portion=Portion(rows, 0)), assigned)
    # Without users, each row is a unit of its own, and rows with one number in two tables must meet.
    partitions = _partitions(table["user"], count) if table.has("user") else rows % count
    return to_blobs(str(key), pa.Table.from_arrays([rows, *raw.data.columns], ["", *table.headers]), partitions, count)


def _partitions(users: Column, count: int) -> Integers:
    """Each row's partition, from a hash of its user. A whole number is hashed by value: 42, 42.0 and "42" meet."""
    if pa.types.is_signed_integer(users.data.type) and not users.data.null_count:
        return _spread(users.values.to_numpy(), count)
    ids, (codes,) = code_ids([users])
    is_whole = np.asarray(pc.match_substring_regex(ids.texts, r"^-?\d{1,19}$"))
    partitions = (ids.hashes % np.uint64(count)).astype(np.int32)
    partitions[is_whole] = _spread(pc.ascii_ltrim(ids.texts.filter(is_whole), "-").cast(pa.uint64()).to_numpy(), count)
    return users.per_row(partitions[codes])


def _spread(numbers: Integers, count: int) -> Integers:
    """Fibonacci hashing of their absolute values into range(count)."""
    state = numbers.copy() if numbers.dtype == np.uint64 else np.abs(numbers, dtype=np.int64).view(np.uint64)
    state *= np.uint64(0x9E3779B97F4A7C15)
    state >>= np.uint64(32)
    state *= np.uint64(count)
    state >>= np.uint64(32)
    return state.astype(np.int32)
