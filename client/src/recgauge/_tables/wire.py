"""Arrays as `Column` messages, narrowed and run-length coded batch by batch, and back again."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge._errors import InvalidInput
from recgauge._tables.arrays import Arrays, Columns
from recgauge.v1 import table_pb2
from recgauge.v1.transfer_pb2 import UploadRequest

_PACKED_TYPES = {
    np.dtype(name.removeprefix("PACKED_TYPE_").lower()).newbyteorder("<"): number
    for name, number in table_pb2.PackedType.items()
    if number
}
_DTYPES = {number: kind for kind, number in _PACKED_TYPES.items()}
_TIME_UNITS = {
    "s": table_pb2.TIME_UNIT_SECONDS,
    "ms": table_pb2.TIME_UNIT_MILLISECONDS,
    "us": table_pb2.TIME_UNIT_MICROSECONDS,
    "ns": table_pb2.TIME_UNIT_NANOSECONDS,
}
_UNIT_NAMES = {number: name for name, number in _TIME_UNITS.items()}
# At eight bytes a value, a batch stays under gRPC's default 4 MiB.
_BATCH_VALUES = 400_000
_BATCH_CHARACTERS = 700_000
# The first values of a column show cheaply whether a coding is worth trying on all of them.
_GLIMPSE = 256


def inline(columns: Columns, most_bytes: int) -> table_pb2.Table | None:
    """The whole table in one message, if it is that small."""
    if sum(len(arrays.values) for _, arrays in columns) > most_bytes // 8:
        return None
    table = table_pb2.Table()
    for name, arrays in columns:
        _fill(table.columns.add(name=name, dictionary=arrays.texts), arrays, 0, len(arrays))
    return table if table.ByteSize() <= most_bytes else None


def pieces(columns: Columns) -> Iterator[tuple[UploadRequest, int]]:
    """The pieces of an upload, dictionaries first, each with its number of rows."""
    for piece in _dictionaries(columns):
        yield piece, 0
    rows = len(columns[0][1])
    lists = [arrays.offsets for _, arrays in columns if arrays.offsets is not None]
    step = max(_BATCH_VALUES // len(columns), 1)
    spans: Iterable[tuple[int, int]] = ((start, min(start + step, rows)) for start in range(0, rows, step))
    if lists:
        spans = _spans(sum(lists, np.arange(rows + 1) * len(columns)), _BATCH_VALUES)
    for start, end in spans:
        piece = UploadRequest()
        for name, arrays in columns:
            _fill(piece.columns.add(name=name), arrays, start, end)
        yield piece, end - start
    yield UploadRequest(columns=[table_pb2.Column(name=name) for name, _ in columns], last=True), 0


def _dictionaries(columns: Columns) -> Iterator[UploadRequest]:
    """Pieces with no rows that hold every column's dictionary. Each must name all the columns, so each is filled."""
    dictionaries = [arrays.texts or () for _, arrays in columns]
    firsts = np.cumsum([0, *map(len, dictionaries)]).tolist()
    lengths = np.fromiter(map(len, itertools.chain(*dictionaries)), np.int64)
    characters = np.append(0, np.cumsum(lengths + 1))
    for start, end in _spans(characters, _BATCH_CHARACTERS):
        piece = UploadRequest()
        for (name, _), texts, first in zip(columns, dictionaries, firsts, strict=False):
            piece.columns.add(name=name, dictionary=texts[max(start - first, 0) : max(end - first, 0)])
        yield piece


def _spans(offsets: NDArray[Any], most: int) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of entries, each of at least one entry and otherwise of size `most` or less."""
    start = 0
    while start < len(offsets) - 1:
        end = max(int(np.searchsorted(offsets, offsets[start] + most, "right")) - 1, start + 1)
        yield start, end
        start = end


def _fill(column: table_pb2.Column, arrays: Arrays, start: int, end: int) -> None:
    """Write the rows from `start` to `end` into a column's message, as runs if that is much shorter."""
    column.ordered = arrays.ordered
    if arrays.missing is not None:
        column.missing_rows.extend(np.flatnonzero(arrays.missing[start:end]).tolist())
    if arrays.offsets is not None:
        _pack(column.list_lengths, np.diff(arrays.offsets[start : end + 1]))
        start, end = int(arrays.offsets[start]), int(arrays.offsets[end])
    values = arrays.values[start:end]
    if values.dtype.kind == "M":
        column.time_unit = _TIME_UNITS[np.datetime_data(values.dtype)[0]]
        values = values.view(np.int64)
    glimpse = values[:_GLIMPSE]
    if arrays.offsets is None and 4 * np.count_nonzero(glimpse[1:] != glimpse[:-1]) + 4 < len(glimpse):
        starts = np.append(0, np.flatnonzero(values[1:] != values[:-1]) + 1)
        if 3 * len(starts) < len(values):
            _pack(column.run_lengths, np.diff(starts, append=len(values)))
            values = values[starts]
    _pack(column.packed, values)


def _pack(packed: table_pb2.Packed, values: NDArray[Any]) -> None:
    kind = np.dtype(_narrowest(values))
    packed.type = _PACKED_TYPES[kind]
    packed.data = values.astype(kind, copy=False).tobytes()


def _narrowest(values: NDArray[Any]) -> str:
    """The narrowest type on the wire that holds every value exactly."""
    if values.dtype.kind == "b" or not len(values):
        return "<u1"
    if values.dtype.kind == "f":
        # Ratings and labels are often small whole numbers held as floats.
        if all(_are_bytes(part) for part in (values[:_GLIMPSE], values)):
            return "<u1"
        return "<f4" if values.itemsize <= 4 else "<f8"
    # One pass finds both the sign and the size.
    bits = int(np.bitwise_or.reduce(values))
    if bits < 0:
        return "<i4" if values.itemsize <= 4 else "<i8"
    for kind, limit in (("<u1", 2**8), ("<u2", 2**16), ("<u4", 2**32), ("<i8", 2**63)):
        if bits < limit:
            return kind
    return "<u8"


def _are_bytes(values: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore"):
        return bool((values.astype(np.uint8) == values).all())


def decode(batches: Iterable[Sequence[table_pb2.Column]]) -> dict[str, NDArray[Any]]:
    """The columns of a reply or a download. Missing values are NaN among floats, and otherwise None."""
    parts: dict[str, list[NDArray[Any]]] = {}
    for batch in batches:
        for column in batch:
            parts.setdefault(column.name, []).append(_decode(column))
    return {name: np.concatenate(arrays) for name, arrays in parts.items()}


def _known(meanings: Mapping[Any, Any], code: int) -> Any:
    """The meaning of a packed type or a unit of time. An unknown one is refused, since the values depend on it."""
    if code not in meanings:
        message = "A table in the reply is coded in a way that this client does not know. Upgrade recgauge."
        raise InvalidInput(message, reason="MALFORMED_TABLE")
    return meanings[code]


def _unpack(packed: table_pb2.Packed) -> NDArray[Any]:
    return np.frombuffer(packed.data, _known(_DTYPES, packed.type))


def _decode(column: table_pb2.Column) -> NDArray[Any]:
    if column.HasField("packed"):
        values = _unpack(column.packed)
    elif column.texts:
        values = np.array(list(column.texts), object)
    else:
        values = np.array(column.numbers, np.float64) if column.numbers else np.array(column.integers, np.int64)
    if column.dictionary:
        values = np.array(list(column.dictionary), object)[values]
    if column.time_unit:
        values = values.astype(f"M8[{_known(_UNIT_NAMES, column.time_unit)}]")
    if column.HasField("list_lengths"):
        lengths = _unpack(column.list_lengths)
        values = np.fromiter(np.split(values, lengths.cumsum()[:-1]), object, len(lengths))
    if column.missing_rows:
        values = values.copy() if values.dtype.kind in "fM" else values.astype(object)
        values[list(column.missing_rows)] = None
    return values
