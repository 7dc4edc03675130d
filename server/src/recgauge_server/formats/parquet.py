"""A Parquet file, or a folder of them. Sizes are checked from the footers before any page is read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.errors import listed, quoted
from recgauge_server.formats.folder import Part, folder_parts
from recgauge_server.formats.parquet_footer import column_chunks
from recgauge_server.formats.source import Source
from recgauge_server.formats.tidy import with_named_range
from recgauge_server.formats.views import without_views
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.sizes import decoded_bytes

_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "BYTE_ARRAY": 4}


@dataclass(frozen=True)
class _Survey:
    """What a file's footer promises. Columns are named by their paths."""

    part: Part
    footer: pq.FileMetaData
    rows: int
    least_bytes: int
    text: set[str]
    dictionary_coded: set[str]
    prefix_coded: set[str]
    largest_prefix_coded: int


def read_parquet(source: Source, content: pa.Buffer) -> RawTable:
    parts = folder_parts(source, content) if content[:2].to_pybytes() == b"PK" else [Part("", content, {})]
    files = [_survey(source, part) for part in parts]
    source.check_rows(sum(file.rows for file in files))
    source.check_bytes(sum(file.least_bytes for file in files))
    _check_prefix_coded(source, files)
    # Text that is stored once and referred to many times is kept that way, so that it can be measured first.
    coded = {path for file in files for path in file.dictionary_coded}
    coded -= {path for file in files for path in file.prefix_coded}
    data = _joined(source, parts, [_read_part(file, coded) for file in files])
    data.validate(full=True)
    source.check_bytes(decoded_bytes(data))
    # In a folder, the rows need not be in the order that pandas numbered them in.
    return RawTable(without_views(data if parts[0].name else with_named_range(data)))


def _survey(source: Source, part: Part) -> _Survey:
    footer = pq.read_metadata(part.content)
    source.check_columns(footer.num_columns)
    columns = [footer.schema.column(at) for at in range(footer.num_columns)]
    widths = [max(column.length, _WIDTHS.get(column.physical_type, 8)) for column in columns]
    text = {at: column.path for at, column in enumerate(columns) if column.physical_type == "BYTE_ARRAY"}
    chunks = [chunk for chunk in column_chunks(part.content) if chunk.column < len(columns)]
    prefix_coded = [chunk for chunk in chunks if chunk.prefix_coded and chunk.column in text]
    rows = sum(abs(footer.row_group(at).num_rows) for at in range(footer.num_row_groups))
    if rows != footer.num_rows:
        source.unreadable("the file is damaged: its footer gives two counts of rows. Save it again.")
    return _Survey(
        part,
        footer,
        rows,
        least_bytes=sum(max(chunk.size, chunk.values * widths[chunk.column]) for chunk in chunks),
        text=set(text.values()),
        dictionary_coded={text[chunk.column] for chunk in chunks if chunk.has_dictionary and chunk.column in text},
        prefix_coded={text[chunk.column] for chunk in prefix_coded},
        largest_prefix_coded=max((chunk.size for chunk in prefix_coded), default=0),
    )


def _check_prefix_coded(source: Source, files: Sequence[_Survey]) -> None:
    """Text stored as "the last value, and then these bytes" has no stated size: read it in batches to learn it."""
    size = 0
    for file in files:
        if file.prefix_coded:
            # No value is longer than its chunk.
            rows = min(max(source.limits.max_table_bytes // (8 * file.largest_prefix_coded + 1), 64), 2**16)
            for batch in pq.ParquetFile(file.part.content).iter_batches(rows, columns=sorted(file.prefix_coded)):
                size += batch.nbytes
                source.check_bytes(size)


def _read_part(file: _Survey, coded: set[str]) -> pa.Table:
    part, footer = file.part, file.footer
    reader = pq.ParquetFile(
        part.content, metadata=footer, read_dictionary=sorted(coded & file.text), page_checksum_verification=True
    )
    # Arrow cannot read lists of dictionary-coded text across row groups.
    groups = [reader.read_row_group(at) for at in range(footer.num_row_groups)]
    data = pa.concat_tables(groups) if groups else reader.read()
    if data.num_rows != file.rows:
        raise OSError("The Parquet pages hold fewer rows than the footer states")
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
