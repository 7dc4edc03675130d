"""Rows as bytes, in which form they wait on disk or cross the network on the way to their partition.

Ids, ranks and row numbers usually come in 64 bits and need 32 or fewer. They travel in the narrowest type that holds
them, which leaves less than half as much to reorder and to compress.
"""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import group_by

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def to_blobs(name: str, data: pa.Table, partitions: Integers, count: int) -> Iterator[tuple[int, bytes]]:
    """Each partition that has any of the rows, with a blob of them in their order. `partitions` has each row's."""
    columns = [_narrowed(column) for column in data.columns]
    narrowed = [at for at, column in enumerate(columns) if column.type != data.schema.field(at).type]
    data = pa.Table.from_arrays(columns, data.column_names, metadata={"table": name, "narrowed": json.dumps(narrowed)})
    groups, order = group_by(partitions, count)
    data = data if order is None else data.take(order)
    for partition in np.flatnonzero(groups.sizes).tolist():
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, data.schema, options=_COMPRESSED) as writer:
            writer.write_table(data.slice(groups.offsets[partition], groups.sizes[partition]))
        yield partition, sink.getvalue().to_pybytes()


def from_blob(blob: bytes) -> tuple[str, pa.Table]:
    """The name of the table that a blob was cut from, and its rows in that table's own types."""
    data = pa.ipc.open_stream(blob).read_all()
    metadata, columns = data.schema.metadata, data.columns
    for position in json.loads(metadata[b"narrowed"]):
        columns[position] = columns[position].cast(pa.int64())
    return metadata[b"table"].decode(), pa.Table.from_arrays(columns, data.column_names)


def _narrowed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of 64-bit integers in the narrowest type that holds them all. Any other column stays as it is."""
    if column.type != pa.int64() or column.null_count == len(column):
        return column
    ends = pc.min_max(column).as_py()
    for kind in (np.int8, np.int16, np.int32):
        if np.iinfo(kind).min <= ends["min"] and ends["max"] <= np.iinfo(kind).max:
            return column.cast(pa.from_numpy_dtype(kind), safe=False)
    return column
