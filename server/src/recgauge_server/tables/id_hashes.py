"""Hashes of ids that do not depend on the order of the rows, or on whether whole numbers came as text."""

import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.arrays.hashing import scramble
from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import code_ids


def id_hashes(column: Column) -> Integers:
    """64 well-mixed bits for each row's id."""
    values = column.values
    if pa.types.is_signed_integer(values.type) and not values.null_count:
        return scramble(values.to_numpy())
    ids, (runs,) = code_ids([column])
    hashes = scramble(ids.values.to_numpy()) if pa.types.is_integer(ids.values.type) else ids.hashes
    return column.per_row(hashes[runs])
