"""Some rows or columns of a caller's table, as the same kind of table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from recgauge._errors import InvalidInput
from recgauge._tables.arrays import as_numpy
from recgauge._tables.frames import PLAIN_TYPES, as_frame, pandas_without_views


def take(table: Any, rows: NDArray[Any]) -> Any:
    """The rows of a table at these positions."""
    if nw.dependencies.is_pandas_dataframe(table) or nw.dependencies.is_pandas_series(table):
        return pandas_without_views(table).iloc[rows]
    if _is_lazy(table):
        message = "interactions: a lazy frame or an iterator may not give the same rows twice. Collect it first."
        raise InvalidInput(message, reason="MALFORMED_TABLE", table="interactions")
    if isinstance(table, Mapping):
        return {name: _of_column(values, rows) for name, values in table.items()}
    frame = as_frame("table", table)
    return _of_arrow(frame.to_native(), rows) if frame.implementation.is_pyarrow() else frame[rows].to_native()


def collected(table: Any) -> Any:
    """A lazy frame as an eager one, so that row numbers keep their meaning."""
    frame = nw.from_native(table, pass_through=True) if hasattr(table, "collect") else None
    return frame.collect().to_native() if isinstance(frame, nw.LazyFrame) else table


def _is_lazy(table: Any) -> bool:
    if isinstance(table, Mapping):
        return any(isinstance(values, Iterator) for values in table.values())
    return isinstance(nw.from_native(table, pass_through=True), nw.LazyFrame)


def _of_arrow(table: Any, rows: NDArray[Any]) -> Any:
    """Some rows of an Arrow table. View types are cast first, since Arrow cannot take rows from them."""
    pa = nw.dependencies.get_pyarrow()
    plain = {view: pa.type_for_alias(name) for view, name in PLAIN_TYPES.items()}
    schema = pa.schema([field.with_type(plain.get(str(field.type), field.type)) for field in table.schema])
    return table.take(rows) if schema == table.schema else table.cast(schema).take(rows).cast(table.schema)


def _of_column(values: Any, rows: NDArray[Any]) -> Any:
    if isinstance(values, Sequence):
        return [values[row] for row in rows.tolist()]
    if isinstance(values, np.ndarray):
        return values[rows]
    if hasattr(type(values), "detach") or not hasattr(values, "__getitem__"):  # A tensor, or only DLPack.
        return as_numpy(values)[rows]
    if nw.dependencies.is_pandas_series(values):
        values = pandas_without_views(values)
    return values.take(rows) if hasattr(values, "take") else values[rows]


def select(table: Any, names: Sequence[str]) -> Any:
    """The columns of a table that have these names."""
    if isinstance(table, Mapping):
        return {name: values for name, values in table.items() if str(name) in names}
    frame = as_frame("table", table)
    headers = list(map(str, frame.columns))  # Those of pandas may be numbers.
    return frame[:, [headers.index(name) for name in names]].to_native()


def with_column(table: Any, name: str, values: NDArray[Any]) -> Any:
    """A table with one more column."""
    if isinstance(table, Mapping):
        return {**table, name: values}
    if nw.dependencies.is_pandas_dataframe(table):
        return table.assign(**{name: values})
    frame = as_frame("table", table)
    return frame.with_columns(nw.new_series(name, values, backend=frame.implementation)).to_native()


def distinct(table: Any, name: str) -> NDArray[Any]:
    """A column's distinct values, in the order in which they first appear."""
    column = select(table, [name])
    values = next(iter(column.values())) if isinstance(column, Mapping) else as_frame("table", column)[:, 0].to_list()
    found = list(dict.fromkeys(values.tolist() if hasattr(values, "tolist") else values))
    return np.array(found, None if all(type(value) is int and abs(value) < 2**63 for value in found) else object)
