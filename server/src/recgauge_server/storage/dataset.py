"""A Parquet file or folder on the server's side, as pieces that can be read one at a time, anywhere."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.errors import CallError, Reason, listed, quoted
from recgauge_server.formats.folder import columns_in_path, data_files
from recgauge_server.formats.options import FileOptions
from recgauge_server.formats.row_groups import BATCH_BYTES, RowGroup, read_group, reader_of, row_groups
from recgauge_server.formats.source import Source
from recgauge_server.formats.tidy import NamedRange, named_range, without_index
from recgauge_server.formats.views import without_views
from recgauge_server.limits import Limits
from recgauge_server.storage.roots import Roots, open_plainly
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.sizes import decoded_bytes

_BATCH_ROWS = 2**20
_HEAD_ROWS = 2**14
_FEWEST_HEAD_ROWS = 100


@dataclass(frozen=True)
class ParquetPart:
    source: Source
    name: str
    path: Path
    constants: Mapping[str, str | None]
    stamp: tuple[int, int] | None = None
    """Its size and time of change when the call began."""
    index: NamedRange | None = None
    """Only if the file is the whole dataset."""

    @contextmanager
    def opened(self) -> Iterator[tuple[BinaryIO, pq.ParquetFile, tuple[int, int]]]:
        try:
            with open_plainly(self.path) as file:
                status = os.fstat(file.fileno())
                stamp = status.st_size, status.st_mtime_ns
                if stamp != (self.stamp or stamp):
                    raise OSError("it changed during the call")
                yield file, reader_of(file), stamp
        except (OSError, UnicodeError, pa.ArrowException) as error:
            cause = getattr(error, "strerror", None) or error
            self.source.unreadable(f"{quoted(self.name, 200)} cannot be read as Parquet: {quoted(cause, 200)}.")

    def tidied(self, data: pa.Table, first_row: int) -> pa.Table:
        """With the columns that it would have if it were sent."""
        data = self.completed(self.index.added_to(data, first_row) if self.index else data)
        rest = without_index(RawTable(data), is_part=True).data
        return rest if rest.num_columns else data  # Rows with no column would pass for no rows.

    def completed(self, data: pa.Table) -> pa.Table:
        for name, value in self.constants.items():
            if name not in data.column_names:
                data = data.append_column(name, pa.repeat(pa.scalar(value, pa.string()), data.num_rows))
        return data


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file."""

    file: ParquetPart
    row_groups: Sequence[RowGroup]
    first_row: int

    @property
    def rows(self) -> int:
        return sum(group.rows for group in self.row_groups)

    def batches(self, rows: int = _BATCH_ROWS) -> Iterator[pa.Table]:
        """Small row groups are put together."""
        held, count, size, first_row = [], 0, 0, self.first_row
        with self.file.opened() as (file, reader, _):
            for group in self.row_groups:
                for batch in read_group(file, reader.metadata, group, rows, self.file.source):
                    held.append(batch)
                    count, size = count + len(batch), size + batch.nbytes
                    if 2 * count > rows or 2 * size > BATCH_BYTES:
                        yield self.file.tidied(pa.concat_tables(held), first_row)
                        held, count, size, first_row = [], 0, 0, first_row + count
            if held:
                yield self.file.tidied(pa.concat_tables(held), first_row)


@dataclass(frozen=True)
class Dataset:
    table: str
    pieces: Sequence[Piece]
    head: pa.Table
    """Its first rows."""

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def whole(self, limits: Limits) -> RawTable:
        limits.check("max_table_rows", self.rows, table=self.table)
        batches, size = [], 0
        for batch in (batch for piece in self.pieces for batch in piece.batches(_HEAD_ROWS)):
            batches.append(batch)
            limits.check("max_table_bytes", size := size + decoded_bytes(batch), table=self.table)
        return RawTable(joined(self.table, batches or [self.head]))


def joined(table: str, batches: Sequence[pa.Table]) -> pa.Table:
    try:
        # Promotion refuses a name that comes twice.
        if all(batch.schema == batches[0].schema for batch in batches):
            return pa.concat_tables(batches)
        return pa.concat_tables(map(_decoded, batches), promote_options="permissive")
    except pa.ArrowException as error:
        problem = f"its files differ: {quoted(error, 200)}. Give each column one type."
        raise CallError(Reason.MALFORMED_TABLE, problem, table=table) from None


def _decoded(data: pa.Table) -> pa.Table:
    """One file may have a column as categories, and the next as text."""
    columns = [each.cast(each.type.value_type) if pa.types.is_dictionary(each.type) else each for each in data.columns]
    return pa.Table.from_arrays(columns, data.column_names)


def open_dataset(table: str, location: str, roots: Roots, limits: Limits) -> Dataset:
    """Reads only the footers, and the first rows."""
    source, top = Source(table, FileOptions(name=location), limits), roots.to_read(location, table)
    names = data_files(source, _walk(top, source)) if top.is_dir() else [top.name]
    pieces: list[Piece] = []
    empties: list[pa.Table] = []
    rows, first, columns = 0, None, list[str]()
    for name in names:
        path = roots.to_read(top / name, table) if top.is_dir() else top
        file = ParquetPart(source, name, path, columns_in_path(name))
        with file.opened() as (content, reader, stamp):
            groups = row_groups(content, reader.metadata, source)
            empty = file.completed(without_views(reader.schema_arrow.empty_table()))
            index = None if top.is_dir() else named_range(reader.schema_arrow, reader.metadata.num_rows)
        file = dataclasses.replace(file, stamp=stamp, index=index)
        columns = empty.column_names if first is None else columns
        if sorted(empty.column_names) != sorted(columns):
            source.malformed(
                f"{quoted(name)} has the columns {listed(empty.column_names)}, but {quoted(names[0])} has "
                f"{listed(columns)}. Keep one table in a folder."
            )
        empty = file.tidied(empty, 0)
        first = empty if first is None else first
        if groups and all(empty.schema != known.schema for known in empties):
            empties.append(empty)
        for run in _runs(groups):
            pieces.append(Piece(file, run, rows))
            rows += pieces[-1].rows
        limits.check("max_dataset_rows", rows, table=table)
    head: list[pa.Table] = []
    for piece in pieces:
        head.append(next(piece.batches(_HEAD_ROWS)))
        if sum(map(len, head)) >= _FEWEST_HEAD_ROWS or sum(each.nbytes for each in head) > BATCH_BYTES // 2:
            break
    return Dataset(table, pieces, joined(table, head + empties or [first]))


def _walk(top: Path, source: Source) -> list[str]:
    def fail(error: OSError) -> None:
        source.unreadable(f"a folder cannot be listed: {error.strerror}.")

    paths = []
    for folder, folders, files in os.walk(top, onerror=fail):
        for name in folders:
            if Path(folder, name).is_symlink():  # Passing over it would lose rows in silence.
                source.unreadable(f"{quoted(name)} in it is a link to a folder. Name the real folder.")
        paths += [Path(folder, name).relative_to(top).as_posix() for name in files]
    return paths


def _runs(groups: Sequence[RowGroup]) -> Iterator[list[RowGroup]]:
    """Consecutive row groups, about a batch of rows at a time."""
    run, rows = [], 0
    for group in groups:
        run.append(group)
        rows += group.rows
        if rows >= _BATCH_ROWS or group is groups[-1]:
            yield run
            run, rows = [], 0
