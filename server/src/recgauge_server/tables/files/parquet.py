"""A Parquet file, or a folder of them. Sizes are checked from the footers before any page is read."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.errors import listed, quoted
from recgauge_server.tables.files.folder import Part, folder_parts
from recgauge_server.tables.files.sizes import decoded_bytes
from recgauge_server.tables.files.source import Source
from recgauge_server.tables.files.views import without_views
from recgauge_server.tables.raw import RawTable

_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "BYTE_ARRAY": 4}


def read_parquet(source: Source, content: pa.Buffer) -> RawTable:
    parts = folder_parts(source, content) if content[:2].to_pybytes() == b"PK" else [Part("", content, {})]
    files = [pq.ParquetFile(part.content) for part in parts]
    source.check_columns(max(file.metadata.num_columns for file in files))
    source.check_rows(sum(_rows(file.metadata) for file in files))
    source.check_bytes(sum(_least_bytes(file) for file in files))
    _check_prefix_coded(source, files)
    # Text that is stored once and referred to many times is kept that way, so that it can be measured first.
    coded = {chunk.path_in_schema for file in files for chunk in _text_chunks(file, "_DICTIONARY")}
    tables = [_read_part(part, file, coded) for part, file in zip(parts, files, strict=True)]
    data = _joined(source, parts, tables)
    data.validate(full=True)
    source.check_bytes(decoded_bytes(data))
    return RawTable(without_views(data))


def _groups(footer: pq.FileMetaData) -> Iterator[pq.RowGroupMetaData]:
    return map(footer.row_group, range(footer.num_row_groups))


def _rows(footer: pq.FileMetaData) -> int:
    return sum(abs(group.num_rows) for group in _groups(footer))


def _least_bytes(file: pq.ParquetFile) -> int:
    columns = [file.schema.column(at) for at in range(file.metadata.num_columns)]
    widths = [max(column.length, _WIDTHS.get(column.physical_type, 8)) for column in columns]
    return sum(
        max(chunk.total_uncompressed_size, chunk.num_values * width, 0)
        for group in _groups(file.metadata)
        for chunk, width in zip(map(group.column, range(group.num_columns)), widths, strict=False)
    )


def _text_chunks(file: pq.ParquetFile, encoding: str) -> list[pq.ColumnChunkMetaData]:
    chunks = (group.column(at) for group in _groups(file.metadata) for at in range(group.num_columns))
    return [c for c in chunks if c.physical_type == "BYTE_ARRAY" and any(e.endswith(encoding) for e in c.encodings)]


def _check_prefix_coded(source: Source, files: Sequence[pq.ParquetFile]) -> None:
    """Text stored as "the last value, and then these bytes" has no stated size: read it in batches to learn it."""
    size = 0
    for file in files:
        if chunks := _text_chunks(file, "DELTA_BYTE_ARRAY"):
            longest_value = max(1, *(chunk.total_uncompressed_size for chunk in chunks))
            rows = min(max(source.limits.max_table_bytes // longest_value // 8, 64), 2**16)
            for batch in file.iter_batches(rows, columns=sorted({chunk.path_in_schema for chunk in chunks})):
                size += batch.nbytes
                source.check_bytes(size)


def _read_part(part: Part, file: pq.ParquetFile, coded: set[str]) -> pa.Table:
    footer = file.metadata
    paths = {file.schema.column(at).path for at in range(footer.num_columns)}
    prefix_coded = {chunk.path_in_schema for chunk in _text_chunks(file, "DELTA_BYTE_ARRAY")}
    reader = pq.ParquetFile(
        part.content,
        metadata=footer,
        read_dictionary=sorted((coded & paths) - prefix_coded),
        page_checksum_verification=True,
    )
    # Arrow cannot read lists of dictionary-coded text across row groups.
    groups = [reader.read_row_group(at) for at in range(footer.num_row_groups)]
    data = pa.concat_tables(groups) if groups else reader.read()
    for name, value in part.partition.items():
        if name not in data.column_names:
            codes = pa.array(np.zeros(data.num_rows, np.int32), mask=np.full(data.num_rows, value is None))
            data = data.append_column(name, pa.DictionaryArray.from_arrays(codes, pa.array([value or ""])))
    return data


def _joined(source: Source, parts: Sequence[Part], tables: Sequence[pa.Table]) -> pa.Table:
    if len(tables) == 1:
        return tables[0]
    for part, table in zip(parts, tables, strict=True):
        if sorted(table.column_names) != sorted(tables[0].column_names):
            source.malformed(
                f"{quoted(part.name)} has the columns {listed(table.column_names)}, but {quoted(parts[0].name)} has "
                f"{listed(tables[0].column_names)}. Keep one table in a folder."
            )
    try:
        return pa.concat_tables([t for t in tables if t.num_rows] or tables[:1], promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        source.malformed(f"its files differ: {quoted(error, 200)}. Give each column one type.")
