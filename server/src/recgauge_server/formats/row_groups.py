"""Reads row groups of Parquet, and learns how far they expand before it lets them."""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.formats.parquet_footer import Chunk, column_chunks
from recgauge_server.formats.source import Source
from recgauge_server.formats.views import without_views
from recgauge_server.tables.sizes import decoded_bytes

BATCH_BYTES = 2**27


@dataclass(frozen=True)
class RowGroup:
    number: int
    rows: int
    coded: Sequence[int]
    """The columns of text that is stored once and referred to many times."""
    prefix_coded: Sequence[str]
    largest_prefix_coded: int


def reader_of(file: BinaryIO, footer: pq.FileMetaData | None = None, coded: Sequence[int] = ()) -> pq.ParquetFile:
    return pq.ParquetFile(
        file, metadata=footer, read_dictionary=coded, buffer_size=2**22, page_checksum_verification=True
    )


def row_groups(file: BinaryIO, footer: pq.FileMetaData, source: Source) -> list[RowGroup]:
    """Those that have rows. One page may be as large as its group, so each group has the limit of a table."""
    source.check_columns(width := footer.num_columns)
    columns = [footer.schema.column(at) for at in range(width)]
    text = {at for at, column in enumerate(columns) if column.physical_type == "BYTE_ARRAY"}
    file.seek(-footer.serialized_size - 8, os.SEEK_END)
    chunks = iter(column_chunks(pa.py_buffer(file.read())))
    groups = []
    for number in range(footer.num_row_groups):
        own: list[Chunk] = list(itertools.islice(chunks, width))
        if [chunk.column for chunk in own] != list(range(width)):
            raise OSError("its footer lacks a column")
        rows = abs(footer.row_group(number).num_rows)
        source.check_bytes(sum(max(each.size, each.values * max(columns[each.column].length, 8)) for each in own))
        texts = [chunk for chunk in own if chunk.column in text]
        prefixed = [chunk for chunk in texts if chunk.prefix_coded]
        coded = [chunk.column for chunk in texts if chunk.has_dictionary and not chunk.prefix_coded]
        paths, largest = [columns[each.column].path for each in prefixed], max([0, *(each.size for each in prefixed)])
        groups.append(RowGroup(number, rows, coded, paths, largest))
    if sum(group.rows for group in groups) != footer.num_rows:
        raise OSError("its footer gives two counts of rows")
    return [group for group in groups if group.rows]


def read_group(
    file: BinaryIO, footer: pq.FileMetaData, group: RowGroup, rows: int, source: Source
) -> Iterator[pa.Table]:
    """In batches of at most so many rows, and of about `BATCH_BYTES` at most."""
    plain = reader_of(file, footer)
    schema = without_views(plain.schema_arrow.empty_table()).schema
    if group.prefix_coded:
        # Text stored as "the last value, and then these bytes" has no stated size, but no value outgrows its chunk.
        step, size = min(max(BATCH_BYTES // (group.largest_prefix_coded + 1), 64), 2**16), 0
        for batch in plain.iter_batches(step, [group.number], group.prefix_coded, use_threads=False):
            source.check_bytes(size := size + batch.nbytes)
    left, size = group.rows, 0
    for batch in reader_of(file, footer, group.coded).iter_batches(rows, [group.number], use_threads=False):
        batch.validate(full=True)
        data = without_views(pa.table(batch))
        left, own = left - len(data), decoded_bytes(data)
        source.check_bytes(size := size + own)
        step = max(len(data) * BATCH_BYTES // (own + 1), 1)
        for start in range(0, len(data), step):
            # A slice of lists would be cast with all the values that lie outside it.
            part = data if step >= len(data) else data.take(pa.array(range(start, min(start + step, len(data)))))
            yield part if part.schema == schema else part.cast(schema)
    if left:
        raise OSError("its pages do not hold the rows that its footer states")
