"""Builds a perturbed copy from the caller's own table, so that its kind and its columns' types are kept."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from recgauge._tables.frames import as_frame
from recgauge._tables.subsets import take


def perturbed(
    table: Any, sources: Mapping[str, NDArray[Any]], headers: Mapping[str, str], fakes: Sequence[str], added: int
) -> Any:
    """The perturbed copy of a table, from the rows of it that the server chose in `sources`.

    `headers` gives the columns' names by role. The last `added` rows belong to the `fakes`, in equal parts.
    """
    if nw.dependencies.is_pandas_dataframe(table):
        levels = [level for level in table.index.names if level is not None and level not in table.columns]
        if levels:
            return perturbed(table.reset_index(levels), sources, headers, fakes, added).set_index(levels)
    copy = take(table, sources["row"])
    if added and nw.dependencies.is_pandas_dataframe(copy):
        copy = copy.reset_index(drop=True)  # Fake rows would repeat the labels of real ones.
    columns = table if isinstance(table, Mapping) else as_frame("train", table).columns
    names = {str(name): name for name in columns}
    if "rating" in headers:
        name = names[headers["rating"]]
        copy = _with_column(copy, name, take({name: table[name]}, sources["rating_row"])[name])
    if added:
        name = names[headers["user"]]
        copy = _with_column(copy, name, _extended(table[name], fakes, added // len(fakes)))
    return copy


def _with_column(table: Any, name: Any, values: Any) -> Any:
    if isinstance(table, Mapping):
        return {**table, name: values}
    if nw.dependencies.is_pandas_dataframe(table):
        table = table.copy()
        table[name] = values.array
        return table
    return as_frame("train", table).with_columns(nw.from_native(values, series_only=True).alias(name)).to_native()


def _extended(real: Any, fakes: Sequence[str], rows_each: int) -> Any:
    """The user column, with the fake users' rows at its end. A type that is too narrow for their ids is widened."""
    series = nw.from_native(real, series_only=True, pass_through=True)
    first = series[0] if isinstance(series, nw.Series) else real[0]
    first = first.as_py() if hasattr(first, "as_py") else first
    is_text = isinstance(first, (str, bytes)) or not fakes[0].isdigit()
    ids = np.array(fakes, object if is_text else np.int64).repeat(rows_each)
    if isinstance(real, np.ndarray):
        return np.concatenate(
            [real, ids.astype(real.dtype.kind if real.dtype.kind in "SU" else _type_that_holds(ids, real.dtype))]
        )
    if not isinstance(series, nw.Series):
        return [*(real.to_pylist() if hasattr(real, "to_pylist") else real), *ids.tolist()]
    if series.implementation.is_pandas():
        return _extended_pandas(real, ids)
    kind = series.dtype
    if kind in (nw.Categorical, nw.Enum):
        series = series.cast(nw.String if is_text else nw.Int64)
    elif kind.is_integer() or kind.is_float():
        own = series[:1].to_numpy().dtype
        series = series if _type_that_holds(ids, own) == own else series.cast(nw.Int64)
    more = nw.new_series("id", ids.tolist(), series.dtype, backend=series.implementation)
    if series.implementation.is_pyarrow():
        plain = series.to_native()
        whole = nw.dependencies.get_pyarrow().chunked_array(plain.chunks + more.to_native().cast(plain.type).chunks)
        return whole.dictionary_encode() if kind == nw.Categorical else whole
    whole = nw.concat([series.alias("id").to_frame(), more.to_frame()])["id"]
    if isinstance(kind, nw.Enum):
        return whole.cast(
            nw.Enum([*kind.categories, *(fake for fake in fakes if fake not in kind.categories)])
        ).to_native()
    return (whole.cast(kind) if kind == nw.Categorical else whole).to_native()


def _extended_pandas(real: Any, ids: NDArray[Any]) -> Any:
    pd, kind = nw.dependencies.get_pandas(), real.dtype
    if isinstance(kind, pd.CategoricalDtype):
        real = real.cat.add_categories(pd.Index(ids).difference(kind.categories))
    elif kind.kind in "iuf":
        own = getattr(kind, "numpy_dtype", kind)
        real = real if _type_that_holds(ids, own) == own else real.astype(np.int64)
    return pd.concat([real, pd.Series(ids).astype(real.dtype)], ignore_index=True)


def _type_that_holds(ids: NDArray[Any], kind: np.dtype[Any]) -> np.dtype[Any]:
    """The type `kind` if it holds these ids exactly, and else their own type."""
    return kind if kind.kind == "O" or (ids.astype(kind) == ids).all() else ids.dtype
