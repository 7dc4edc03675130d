"""Undoes what a program added in saving a table."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.arrays import parallel
from recgauge_server.errors import quoted
from recgauge_server.formats.headers import is_number
from recgauge_server.formats.source import Source
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.roles import role_of

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_0__|__null_dask_index__")
_UNDERLINE = re.compile(r":?(-{2,}|={2,}):?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def _blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.ascii_is_space(cells))


def _filled_cells(data: pa.Table, row: int) -> list[str]:
    """The cells of one row that are not blank."""
    if not data.num_rows:
        return []
    cells = [column[row].as_py().strip() for column in data.columns]
    return [cell for cell in cells if cell]


def without_underline(data: pa.Table) -> pa.Table:
    """Drops the dashes that SQL shells and Markdown put under the header."""
    cells = _filled_cells(data, 0)
    return data[1:] if cells and all(map(_UNDERLINE.fullmatch, cells)) else data


def refuse_totals(source: Source, data: pa.Table) -> None:
    """Refuses a spreadsheet's last row of totals, which would pass for one more user, item or group."""
    label, *sums = _filled_cells(data, -1) or [""]
    if _TOTAL.fullmatch(label) and sums and all(map(is_number, sums)):
        column = next(cells for cells in data.columns if cells[-1].as_py().strip())
        if pc.index(column, column[-1]).as_py() == data.num_rows - 1:
            problem = f"{quoted(label)} starts a row of totals. Remove the row or, if it is data, move it up."
            source.malformed(problem, data.num_rows)


def with_recbole_sequences(data: pa.Table, header: Sequence[str]) -> pa.Table:
    """The table with "|" between the values in RecBole's token_seq columns, and brackets around its float_seq columns.

    RecBole puts spaces between the values in a cell, but in other files a space is part of a category or of a title.
    """
    for at, name in enumerate(header[: data.num_columns]):
        if name.strip().endswith(":token_seq"):
            tokens = pc.replace_substring_regex(pc.ascii_trim_whitespace(data[at]), " +", "|")
            data = data.set_column(at, data.column_names[at], tokens)
        elif name.strip().endswith(":float_seq"):
            vectors = pc.replace_substring_regex(pc.ascii_trim_whitespace(data[at]), r"^([^\[].*)$", r"[\1]")
            data = data.set_column(at, data.column_names[at], vectors)
    return data


def without_filler_rows(data: pa.Table, header: Sequence[str]) -> pa.Table:
    """Drops empty rows, and the copies of the header that are left where files were joined end to end."""
    filler = pc.or_(*parallel.both(lambda: _empty_rows(data), lambda: _copies_of_header(data, header), data.num_rows))
    return data.filter(pc.invert(filler)) if pc.any(filler).as_py() else data


def _empty_rows(data: pa.Table) -> pa.ChunkedArray:
    """Whether each row is empty. The search usually ends at the first column."""
    empty = pa.scalar(True)
    for cells in data.columns:
        empty = pc.and_(empty, _blank(cells))
        if not pc.any(empty).as_py():
            break
    return empty


def _copies_of_header(data: pa.Table, header: Sequence[str]) -> pa.ChunkedArray:
    """Whether each row repeats the header. A quick test of the cells' ends usually shows that none does."""
    is_copy = pa.scalar(True)
    for cells, name in zip(data.columns, header, strict=False):
        is_copy = pc.and_(is_copy, pc.ends_with(cells, name))
        if not pc.any(is_copy).as_py():
            return is_copy
    for cells, name in zip(data.columns, header, strict=False):
        is_copy = pc.and_(is_copy, pc.equal(pc.utf8_trim(cells, ' "\ufeff'), name.strip()))
    return is_copy


def without_empty_columns(data: pa.Table) -> pa.Table:
    """Drops the columns with neither a name nor a value."""
    names = data.column_names
    return data.select([at for at, name in enumerate(names) if name or pc.all(_blank(data[at])).as_py() is False])


@dataclass(frozen=True)
class NamedRange:
    """An index of evenly spaced ids, which pandas saves as a note in the table's metadata and not as a column."""

    name: str
    start: np.int64
    step: np.int64

    def added_to(self, data: pa.Table, first_row: int = 0) -> pa.Table:
        """The rows with their ids as a first column. `first_row` is where they start in the whole table."""
        ids = self.start + self.step * np.arange(first_row, first_row + data.num_rows)
        return data.add_column(0, self.name, pa.array(ids))


def named_range(schema: pa.Schema, rows: int) -> NamedRange | None:
    """The range of user or item ids that pandas noted in the schema, if it has one id for each row."""
    with contextlib.suppress(LookupError, TypeError, ValueError, OverflowError, RecursionError):  # No such note.
        (index,) = schema.pandas_metadata["index_columns"]
        name, ids = index["name"], range(index["start"], index["stop"], index["step"])
        if isinstance(name, str) and role_of(name) in ("user", "item") and name not in schema.names:
            return NamedRange(name, np.int64(ids.start), np.int64(ids.step)) if len(ids) == rows else None
    return None


def with_named_range(data: pa.Table) -> pa.Table:
    """The whole table, with a column for any range of ids that pandas noted in its schema."""
    index = named_range(data.schema, data.num_rows)
    return index.added_to(data) if index else data


def without_index(raw: RawTable, *, is_part: bool = False) -> RawTable:
    """Drops the row numbers that pandas or R saved, which would pass for a feature or an outcome.

    An index that holds anything else may be the ids, so it is kept under the name "index".
    All the parts of a table must agree, so in a part only the column's type decides.
    """
    names, kept = raw.data.column_names, []
    for at, name in enumerate(names):
        if _SAVED_INDEX.fullmatch(name) or (at == 0 and not name):
            if pa.types.is_integer(raw.data.column(at).type) or (not is_part and _is_digits(raw.data.column(at))):
                continue
            names[at] = "index"
        kept.append(at)
    return replace(raw, data=raw.data.rename_columns(names).select(kept))


def _is_digits(values: pa.ChunkedArray) -> bool:
    """Whether a column is text that holds only whole numbers with no sign."""
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return pc.all(pc.ascii_is_decimal(pc.ascii_trim_whitespace(values))).as_py() is not False
    return False
