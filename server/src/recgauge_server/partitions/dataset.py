"""A Parquet file or folder on the server's side, as pieces that can be read one at a time, anywhere."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.errors import CallError, Reason, listed, quoted
from recgauge_server.limits import Limits
from recgauge_server.partitions.roots import Roots, open_plainly
from recgauge_server.tables.files.folder import columns_in_path, data_files
from recgauge_server.tables.files.options import FileOptions
from recgauge_server.tables.files.source import Source
from recgauge_server.tables.files.views import without_views
from recgauge_server.tables.raw import RawTable

_BATCH_ROWS = 2**20
_HEAD_ROWS = 2**14


@dataclass(frozen=True)
class ParquetPart:
    table: str
    name: str
    path: Path
    constants: Mapping[str, str | None]
    stamp: tuple[int, int] | None = None
    """Its size and time of change when the call began."""

    @contextmanager
    def opened(self) -> Iterator[tuple[pq.ParquetFile, tuple[int, int]]]:
        try:
            with open_plainly(self.path) as file:
                status = os.fstat(file.fileno())
                stamp = status.st_size, status.st_mtime_ns
                if stamp != (self.stamp or stamp):
                    raise OSError("it changed during the call")
                yield pq.ParquetFile(file, buffer_size=2**22, page_checksum_verification=True), stamp
        except (OSError, UnicodeError, pa.ArrowException) as error:
            cause = getattr(error, "strerror", None) or error
            problem = f"{quoted(self.name, 200)} cannot be read as Parquet: {quoted(cause, 200)}."
            raise CallError(Reason.UNREADABLE_FILE, problem, table=self.table) from None

    def completed(self, data: pa.Table) -> pa.Table:
        data.validate(full=True)
        for name, value in self.constants.items():
            if name not in data.column_names:
                data = data.append_column(name, pa.repeat(pa.scalar(value, pa.string()), data.num_rows))
        return without_views(data)


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file."""

    file: ParquetPart
    row_groups: Sequence[int]
    first_row: int
    rows: int

    def batches(self, rows: int = _BATCH_ROWS) -> Iterator[pa.Table]:
        with self.file.opened() as (reader, _):
            left = self.rows
            for batch in reader.iter_batches(rows, self.row_groups, use_threads=False):
                left -= batch.num_rows
                yield self.file.completed(pa.table(batch))
            if left:
                raise OSError("its pages do not hold the rows that its footer states")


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
            limits.check("max_table_bytes", size := size + batch.nbytes, table=self.table)
        return RawTable(joined(self.table, batches or [self.head]))


def joined(table: str, batches: Sequence[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(batches, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        problem = f"its files differ: {quoted(error, 200)}. Give each column one type."
        raise CallError(Reason.MALFORMED_TABLE, problem, table=table) from None


def open_dataset(table: str, location: str, roots: Roots, limits: Limits) -> Dataset:
    """Reads only the footers, and the first rows."""
    source, top = Source(table, FileOptions(name=location), limits), roots.to_read(location, table)
    names = data_files(source, _walk(top, source)) if top.is_dir() else [top.name]
    pieces: list[Piece] = []
    empties: list[pa.Table] = []
    rows = 0
    for name in names:
        file = ParquetPart(
            table, name, roots.to_read(top / name, table) if top.is_dir() else top, columns_in_path(name)
        )
        with file.opened() as (reader, stamp):
            source.check_columns(reader.metadata.num_columns)
            sizes = [abs(reader.metadata.row_group(at).num_rows) for at in range(reader.num_row_groups)]
            empty = file.completed(reader.schema_arrow.empty_table())
        if empties and sorted(empty.column_names) != sorted(empties[0].column_names):
            source.malformed(
                f"{quoted(name)} has the columns {listed(empty.column_names)}, but {quoted(names[0])} has "
                f"{listed(empties[0].column_names)}. Keep one table in a folder."
            )
        if not empties or (any(sizes) and all(empty.schema != known.schema for known in empties)):
            empties.append(empty)
        for groups in _runs(sizes):
            count = sum(sizes[at] for at in groups)
            pieces.append(Piece(ParquetPart(table, name, file.path, file.constants, stamp), groups, rows, count))
            rows += count
        limits.check("max_dataset_rows", rows, table=table)
    first = [next(pieces[0].batches(_HEAD_ROWS))] if pieces else []
    return Dataset(table, pieces, joined(table, first + empties))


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


def _runs(sizes: Sequence[int]) -> Iterator[list[int]]:
    """Consecutive row groups, about a batch of rows at a time."""
    run, rows = [], 0
    for at, size in enumerate(sizes):
        run.append(at)
        rows += size
        if rows >= _BATCH_ROWS or (rows and at == len(sizes) - 1):
            yield run
            run, rows = [], 0
