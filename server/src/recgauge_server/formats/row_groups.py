"""Reads the row groups of one Parquet file, and measures how far each would expand before it is decoded.

A small file can expand in three ways, and each has a guard:

- Compression and run lengths. The footer states the sizes, and `row_groups` checks them before any page is read.
- Dictionary-coded text, where a value is stored once and referred to many times. It is read as codes and measured.
- Prefix-coded text, where a value is stored as "the start of the last value, and then these bytes". It has no
  stated size, so it is first read in small batches that are measured and thrown away.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.formats.parquet_footer import Chunk, column_chunks
from recgauge_server.formats.source import Source
from recgauge_server.formats.views import without_views
from recgauge_server.tables.sizes import decoded_bytes

BATCH_BYTES = 2**27
"""About the most that one batch holds, once it is decoded."""

_READ_BUFFER_BYTES = 2**22
_NARROW_TYPE_BYTES = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "BYTE_ARRAY": 4}
# The footer is followed by its own length and by "PAR1".
_TRAILER_BYTES = 8
_WRONG_ROW_COUNT = "its pages do not hold the rows that its footer states"


@dataclass(frozen=True)
class RowGroup:
    """What a footer says about one row group. Columns are named by their paths, such as "items.list.element"."""

    number: int
    rows: int
    least_bytes: int
    """The least memory that reading it takes."""
    dictionary_coded: frozenset[str]
    prefix_coded: frozenset[str]
    largest_prefix_coded: int
    """The bytes of its largest prefix-coded column. No value in those columns can be longer."""


def row_groups(file: BinaryIO, footer: pq.FileMetaData, source: Source) -> list[RowGroup]:
    """The row groups that have rows. One page may be as large as its group, so each group has the limit of a table."""
    width = footer.num_columns
    source.check_columns(width)
    columns = [footer.schema.column(at) for at in range(width)]
    file.seek(-footer.serialized_size - _TRAILER_BYTES, os.SEEK_END)
    chunks = column_chunks(pa.py_buffer(file.read()))
    groups = []
    for number in range(footer.num_row_groups):
        own_chunks = chunks[number * width : (number + 1) * width]
        if [chunk.column for chunk in own_chunks] != list(range(width)):
            raise OSError("its footer lacks a column")
        group = _row_group(number, abs(footer.row_group(number).num_rows), own_chunks, columns)
        source.check_bytes(group.least_bytes)
        groups.append(group)
    if sum(group.rows for group in groups) != footer.num_rows:
        raise OSError("its footer gives two counts of rows")
    return [group for group in groups if group.rows]


def _row_group(number: int, rows: int, chunks: Sequence[Chunk], columns: Sequence[pq.ColumnSchema]) -> RowGroup:
    least_bytes, largest_prefix_coded = 0, 0
    dictionary_coded, prefix_coded = set(), set()
    for chunk, column in zip(chunks, columns, strict=True):
        least_bytes += max(chunk.size, chunk.values * _bytes_per_value(column))
        if _is_text(column) and chunk.prefix_coded:
            prefix_coded.add(column.path)
            largest_prefix_coded = max(largest_prefix_coded, chunk.size)
        elif _is_text(column) and chunk.has_dictionary:
            dictionary_coded.add(column.path)
    return RowGroup(
        number, rows, least_bytes, frozenset(dictionary_coded), frozenset(prefix_coded), largest_prefix_coded
    )


def _is_text(column: pq.ColumnSchema) -> bool:
    return bool(column.physical_type == "BYTE_ARRAY")


def _bytes_per_value(column: pq.ColumnSchema) -> int:
    """The least memory that one value takes while it is read. In a list, its place in the list is read beside it."""
    is_in_list = column.max_repetition_level > 0
    least = 8 if is_in_list else _NARROW_TYPE_BYTES.get(column.physical_type, 8)
    return int(max(column.length, least))


@dataclass
class ByteBudget:
    """A running total of decoded bytes, which refuses the table once it is past `max_table_bytes`."""

    source: Source
    spent: int = 0

    def spend(self, size: int) -> None:
        self.spent += size
        self.source.check_bytes(self.spent)


class RowGroupReader:
    """Reads row groups from an open file, either whole or in batches, behind the same guards."""

    def __init__(self, file: BinaryIO, source: Source) -> None:
        self._file = file
        self._source = source
        self._footer = pq.read_metadata(file)
        columns = map(self._footer.schema.column, range(self._footer.num_columns))
        self._text_columns = frozenset(column.path for column in columns if _is_text(column))
        self._readers: dict[tuple[frozenset[str], int], pq.ParquetFile] = {}

    def whole(self, group: RowGroup, as_codes: frozenset[str], budget: ByteBudget) -> pa.Table:
        """One row group, read on several threads. The text columns in `as_codes` come back dictionary-coded."""
        self._check_prefix_coded(group, budget.spent)
        reader = self._reader((as_codes | group.dictionary_coded) - group.prefix_coded, buffer_bytes=0)
        data = reader.read_row_group(group.number)
        if data.num_rows != group.rows:
            raise OSError(_WRONG_ROW_COUNT)
        data.validate(full=True)
        budget.spend(decoded_bytes(data))
        return self._with_order(without_views(data))

    def _with_order(self, data: pa.Table) -> pa.Table:
        """The table with its ordered categories marked as such, which Arrow forgets when it is asked for codes."""
        for position, (saved, read) in enumerate(zip(self._reader(frozenset()).schema_arrow, data.schema, strict=True)):
            if pa.types.is_dictionary(saved.type) and saved.type.ordered and pa.types.is_dictionary(read.type):
                kind = pa.dictionary(read.type.index_type, read.type.value_type, ordered=True)
                data = data.set_column(position, read.name, data.column(position).cast(kind))
        return data

    def batches(self, group: RowGroup, most_rows: int) -> Iterator[pa.Table]:
        """One row group, read on this thread and decoded, in batches of at most `most_rows` and about `BATCH_BYTES`."""
        self._check_prefix_coded(group, spent=0)
        schema = without_views(self._reader(frozenset()).schema_arrow.empty_table()).schema
        budget, rows_read = ByteBudget(self._source), 0
        for batch in self._reader(group.dictionary_coded).iter_batches(most_rows, [group.number], use_threads=False):
            batch.validate(full=True)
            data = without_views(pa.table(batch))
            size = decoded_bytes(data)
            budget.spend(size)
            rows_read += data.num_rows
            for part in _in_parts(data, rows_each=max(data.num_rows * BATCH_BYTES // (size + 1), 1)):
                yield part if part.schema == schema else part.cast(schema)
        if rows_read != group.rows:
            raise OSError(_WRONG_ROW_COUNT)

    def _check_prefix_coded(self, group: RowGroup, spent: int) -> None:
        """Refuses the table if the group's prefix-coded text would not fit beside the bytes already `spent`."""
        if not group.prefix_coded:
            return
        batch_bytes = min(self._source.limits.max_table_bytes // 8, BATCH_BYTES)
        rows = min(max(batch_bytes // (group.largest_prefix_coded + 1), 64), 2**16)
        trial = ByteBudget(self._source, spent)
        reader = self._reader(frozenset())
        for batch in reader.iter_batches(rows, [group.number], sorted(group.prefix_coded), use_threads=False):
            trial.spend(batch.nbytes)

    def _reader(self, as_codes: frozenset[str], buffer_bytes: int = _READ_BUFFER_BYTES) -> pq.ParquetFile:
        """Arrow's reader, which keeps the text columns in `as_codes` coded. With no buffer, it loads whole columns."""
        if (as_codes, buffer_bytes) not in self._readers:
            self._readers[as_codes, buffer_bytes] = pq.ParquetFile(
                self._file,
                metadata=self._footer,
                read_dictionary=sorted(as_codes & self._text_columns),
                buffer_size=buffer_bytes,
                page_checksum_verification=True,
            )
        return self._readers[as_codes, buffer_bytes]


def _in_parts(data: pa.Table, rows_each: int) -> Iterator[pa.Table]:
    """The table in consecutive parts. They are copies: a slice of lists would be cast with every value outside it."""
    if rows_each >= data.num_rows:
        yield data
        return
    for start in range(0, data.num_rows, rows_each):
        yield data.take(np.arange(start, min(start + rows_each, data.num_rows)))
