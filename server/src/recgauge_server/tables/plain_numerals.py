"""Reads a large column of text quickly, if every cell is a number in its plainest spelling.

Each function returns None for any other column, which the general rules then read. Both ways give the same values.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays import id_kernels, parallel

_MANY_ROWS = 2**16


def plain_ids(data: pa.ChunkedArray) -> Integers | None:
    """The cells as whole numbers, if each is digits alone, with no zero in front that an id would have to keep."""

    def read(chunk: pa.Array, ids: Integers) -> bool:
        _, offsets, characters = chunk.buffers()
        bounds = np.frombuffer(offsets, np.int32)[chunk.offset :][: len(chunk) + 1]
        return id_kernels.read_numerals(bounds, np.frombuffer(characters or b"", np.uint8), ids)

    return _by_chunk(data, np.int64, read)


def plain_doubles(data: pa.ChunkedArray) -> Floats | None:
    """The cells as doubles, if each is a finite number with no comma, and is under 2^53 in size."""

    def read(chunk: pa.Array, doubles: Floats) -> bool:
        try:
            doubles[:] = chunk.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            return False
        return bool(np.abs(doubles).max() < 2.0**53)

    return _by_chunk(data, np.float64, read)


def _by_chunk(
    data: pa.ChunkedArray, kind: type[np.generic], read: Callable[[pa.Array, NDArray[Any]], bool]
) -> NDArray[Any] | None:
    """The array that `read` fills chunk by chunk, unless it fails on any. The first few cells usually show that."""
    if len(data) < _MANY_ROWS or not pa.types.is_string(data.type) or data.null_count:
        return None
    values, chunks = np.empty(len(data), kind), list(filter(len, data.chunks))
    parts = np.split(values, np.cumsum([len(chunk) for chunk in chunks])[:-1])
    if not read(chunks[0][:100], parts[0][:100]):
        return None
    return values if all(parallel.each(lambda at: read(chunks[at], parts[at]), range(len(chunks)), len(data))) else None
