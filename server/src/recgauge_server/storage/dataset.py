"""A Parquet file or folder on the server's disk, as pieces that any worker can read one at a time."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from recgauge_server.errors import quoted
from recgauge_server.formats.folder import columns_in_path, data_files
from recgauge_server.formats.options import FileOptions
from recgauge_server.formats.parquet import DataFile, Footer, joined, read_footers, read_whole
from recgauge_server.formats.row_groups import BATCH_BYTES, RowGroup, RowGroupReader
from recgauge_server.formats.source import Source
from recgauge_server.formats.tidy import without_index
from recgauge_server.limits import Limits
from recgauge_server.storage.roots import Roots, open_plainly
from recgauge_server.tables.batched import Stream
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.paths import with_fields
from recgauge_server.tables.raw import RawTable

_BATCH_ROWS = 2**20
_HEAD_ROWS = 2**14
_FEWEST_HEAD_ROWS = 100


@dataclass(frozen=True)
class Piece:
    """Consecutive row groups of one file, which one task reads."""

    file: DataFile
    row_groups: Sequence[RowGroup]
    first_row: int
    """The number of its first row in the whole dataset."""
    fields: Collection[str] = ()
    """The names that the caller gave to roles. Each that is the path of a field is read as a column."""

    @property
    def rows(self) -> int:
        return sum(group.rows for group in self.row_groups)

    def batches(self, rows: int = _BATCH_ROWS) -> Iterator[pa.Table]:
        """Its rows in batches of about this many. Small row groups are put together."""
        first_row = self.first_row
        with self.file.open() as content:
            reader = RowGroupReader(content, self.file.source)
            small_batches = (batch for group in self.row_groups for batch in reader.batches(group, rows))
            for batch in _combined(small_batches, rows):
                data = _without_row_numbers(self.file.with_added_columns(batch, first_row))
                yield with_fields(RawTable(data), self.fields).data
                first_row += batch.num_rows


@dataclass(frozen=True)
class Dataset:
    """A table on the server's disk, of which only the footers and the first rows have been read."""

    source: Source
    footers: Sequence[Footer]
    pieces: Sequence[Piece]
    head: pa.Table
    """Its first rows, in types that hold the values of every file."""

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def with_fields(self, names: Collection[str]) -> "Dataset":
        """The dataset whose head and pieces have a further column for each of these names that is a field's path."""
        pieces = [replace(piece, fields=tuple(names)) for piece in self.pieces]
        return replace(self, pieces=pieces, head=with_fields(RawTable(self.head), names).data)

    def stream(self, most_rows: int) -> Stream:
        """Its rows in order, in batches of about `most_rows` or fewer, in the types of its head."""

        def batches() -> Iterator[pa.Table]:
            for piece in self.pieces:
                for batch in piece.batches(min(most_rows, _BATCH_ROWS)):
                    is_alike = batch.schema == self.head.schema
                    yield batch if is_alike else joined(self.source.table, [self.head.schema.empty_table(), batch])

        return Stream(RawTable(self.head), self.rows, batches)

    def whole(self) -> RawTable:
        """All its rows in memory, within the limits of a table that is sent."""
        return RawTable(_without_row_numbers(read_whole(self.source, self.footers)))


def open_dataset(table: TableKey, location: str, roots: Roots, limits: Limits) -> Dataset:
    """The dataset at a location, which must lie under one of the roots."""
    source = Source(table, FileOptions(name=location), limits)
    top = roots.to_read(location, str(table))
    is_folder = top.is_dir()
    if is_folder:
        names = data_files(source, _paths_under(top, source), partial(_size, source, roots, top))
        files = [_data_file(source, name, roots.to_read(top / name, str(table))) for name in names]
    else:
        files = [_data_file(source, top.name, top)]
    footers, pieces, rows = [], [], 0
    for footer in read_footers(files, is_folder=is_folder):
        footers.append(footer)
        for run in _runs(footer.row_groups):
            pieces.append(Piece(footer.file, run, first_row=rows))
            rows += pieces[-1].rows
        limits.check("max_dataset_rows", rows, table=table)
    return Dataset(source, footers, pieces, _head(source, footers, pieces))


def _paths_under(top: Path, source: Source) -> list[str]:
    """The path of every file in a folder and in its subfolders, relative to that folder."""

    def fail(error: OSError) -> None:
        source.unreadable(f"a folder cannot be listed: {error.strerror}.")

    paths = []
    for folder, folders, files in os.walk(top, onerror=fail):
        for name in folders:
            if Path(folder, name).is_symlink():  # Passing over it would lose rows in silence.
                source.unreadable(f"{quoted(name)} in it is a link to a folder. Name the real folder.")
        paths += [Path(folder, name).relative_to(top).as_posix() for name in files]
    return paths


def _size(source: Source, roots: Roots, top: Path, name: str) -> int:
    with _opened(source, name, roots.to_read(top / name, str(source.table)), expected_stamp=None) as content:
        return os.fstat(content.fileno()).st_size


def _data_file(source: Source, name: str, path: Path) -> DataFile:
    """A file on disk, which is refused whenever it is opened again if it has changed since this moment."""
    with _opened(source, name, path, expected_stamp=None) as content:
        stamp = _stamp(content)
    return DataFile(source, name, partial(_opened, source, name, path, stamp), columns_in_path(name))


@contextmanager
def _opened(source: Source, name: str, path: Path, expected_stamp: tuple[int, int] | None) -> Iterator[BinaryIO]:
    """The open file. Any failure to read it, inside the `with` block too, refuses the call and names the file."""
    try:
        with open_plainly(path) as content:
            if expected_stamp and _stamp(content) != expected_stamp:
                raise OSError("it changed during the call")
            yield content
    except (OSError, UnicodeError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        source.unreadable(f"{quoted(name, 200)} cannot be read as Parquet: {quoted(cause, 200)}.")


def _stamp(content: BinaryIO) -> tuple[int, int]:
    """A file's size, and the time of its last change."""
    status = os.fstat(content.fileno())
    return status.st_size, status.st_mtime_ns


def _runs(groups: Sequence[RowGroup]) -> Iterator[list[RowGroup]]:
    """Runs of consecutive row groups, each with about a batch of rows."""
    run, rows = [], 0
    for group in groups:
        run.append(group)
        rows += group.rows
        if rows >= _BATCH_ROWS or group is groups[-1]:
            yield run
            run, rows = [], 0


def _combined(batches: Iterator[pa.Table], rows: int) -> Iterator[pa.Table]:
    """The batches, joined until each result has more than half of `rows` or half of `BATCH_BYTES`."""
    held, held_rows, held_bytes = [], 0, 0
    for batch in batches:
        held.append(batch)
        held_rows += batch.num_rows
        held_bytes += batch.nbytes
        if 2 * held_rows > rows or 2 * held_bytes > BATCH_BYTES:
            yield pa.concat_tables(held)
            held, held_rows, held_bytes = [], 0, 0
    if held:
        yield pa.concat_tables(held)


def _head(source: Source, footers: Sequence[Footer], pieces: Sequence[Piece]) -> pa.Table:
    """The first rows, joined with an empty table of each schema so that their types suit every file."""
    batches = []
    for piece in pieces:
        batches.append(next(piece.batches(_HEAD_ROWS)))
        if sum(map(len, batches)) >= _FEWEST_HEAD_ROWS or sum(batch.nbytes for batch in batches) > BATCH_BYTES // 2:
            break
    empties: list[pa.Table] = []
    for footer in [footer for footer in footers if footer.row_groups] or footers[:1]:
        empty = _without_row_numbers(footer.empty)
        if all(empty.schema != known.schema for known in empties):
            empties.append(empty)
    return joined(source.table, batches + empties)


def _without_row_numbers(data: pa.Table) -> pa.Table:
    """The rows without a saved index, unless it is their only column: rows with no column would pass for no rows."""
    rest = without_index(RawTable(data), is_part=True).data
    return rest if rest.num_columns else data
