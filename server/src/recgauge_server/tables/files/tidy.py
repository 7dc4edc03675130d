"""Drops the rows and columns that a program added in saving a table."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.tables.raw import RawTable

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_0__|__null_dask_index__")


def _blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.ascii_is_space(cells))


def without_filler_rows(data: pa.Table, header: Sequence[str]) -> pa.Table:
    """Drops empty rows, and the copies of the header that joining files end to end leaves."""
    empty = repeated = pa.scalar(True)
    # Both searches usually end at the first column.
    for cells in data.columns:
        if not pc.any(empty := pc.and_(empty, _blank(cells))).as_py():
            break
    for cells, name in zip(data.columns, header, strict=False):
        if not pc.any(repeated := pc.and_(repeated, pc.ends_with(cells, name))).as_py():
            break
    else:
        for cells, name in zip(data.columns, header, strict=False):
            repeated = pc.and_(repeated, pc.equal(pc.utf8_trim(cells, ' "\ufeff'), name.strip()))
    filler = pc.or_(empty, repeated)
    return data.filter(pc.invert(filler)) if pc.any(filler).as_py() else data


def without_empty_columns(data: pa.Table) -> pa.Table:
    """Drops the columns with neither a name nor a value."""
    names = data.column_names
    return data.select([at for at, name in enumerate(names) if name or pc.all(_blank(data[at])).as_py() is False])


def without_index(raw: RawTable) -> RawTable:
    """Drops the row numbers that pandas or R saved, which would pass for a feature or an outcome.

    An index that holds anything else may be the ids, so it is kept under the name "index".
    """
    names, kept = raw.data.column_names, []
    for at, name in enumerate(names):
        if _SAVED_INDEX.fullmatch(name) or (at == 0 and not name):
            if _is_whole(raw.data.column(at)):
                continue
            names[at] = "index"
        kept.append(at)
    return replace(raw, data=raw.data.rename_columns(names).select(kept))


def _is_whole(values: pa.ChunkedArray) -> bool:
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return pc.all(pc.ascii_is_decimal(pc.ascii_trim_whitespace(values))).as_py() is not False
    return bool(pa.types.is_integer(values.type))
