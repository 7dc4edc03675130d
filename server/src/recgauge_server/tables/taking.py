"""Takes rows from an Arrow table, however its columns are coded."""

import numpy as np
import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.tables.column import Column


def take_rows(table: pa.Table, rows: Integers) -> pa.Table:
    """These rows of the table. Arrow's own `take` would refuse run-end-coded columns."""
    taken = []
    for data in table.columns:
        column = Column("", "", data)
        values, lengths = column.runs
        if pa.types.is_string_view(values.type):
            values = values.cast(pa.large_string())
        values = values.take(rows if lengths is None else column.per_row(np.arange(len(values)))[rows])
        # Text inside lists and records is read from Parquet as codes, but must be written back as text.
        taken.append(values.cast(decoded_type(values.type)) if pa.types.is_nested(values.type) else values)
    return pa.Table.from_arrays(taken, table.column_names)


def decoded_type(kind: pa.DataType) -> pa.DataType:
    """The type with each dictionary replaced by the type of its values, inside lists and records too."""
    if pa.types.is_dictionary(kind):
        return kind.value_type
    if pa.types.is_map(kind):
        return pa.map_(decoded_type(kind.key_type), decoded_type(kind.item_type))
    fields = [field.with_type(decoded_type(field.type)) for field in map(kind.field, range(kind.num_fields))]
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(*fields, kind.list_size)
    if pa.types.is_list(kind):
        return pa.list_(*fields)
    return pa.large_list(*fields) if pa.types.is_large_list(kind) else kind
