"""Reads a Parquet file or a folder of them, whether it was sent or lies on the server's disk.

`read_footers` learns what the files hold without reading a page. `read_whole` then reads the table into memory.
A table too large for that is read in batches, by `storage/dataset.py`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.errors import CallError, Reason, listed, quoted
from recgauge_server.formats.folder import folder_parts
from recgauge_server.formats.row_groups import ByteBudget, RowGroup, RowGroupReader, row_groups
from recgauge_server.formats.source import Source
from recgauge_server.formats.tidy import NamedRange, named_range
from recgauge_server.formats.views import without_views
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.sizes import decoded_bytes
from recgauge_server.tables.taking import decoded_type


@dataclass(frozen=True)
class DataFile:
    """One Parquet file of a table: how to open it, and the columns that it has besides those in its pages."""

    source: Source
    name: str
    open: Callable[[], AbstractContextManager[BinaryIO]]
    path_columns: Mapping[str, str | None]
    """The columns that its path gives, as in country=fr/part-0.parquet."""
    index: NamedRange | None = None
    """The ids that pandas saved as a range. `read_footers` finds them."""

    def with_added_columns(self, data: pa.Table, first_row: int) -> pa.Table:
        """Some of its rows, from `first_row` on, with the columns of its index and of its path."""
        if self.index:
            data = self.index.added_to(data, first_row)
        for name, value in self.path_columns.items():
            if name not in data.column_names:
                codes = pa.array(np.zeros(data.num_rows, np.int32), mask=np.full(data.num_rows, value is None))
                data = data.append_column(name, pa.DictionaryArray.from_arrays(codes, pa.array([value or ""])))
        return data


@dataclass(frozen=True)
class Footer:
    """What a file's footer says that it holds."""

    file: DataFile
    row_groups: Sequence[RowGroup]
    empty: pa.Table
    """Its columns, with no rows."""


def read_parquet(source: Source, content: pa.Buffer) -> RawTable:
    """The table in a file that was sent. A folder is sent as a zip."""
    is_folder = content[:2].to_pybytes() == b"PK"
    if is_folder:
        parts = folder_parts(source, content)
        files = [DataFile(source, part.name, partial(pa.BufferReader, part.content), part.partition) for part in parts]
    else:
        files = [DataFile(source, "", partial(pa.BufferReader, content), {})]
    return RawTable(read_whole(source, list(read_footers(files, is_folder=is_folder))))


def read_footers(files: Iterable[DataFile], *, is_folder: bool) -> Iterator[Footer]:
    """The footer of each of a table's files. All those that have rows must have the same columns."""
    first = None
    for file in files:
        footer = _read_footer(file, is_folder)
        if not footer.row_groups:
            yield footer
            continue
        first = first or footer
        columns, expected = footer.empty.column_names, first.empty.column_names
        if sorted(columns) != sorted(expected):
            file.source.malformed(
                f"{quoted(file.name)} has the columns {listed(columns)}, but {quoted(first.file.name)} has "
                f"{listed(expected)}. Keep one table in a folder."
            )
        yield footer


def _read_footer(file: DataFile, is_folder: bool) -> Footer:
    with file.open() as content:
        reader = pq.ParquetFile(content)
        groups = row_groups(content, reader.metadata, file.source)
        # In a folder, the rows need not be in the order that pandas numbered them in.
        if not is_folder:
            file = replace(file, index=named_range(reader.schema_arrow, reader.metadata.num_rows))
        return Footer(file, groups, file.with_added_columns(without_views(reader.schema_arrow.empty_table()), 0))


def read_whole(source: Source, footers: Sequence[Footer]) -> pa.Table:
    """All the rows of these files as one table, within the limits of one table. Dictionary-coded text stays coded."""
    groups = [group for footer in footers for group in footer.row_groups]
    source.check_rows(sum(group.rows for group in groups))
    source.check_bytes(sum(group.least_bytes for group in groups))
    # A column that is coded anywhere is read as codes everywhere, so that the row groups have one schema.
    as_codes = frozenset(path for group in groups for path in group.dictionary_coded)
    budget = ByteBudget(source)
    tables = [_read_file(footer, as_codes, budget) for footer in footers if footer.row_groups]
    return joined(source.table, tables or [footers[0].empty])


def _read_file(footer: Footer, as_codes: frozenset[str], budget: ByteBudget) -> pa.Table:
    file = footer.file
    with file.open() as content:
        reader = RowGroupReader(content, file.source)
        # Arrow cannot read lists of dictionary-coded text across row groups, so each group is read by itself.
        stored = joined(file.source.table, [reader.whole(group, as_codes, budget) for group in footer.row_groups])
    data = file.with_added_columns(stored, 0)
    budget.spend(decoded_bytes(data.select([name for name in file.path_columns if name not in stored.column_names])))
    return data


def joined(table: TableKey, batches: Sequence[pa.Table]) -> pa.Table:
    """The batches end to end. Where a column's type differs between them, it takes one that holds them all."""
    try:
        # Promotion refuses a name that comes twice, so it is used only where it is needed.
        if all(batch.schema == batches[0].schema for batch in batches):
            return pa.concat_tables(batches)
        return pa.concat_tables(map(_decoded, batches), promote_options="permissive")
    except MemoryError:
        raise  # Arrow's is an ArrowException too, but says nothing about the files.
    except pa.ArrowException as error:
        problem = f"its files differ: {quoted(error, 200)}. Give each column one type."
        raise CallError(Reason.MALFORMED_TABLE, problem, table=table) from None


def _decoded(data: pa.Table) -> pa.Table:
    """The table without dictionaries: one file may have a column as categories, and the next as text."""
    return pa.Table.from_arrays([column.cast(decoded_type(column.type)) for column in data.columns], data.column_names)
