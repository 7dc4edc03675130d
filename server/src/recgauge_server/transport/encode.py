"""Turns an Arrow table into `Column` messages, or into the bytes of a file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recgauge.v1 import table_pb2
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.tables.as_text import as_text, is_bytes
from recgauge_server.tables.column import Column, is_text
from recgauge_server.transport.decode import PACKED_TYPES, TIME_UNITS

PIECE_BYTES = 2**20
_PACKED_TYPE_OF = {kind: number for number, kind in PACKED_TYPES.items()}
_TIME_UNIT_OF = {unit: number for number, unit in TIME_UNITS.items()}


def expanded(table: pa.Table) -> pa.Table:
    """The table with one plain value per row in every column."""
    arrays = [Column("", "", column).values for column in table.columns]
    return pa.Table.from_arrays(arrays, table.column_names)


def columns(table: pa.Table, packed: bool) -> list[table_pb2.Column]:
    """A message for each column of an `expanded` table. If `packed`, values go as bytes, not one by one."""
    named = zip(table.column_names, table.columns, strict=True)
    return [_column(name, column.combine_chunks(), packed) for name, column in named]


def batches(table: pa.Table, packed: bool) -> Iterator[list[table_pb2.Column]]:
    """An `expanded` table's rows in batches of up to `PIECE_BYTES`. A table with no rows gives one batch."""
    size = table.nbytes
    if not packed:  # A plain integer takes up to ten bytes, however narrow its type.
        size += 8 * table.num_rows * table.num_columns
    if size <= PIECE_BYTES or table.num_rows <= 1:
        yield columns(table, packed)
    else:
        yield from batches(table.slice(0, table.num_rows // 2), packed)
        yield from batches(table.slice(table.num_rows // 2), packed)


def file_bytes(table: pa.Table, file_format: str, decimal_comma: bool) -> pa.Buffer:
    """The table as a Parquet or CSV file. `decimal_comma` says that its texts write numbers as 1,5."""
    from pyarrow import csv, parquet

    sink = pa.BufferOutputStream()
    if file_format == "parquet":
        try:
            parquet.write_table(table, sink)
        except pa.ArrowException as error:
            raise CallError(Reason.INVALID_VALUE, f"Parquet cannot hold this table: {quoted(error, 200)}.") from None
    elif file_format == "csv" and not any(pa.types.is_nested(kind) for kind in table.schema.types):
        csv.write_csv(table, sink, csv.WriteOptions(**_csv_options(table, decimal_comma)))
    else:
        problem = f'This table cannot be written as {quoted(file_format)}. Ask for "parquet", or for no format.'
        raise CallError(Reason.INVALID_REQUEST, problem)
    return sink.getvalue()


def _csv_options(table: pa.Table, decimal_comma: bool) -> dict[str, str]:
    """The delimiter and quoting with which a table reads back as it is."""
    names = pa.array(table.column_names, pa.string())
    texts = [names, *(column for column in table.columns if is_text(column.type))]

    def holds(pattern: str) -> bool:
        return any(pc.any(pc.match_substring_regex(column, pattern)).as_py() for column in texts)

    # Between commas, 1.200 would stop meaning twelve hundred.
    separator = ";" if decimal_comma and holds(r"^\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*$") else ","
    # Arrow quotes every text or none, so it quotes none unless one needs it.
    style = "needed" if holds(f'[,{separator}"\\r\\n]') else "none"
    return {"delimiter": separator, "quoting_style": style, "quoting_header": style}


def _column(name: str, values: pa.Array, packed: bool) -> table_pb2.Column:
    """One column's message. Lists are flattened, and dates and booleans go as integers."""
    column = table_pb2.Column(name=name)
    if values.null_count:
        column.missing_rows.extend(np.flatnonzero(values.is_null()).tolist())
    is_list = hasattr(values, "flatten") and hasattr(values, "values") and not pa.types.is_map(values.type)
    if is_list:
        column.list_lengths.CopyFrom(_pack(pc.list_value_length(values).fill_null(0).to_numpy()))
        values = Column("", name, pa.chunked_array([values.flatten()])).values
    if pa.types.is_date(values.type):
        values = values.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(values.type):
        column.time_unit = _TIME_UNIT_OF[values.type.unit]
        values = values.cast(pa.int64())
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.uint8())
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        _put_numbers(column, values.fill_null(0).to_numpy(), packed)
    else:
        _put_texts(column, values, packed)
    return column


def _put_numbers(column: table_pb2.Column, numbers: NDArray[Any], packed: bool) -> None:
    if packed:
        column.packed.CopyFrom(_pack(numbers))
    elif numbers.dtype.kind == "f":
        column.numbers.extend(numbers.tolist())
    elif numbers.max(initial=0) < 2**63:
        column.integers.extend(numbers.tolist())
    else:
        column.texts.extend(map(str, numbers.tolist()))


def _put_texts(column: table_pb2.Column, values: pa.Array, packed: bool) -> None:
    if is_bytes(values.type) or pa.types.is_decimal(values.type):
        values = as_text(values)
    elif not is_text(values.type):
        values = pa.array([None if value is None else str(value) for value in values.to_pylist()], pa.string())
    values = values.fill_null("")
    if packed and len(values):
        coded = pc.dictionary_encode(values)
        column.dictionary.extend(coded.dictionary.to_pylist())
        column.packed.CopyFrom(_pack(coded.indices.to_numpy()))
    else:
        column.texts.extend(values.to_pylist())


def _pack(numbers: NDArray[Any]) -> table_pb2.Packed:
    """The numbers as little-endian bytes, widened to 32 bits if the protocol lacks their type."""
    if numbers.dtype not in _PACKED_TYPE_OF:
        numbers = numbers.astype("<f4" if numbers.dtype.kind == "f" else "<i4")
    return table_pb2.Packed(type=_PACKED_TYPE_OF[numbers.dtype], data=numbers.tobytes())
