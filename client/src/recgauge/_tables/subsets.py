"""Some rows or columns of a caller's table, as the same kind of table."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from recgauge._tables.frames import as_frame


def take(table: Any, rows: NDArray[Any]) -> Any:
    if nw.dependencies.is_pandas_dataframe(table) or nw.dependencies.is_pandas_series(table):
        return table.iloc[rows]
    if isinstance(table, Mapping):
        return {name: _of_column(values, rows) for name, values in table.items()}
    return as_frame("table", table)[rows].to_native()


def _of_column(values: Any, rows: NDArray[Any]) -> Any:
    if isinstance(values, Sequence):
        return [values[row] for row in rows.tolist()]
    if isinstance(values, np.ndarray):
        return values[rows]
    return values.take(rows) if hasattr(values, "take") else values[rows]


def select(table: Any, names: Sequence[str]) -> Any:
    if isinstance(table, Mapping):
        return {name: values for name, values in table.items() if str(name) in names}
    return as_frame("table", table).select(*names).to_native()


def distinct(table: Any, name: str) -> NDArray[Any]:
    """A column's values, in the order in which they first come."""
    column = select(table, [name])
    values = next(iter(column.values())) if isinstance(column, Mapping) else as_frame("table", column)[name].to_list()
    found = list(dict.fromkeys(values.tolist() if hasattr(values, "tolist") else values))
    return np.array(found, None if all(type(value) is int and abs(value) < 2**63 for value in found) else object)
