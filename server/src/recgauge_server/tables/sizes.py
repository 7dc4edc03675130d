"""How large a table would be with every value written out, though its encoding stores a repeated one once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_OFFSET_BYTES = 4


def decoded_bytes(data: pa.Table) -> int:
    """The bytes that the table would take with every value written out. Nothing is decoded to learn it."""
    return sum(_total_bytes(chunk) for column in data.columns for chunk in column.chunks)


def _total_bytes(array: pa.Array) -> int:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _total_bytes(array.storage)
    if pa.types.is_dictionary(kind):
        return int(_bytes_of_each(array).sum())
    if pa.types.is_run_end_encoded(kind):
        runs = np.diff(array.run_ends.to_numpy(), prepend=0)
        return int(runs @ _bytes_of_each(array.values[: len(runs)]))
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        before = np.append(0, np.cumsum(_bytes_of_each(array.values)))
        starts, sizes = array.offsets.to_numpy(), array.sizes.to_numpy()
        return int((before.take(starts + sizes, mode="clip") - before.take(starts, mode="clip")).sum())
    if pa.types.is_struct(kind) or pa.types.is_union(kind):
        return len(array) + sum(_total_bytes(array.field(at)) for at in range(kind.num_fields))
    if pa.types.is_nested(kind):
        return _OFFSET_BYTES * len(array) + _total_bytes(array.values)
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return int(_bytes_of_each(array).sum())
    return max(int(array.nbytes), len(array))


def _bytes_of_each(values: pa.Array) -> NDArray[np.float64]:
    """The size of each value, as a double so that no sum can overflow. Nested values are given their total."""
    kind = values.type
    if not len(values):
        return np.empty(0)
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        # A view is 16 bytes, of which the first 4 are the length.
        lengths = np.frombuffer(values.buffers()[1], np.uint32, 4 * (values.offset + len(values)))
        return lengths[4 * values.offset :: 4].astype(np.float64) + _OFFSET_BYTES
    if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return np.asarray(pc.binary_length(values).fill_null(0), np.float64) + _OFFSET_BYTES
    if pa.types.is_dictionary(kind):
        return np.asarray(
            pc.take(_bytes_of_each(values.dictionary), values.indices).fill_null(_OFFSET_BYTES), np.float64
        )
    flat = not (kind.num_fields or isinstance(kind, pa.BaseExtensionType))
    size = _total_bytes(values) / len(values) if flat else float(_total_bytes(values))
    return np.broadcast_to(size, len(values))
