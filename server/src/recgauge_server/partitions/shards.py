"""Cuts tables by user into blobs, and puts one partition's blobs together again."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.grouping import group_by
from recgauge_server.partitions.dataset import Dataset, Piece, joined
from recgauge_server.tables import roles
from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import code_ids
from recgauge_server.tables.raw import Portion, RawTable
from recgauge_server.tables.table import Table

Cut = Callable[[], Iterator[tuple[int, bytes]]]
"""Reads some rows, and yields each partition's share of them."""

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


@dataclass(frozen=True)
class Layout:
    """What is needed to make tables of a partition's blobs."""

    blanks: Mapping[str, RawTable]
    """Each table with no rows."""
    totals: Mapping[str, int]

    def tables(self, blobs: Sequence[bytes]) -> dict[str, RawTable]:
        parts: dict[str, list[pa.Table]] = {name: [] for name in self.blanks}
        for blob in blobs:
            data = pa.ipc.open_stream(blob).read_all()
            parts[data.schema.metadata[b"table"].decode()].append(data.replace_schema_metadata())
        tables = {}
        for name, blank in self.blanks.items():
            own = sorted(parts.pop(name), key=lambda data: data.column(0)[0].as_py())
            rows = np.concatenate([np.empty(0, np.int64), *(data.column(0).to_numpy() for data in own)])
            data = joined(name, [data.remove_column(0) for data in own] or [blank.data]).combine_chunks()
            tables[name] = dataclasses.replace(blank, data=data, portion=Portion(rows, self.totals[name]))
        return tables


def plan_cuts(
    raw: Mapping[str, RawTable],
    datasets: Mapping[str, Dataset],
    assigned: Mapping[str, Mapping[str, str]],
    rows_each: int,
) -> tuple[Layout, list[Cut], int]:
    """And the number of partitions. For a dataset, `raw` holds only its first rows."""
    totals = {name: datasets[name].rows if name in datasets else table.data.num_rows for name, table in raw.items()}
    count = max(-(-sum(totals.values()) // rows_each), 1)
    blanks, cuts = {}, list[Cut]()
    for name, table in raw.items():
        table = _plain(Table(name, table, assigned[name]))
        blanks[name] = dataclasses.replace(table, data=table.data.take(np.empty(0, int)))
        if name in datasets:
            cuts += [
                functools.partial(_cut_piece, piece, table.data.schema, assigned[name], count)
                for piece in datasets[name].pieces
            ]
        elif totals[name]:
            cuts.append(functools.partial(_cut, name, table, assigned[name], 0, count))
    return Layout(blanks, totals), cuts, count


def _plain(table: Table) -> RawTable:
    """Without codings, whose dictionaries every blob would repeat, and with what only a whole column shows settled."""
    columns = [table.at(position).values for position in range(len(table.headers))]
    for role in ("user", "item") if table.raw.from_text else ():
        if table.has(role) and len(table):
            ids, (codes,) = code_ids([table[role]])
            columns[table.headers.index(table[role].name)] = ids.texts.take(table[role].per_row(codes))
    return dataclasses.replace(table.raw, data=pa.Table.from_arrays(columns, table.headers))


def _cut_piece(piece: Piece, schema: pa.Schema, assigned: Mapping[str, str], count: int) -> Iterator[tuple[int, bytes]]:
    name, first_row = piece.file.table, piece.first_row
    for batch in piece.batches():
        plain = _plain(Table(name, RawTable(batch)))
        data = joined(name, [schema.empty_table(), plain.data]) if plain.data.schema != schema else plain.data
        yield from _cut(name, RawTable(data), assigned, first_row, count)
        first_row += batch.num_rows


def _cut(
    name: str, raw: RawTable, assigned: Mapping[str, str], first_row: int, count: int
) -> Iterator[tuple[int, bytes]]:
    rows = np.arange(first_row, first_row + raw.data.num_rows)
    table = Table(name, dataclasses.replace(raw, portion=Portion(rows, 0)), assigned)
    # Without users, each row is a unit of its own, and rows with one number in two tables must meet.
    groups, order = group_by(_partitions(table["user"], count) if table.has("user") else rows % count, count)
    data = pa.Table.from_arrays([rows, *raw.data.columns], ["", *table.headers], metadata={"table": name})
    data = data if order is None else data.take(order)
    for partition in np.flatnonzero(groups.sizes).tolist():
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, data.schema, options=_COMPRESSED) as writer:
            writer.write_table(data.slice(groups.offsets[partition], groups.sizes[partition]))
        yield partition, sink.getvalue().to_pybytes()


def _partitions(users: Column, count: int) -> Integers:
    """By a hash of the id's text, so that 42, 42.0 and "42" meet."""
    ids, (codes,) = code_ids([users])
    return users.per_row((ids.hashes % np.uint64(count)).astype(np.int32)[codes])


def assign_roles(raw: Mapping[str, RawTable], columns: Mapping[str, str]) -> dict[str, dict[str, str]]:
    return roles.assign(columns, {name: table.data.column_names for name, table in raw.items()})
