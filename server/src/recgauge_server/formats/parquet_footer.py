"""What a Parquet footer says about each column of each row group.

Arrow offers the same through `RowGroupMetaData.column`, but that call aborts the process if the footer is damaged.
The footer is a FileMetaData of parquet.thrift, in Thrift's compact protocol.
"""

import io
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

# The numbers of fields and of encodings in parquet.thrift.
_ROW_GROUPS, _COLUMNS, _COLUMN_METADATA = 4, 1, 3
_ENCODINGS, _VALUE_COUNT, _UNCOMPRESSED_SIZE = 2, 5, 6
_DICTIONARY_ENCODINGS, _PREFIX_ENCODING = {2, 8}, 7

# The compact protocol's codes for types.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


@dataclass(frozen=True)
class Chunk:
    """What the footer says about one column of one row group."""

    column: int
    values: int
    size: int
    """Bytes once decompressed, but still encoded."""
    has_dictionary: bool
    prefix_coded: bool


def column_chunks(content: pa.Buffer) -> list[Chunk]:
    """Every column of every row group, in order. `content` ends with the footer, its length, and "PAR1"."""
    end = content.size - 8
    length = int.from_bytes(content[end : end + 4].to_pybytes(), "little")
    try:
        footer = _struct(io.BytesIO(content[end - length : end].to_pybytes()))
        return [
            _chunk(at, column[_COLUMN_METADATA])
            for group in footer[_ROW_GROUPS]
            for at, column in enumerate(group[_COLUMNS])
        ]
    except (LookupError, TypeError, OverflowError, RecursionError) as error:
        raise OSError("The Parquet footer is not valid") from error


def _chunk(column: int, fields: dict[int, Any]) -> Chunk:
    encodings = set(fields[_ENCODINGS])
    values, size = abs(fields[_VALUE_COUNT]), abs(fields[_UNCOMPRESSED_SIZE])
    return Chunk(column, values, size, bool(encodings & _DICTIONARY_ENCODINGS), _PREFIX_ENCODING in encodings)


def _struct(stream: io.BytesIO) -> dict[int, Any]:
    """The next Thrift struct in the stream, as its fields by number."""
    fields, number = {}, 0
    while head := stream.read(1)[0]:
        step, kind = divmod(head, 16)
        number = number + step if step else _value(stream, _I16)
        if kind in (_TRUE, _FALSE):  # A boolean field's value is in its type.
            fields[number] = kind == _TRUE
        else:
            fields[number] = _value(stream, kind)
    return fields


def _value(stream: io.BytesIO, kind: int) -> Any:
    """The next Thrift value in the stream, if it is an integer, a struct or a list; otherwise None."""
    if kind in (_I16, _I32, _I64):
        zigzag = _varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _STRUCT:
        return _struct(stream)
    if kind in (_LIST, _SET):
        count, element = divmod(stream.read(1)[0], 16)
        if count == 15:  # The count did not fit in four bits, so it follows.
            count = _varint(stream)
        return [_value(stream, element) for _ in range(count)]
    # No value of another type is needed, so it is skipped.
    size = _varint(stream) if kind == _BINARY else {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind]
    if len(stream.read(size)) < size:
        raise IndexError
    return None


def _varint(stream: io.BytesIO) -> int:
    """The next unsigned integer in the stream. Each byte holds seven bits, and its top bit says that more follow."""
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise OverflowError
