"""Column paths, such as "input.userId", which name a field inside a column of records."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.roles import named_columns

_LISTS = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)

Steps = tuple[int, ...]
"""The position of a column, and then the position of a field in each record on the way down."""


def field_paths(schema: pa.Schema) -> dict[str, Steps]:
    """The path of every innermost field of a table's records, and the steps that lead to it."""
    paths: dict[str, Steps] = {}
    for position, (name, kind) in enumerate(zip(schema.names, schema.types, strict=True)):
        if kind.num_fields:
            paths.update(_paths_below(name, (position,), kind))
    return paths


def _paths_below(path: str, steps: Steps, kind: pa.DataType) -> Iterator[tuple[str, Steps]]:
    while _is_list(kind):
        kind = kind.value_type
    if pa.types.is_struct(kind):
        for position, field in enumerate(kind):
            yield from _paths_below(f"{path}.{field.name}", (*steps, position), field.type)
    elif len(steps) > 1:
        yield path, steps


def _is_list(kind: pa.DataType) -> bool:
    return any(is_kind(kind) for is_kind in _LISTS)


def with_fields(raw: RawTable, names: Collection[str]) -> RawTable:
    """The table with a further column for each of these names that is the path of a field, and is not a header."""
    data = raw.data
    paths = field_paths(data.schema) if names else {}
    for name in sorted(names):
        if not paths or named_columns(name, data.column_names):
            continue
        for at in named_columns(name, paths):
            path, (position, *steps) = list(paths.items())[at]
            chunks = data.column(position).chunks or [pa.nulls(0, data.column(position).type)]
            data = data.append_column(path, pa.chunked_array([_field(chunk, steps) for chunk in chunks]))
    return replace(raw, data=data)


def _field(values: pa.Array, steps: list[int]) -> pa.Array:
    """The field that these steps lead to. That of a list of records is a list."""
    if not steps:
        return values
    if _is_list(values.type):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        offsets = np.append(0, np.cumsum(lengths, dtype=np.int64))
        return pa.LargeListArray.from_arrays(offsets, _field(values.flatten(), steps))
    return _field(pc.struct_field(values, steps[:1]), steps[1:])
