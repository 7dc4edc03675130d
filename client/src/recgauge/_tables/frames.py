"""Reads a dict of columns, or any dataframe, into arrays. No dataframe library is imported."""

from collections.abc import Iterable, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from recgauge._errors import InvalidInput
from recgauge._tables.arrays import Arrays, Columns, as_numpy, is_array, of_array, of_objects
from recgauge._tables.records import records_as_columns
from recgauge._tables.sources import TOP_K_FORM

_MANY_ROWS = 2**16
_GLIMPSE = 1024

PLAIN_TYPES = {"string_view": "large_string", "binary_view": "large_binary"}
"""Arrow's name for the ordinary type that can stand in for each view type."""


def read_columns(name: str, table: Any) -> Columns:
    """A table's headers and columns. `name` names the table in errors."""
    if isinstance(table, Columns):
        return table
    table = records_as_columns(table)
    if isinstance(table, Mapping):
        columns = [(str(header), _of_values(name, str(header), values)) for header, values in table.items()]
    elif plain := _plain_pandas(table):
        columns = [(str(series.name), of_array(series.to_numpy())) for series in plain]
    else:
        frame = as_frame(name, table)
        columns = [(str(header), _of_series(frame.get_column(header))) for header in frame.columns]
    for header, arrays in columns:
        if len(arrays) != len(columns[0][1]):
            first, rows = columns[0][0], len(columns[0][1])
            row = min(rows, len(arrays)) + 1
            raise InvalidInput(
                f'{name}, column "{header}", row {row}: it has {len(arrays):,} rows, but "{first}" has {rows:,}. '
                f"Send one value per row in every column, or one list per row, as in {TOP_K_FORM}.",
                reason="MALFORMED_TABLE",
                table=name,
                column=header,
                row=row,
            )
        try:
            "".join([header, *(arrays.texts or ())]).encode()
        except UnicodeEncodeError:
            message = f"{name}, column {header!r}: it holds text that is not valid Unicode. Decode its source again."
            raise InvalidInput(message, reason="INVALID_VALUE", table=name, column=header) from None
    return Columns(columns)


def _plain_pandas(table: Any) -> list[Any]:
    """The columns of a pandas frame that holds only NumPy arrays, or nothing for any other table.

    Such a frame can skip narwhals, which would be much of a small call's cost.
    """
    is_simple = nw.dependencies.is_pandas_dataframe(table) and table.index.names == [None] and table.columns.is_unique
    columns = [series for _, series in table.items()] if is_simple else []
    return columns if all(isinstance(series.dtype, np.dtype) for series in columns) else []


def as_frame(name: str, table: Any) -> nw.DataFrame[Any]:
    """Any dataframe as an eager narwhals frame."""
    if nw.dependencies.is_pandas_dataframe(table):
        # After set_index or groupby, the ids are in the index.
        levels = [level for level in table.index.names if level is not None and level not in table.columns]
        table = pandas_without_views(table.reset_index(levels) if levels else table)
    if type(table).__name__ == "RecordBatch":
        table = nw.dependencies.get_pyarrow().table(table)
    try:
        frame = nw.from_native(table, pass_through=True)
    except DuplicateError:
        message = f"{name}: two of its columns have one name. Rename or drop all but one."
        raise InvalidInput(message, reason="AMBIGUOUS_COLUMN", table=name) from None
    if not isinstance(frame, (nw.DataFrame, nw.LazyFrame)):
        raise InvalidInput(
            f"{name}: a {type(table).__name__} is not a table. Pass a path, a dict of columns, a dataframe or a list "
            f"of records. A model's top k items are best as {TOP_K_FORM}. A table of users and items that is passed "
            "straight to a call may also be {user: [items]}, {user: {item: number}}, a pandas Series of lists, or "
            "recgauge.Sparse(matrix, user_ids=..., item_ids=...).",
            reason="MALFORMED_TABLE",
            table=name,
        )
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def pandas_without_views(data: Any) -> Any:
    """A pandas frame or series with plain text or bytes in place of Arrow's views, which pandas cannot work on."""
    pd = nw.dependencies.get_pandas()
    if isinstance(data, pd.Series):
        if not _is_view(data.dtype):
            return data
        plain = data.array.__arrow_array__().cast(PLAIN_TYPES[str(data.dtype.pyarrow_dtype)])
        return pd.Series(pd.arrays.ArrowExtensionArray(plain), data.index, name=data.name)
    views = [at for at, kind in enumerate(data.dtypes) if _is_view(kind)]
    copy = data.copy(deep=False) if views else data
    for at in views:
        copy.isetitem(at, pandas_without_views(data.iloc[:, at]))
    return copy


def _is_view(kind: Any) -> bool:
    return str(getattr(kind, "pyarrow_dtype", "")) in PLAIN_TYPES


def _of_values(name: str, header: str, values: Any) -> Arrays:
    try:
        return _of_column(values)
    except ValueError as error:
        message = f'{name}, column "{header}": {error}. Pass a list or an array with a value per row.'
        raise InvalidInput(message, reason="MALFORMED_TABLE", table=name, column=header) from None


def _of_column(values: Any) -> Arrays:
    """A column from any collection. Raises ValueError if it is none."""
    is_collection = isinstance(values, Iterable) or is_array(values)
    is_single = isinstance(values, (str, bytes)) or getattr(values, "ndim", 1) == 0
    if not is_collection or is_single or isinstance(values, (Mapping, Set)) or hasattr(type(values), "tocsr"):
        raise ValueError(f"a {type(values).__name__} is not a column")
    if nw.dependencies.is_pandas_series(values):
        values = pandas_without_views(values)
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return _of_series(series)
    if hasattr(values, "to_pylist"):
        return of_objects(values.to_pylist())
    return of_array(as_numpy(values)) if is_array(values) else of_objects(list(values))


def _of_series(series: nw.Series[Any]) -> Arrays:
    kind, native = series.dtype, series.to_native()
    if isinstance(getattr(native, "dtype", None), np.dtype):
        return of_array(native.to_numpy())
    if kind.is_float():
        return Arrays(series.fill_null(np.nan).to_numpy() if series.null_count() else series.to_numpy())
    if kind == nw.Datetime:
        zoned = getattr(kind, "time_zone", None)
        return of_array((series.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if zoned else series).to_numpy())
    missing = series.is_null().to_numpy() if kind != nw.String and series.null_count() else None
    if kind == nw.Boolean or (kind.is_integer() and kind not in (nw.Int128, nw.UInt128)):
        filled = series if missing is None else series.fill_null(False if kind == nw.Boolean else 0)
        return replace(of_array(filled.to_numpy()), missing=missing)
    if kind in (nw.String, nw.Categorical, nw.Enum):
        return _factored(series)
    if kind in (nw.List, nw.Array) and getattr(kind, "inner", None) == nw.Float32:
        return of_objects([np.array([] if row is None else row, np.float32) for row in series.to_list()])
    return of_objects(series.to_list())


def _factored(series: nw.Series[Any]) -> Arrays:
    """A text or categorical column as codes, which the frame's own library works out."""
    native = series.to_native()
    ordered = _is_ordered(series)
    if ordered and series.implementation.is_pandas_like():
        codes = native.cat.codes.to_numpy()
        entries, missing = list(np.asarray(native.cat.categories)), codes < 0
    elif series.implementation.is_pandas_like():
        codes, distinct = _factorized(native) if series.dtype == nw.String else native.factorize()
        entries, missing = list(np.asarray(distinct)), codes < 0
    elif series.implementation.is_pyarrow():
        coded = native.combine_chunks().dictionary_encode()
        codes, entries = coded.indices.fill_null(0).to_numpy(), coded.dictionary.to_pylist()
        missing = coded.is_null().to_numpy(zero_copy_only=False)
    else:
        texts = series.cast(nw.String)
        entries, missing = texts.drop_nulls().unique(maintain_order=True).to_list(), texts.is_null().to_numpy()
        entries = series.cat.get_categories().to_list() if ordered else entries
        codes = texts.cast(nw.Enum(entries)).to_native().to_physical().fill_null(0).to_numpy()
    if not entries:
        return Arrays(np.full(len(codes), np.nan))
    if not missing.any() and set(map(type, entries)) == {str}:
        return Arrays(codes, missing, entries, ordered=ordered)
    # A categorical's entries may be numbers.
    entry = of_objects(entries)
    if entry.missing is not None:
        missing = missing | entry.missing[codes]
    is_plain_text = entry.texts is not None and len(entry.texts) == len(entries) and not missing.any()
    return Arrays(codes if is_plain_text else entry.values[codes], missing, entry.texts, ordered=ordered)


def _factorized(texts: Any) -> Any:
    """What a pandas series of texts gives for `factorize`. Of a run of equal texts, only one is looked up."""

    def starts_of_runs(array: Any) -> Any:
        differs = nw.dependencies.get_pandas().Series(array[1:] != array[:-1])
        return np.append(0, np.flatnonzero(differs.to_numpy(bool, na_value=True)) + 1)

    if len(texts) < _MANY_ROWS or not nw.dependencies.is_pandas_series(texts):
        return texts.factorize()
    if 4 * len(starts_of_runs(texts.array[:_GLIMPSE])) > _GLIMPSE:
        return _factorized_by_halves(texts)
    starts = starts_of_runs(texts.array)
    codes, distinct = texts.take(starts).factorize()
    return np.repeat(codes.astype(np.int32), np.diff(starts, append=len(texts))), distinct


def _factorized_by_halves(texts: Any) -> tuple[Any, Any]:
    """Each text's code and the distinct texts. If Arrow holds them, each half is coded on a thread of its own."""
    if getattr(texts.dtype, "storage", "") != "pyarrow":
        return tuple(texts.factorize())
    with ThreadPoolExecutor(2) as pool:
        halves = texts.iloc[: len(texts) // 2], texts.iloc[len(texts) // 2 :]
        (first, in_first), (second, in_second) = pool.map(lambda half: half.factorize(), halves)
    merged, distinct = in_first.append(in_second).factorize()
    code_of_second = np.append(merged[len(in_first) :], -1).astype(np.int32)  # A missing text has the code -1.
    return np.concatenate([first, code_of_second[second]], dtype=np.int32), distinct


def _is_ordered(series: nw.Series[Any]) -> bool:
    """Whether the column's categories have an order of their own: an ordered categorical, or an enum of Polars."""
    native = series.to_native()
    if series.implementation.is_polars():
        return series.dtype == nw.Enum
    return bool(getattr(native.type if series.implementation.is_pyarrow() else native.dtype, "ordered", False))
