"""Reads what describes an item from the cells of the `items` table: categories, an embedding or numeric columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Floats, Integers
from recgauge_server.errors import CallError, Reason, listed
from recgauge_server.limits import Limits
from recgauge_server.tables import roles
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.list_text import is_bracketed, split_lists
from recgauge_server.tables.null_words import is_null_word
from recgauge_server.tables.table import Table

# MovieLens has words of its own for a film with no genre.
_ALSO_NULL = ("", "(no genres listed)")
_NUMBER = r"(?i)^([+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?|true|false)$"
_NUMBERS_IN_BRACKETS = r"^[\[{]\s*(np\.\w+\()?[+-]?\.?\d"
_EMBEDDING_HEADERS = {"embedding", "embeddings", "vector", "factors"}
# Titles, and the row numbers that dataframes save.
_LABEL_HEADERS = re.compile(r".*title|(item|movie|product)?name|index|indexlevel\d+|unnamed\d+|")
_OTHER_ROLES = ("item", "user", "categories", "fold", "timestamp")


@dataclass(frozen=True)
class _Members(Column):
    """The values in a column of lists. A fault in one names the row of its list."""

    owners: Integers | None = None

    def refuse(self, reason: Reason, problem: str, row: int | None = None) -> NoReturn:
        super().refuse(reason, problem, row if row is None or self.owners is None else self.owners[row])


def _members(column: Column, lists: pa.Array) -> tuple[_Members, Integers]:
    """The values in a column of lists, end to end, and the length of each list."""
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)
    owners = np.repeat(np.arange(len(lists)), lengths)
    return _Members(column.table, column.name, pa.chunked_array([lists.flatten()]), owners=owners), lengths


def _is_list(values: pa.Array) -> bool:
    return hasattr(values.type, "value_field") and not pa.types.is_map(values.type)


def _filled(texts: pa.Array) -> pa.Array:
    """The texts without padding, and with null where one stands for nothing."""
    texts = pc.utf8_trim_whitespace(texts.cast(pa.large_string()))
    return pc.if_else(is_null_word(texts, also=_ALSO_NULL), None, texts)


def _holding(column: Column, cells: pa.Array) -> Column:
    return replace(column, data=pa.chunked_array([cells]))


def category_members(column: Column, limits: Limits) -> tuple[Integers, Integers, list[str]]:
    """The row and the code of every category that is named, and the name of each code."""
    cells = column.values
    if is_text(cells.type):
        cells = _split_categories(column, _filled(cells), limits)
    if _is_list(cells):
        members, lengths = _members(column, cells)
        rows = np.repeat(np.arange(len(cells)), lengths)
        codes, names = replace(members, from_text=True).categories
    else:
        rows, (codes, names) = np.arange(len(cells)), _holding(column, cells).categories
    filled = _filled(pa.array(names, pa.large_string()))
    real = np.asarray(filled.is_valid())
    kept = real[codes]
    return rows[kept], (np.cumsum(real, dtype=np.int32) - 1)[codes[kept]], filled.drop_null().to_pylist()


def group_members(table: Table, column: Column, limits: Limits) -> tuple[Integers, Integers, list[str]]:
    """The same for any column of `items`. Only categories and lists are split, since a name may hold a comma."""
    others = [table.headers[position] for position in table.positions_besides("categories")]
    is_categories = column.name not in others or roles.role_of(column.name) == "categories"
    if is_categories or _is_list(column.values):
        return category_members(column, limits)
    codes, names = column.categories
    named = [name for name in names if name]  # The empty text comes last.
    rows = np.flatnonzero(codes < len(named))
    return rows, codes[rows], named


def _split_categories(column: Column, cells: pa.Array, limits: Limits) -> pa.Array:
    """Each cell as a list of categories.

    One separator serves the whole column. A space never separates, so "Science Fiction" is one category.
    """
    if is_bracketed(cells) or pc.any(pc.starts_with(cells, "[")).as_py():
        return split_lists(_holding(column, cells), limits, needs_brackets=True)
    for separator in "|;,":
        if count := pc.sum(pc.count_substring(cells, separator)).as_py():
            limits.check("max_table_rows", count + len(cells), table=column.table)
            return pc.split_pattern(cells, separator)
    return cells


@dataclass(frozen=True)
class Features:
    """The columns from which the items' vectors can be read."""

    table: Table
    embeddings: Sequence[Column]
    numeric: Sequence[Column]

    def __bool__(self) -> bool:
        return bool(self.embeddings or self.numeric)

    def read(self, limits: Limits) -> list[tuple[Column, Floats]]:
        """Each column that is used, with its values shaped (rows, features)."""
        if not self:
            problem = (
                f"no column holds features. The table has {listed(self.table.headers)}. "
                "Add numeric columns, or one with a list of numbers for each item."
            )
            raise CallError(Reason.MISSING_COLUMN, problem, table=self.table.name)
        if len(self.embeddings) > 1:
            problem = f"the embedding could be any of {listed(each.name for each in self.embeddings)}. Send only one."
            raise CallError(Reason.AMBIGUOUS_COLUMN, problem, table=self.table.name)
        if self.embeddings:
            return [(self.embeddings[0], _embedding(self.embeddings[0], limits))]
        return [(column, column.numbers_or_nan[:, None]) for column in self.numeric]


def find_features(table: Table, besides: Sequence[str] = ()) -> Features:
    """The columns of the `items` table that hold embeddings or, if none does, numbers."""
    columns = [
        table.probe(position)
        for position in table.positions_besides("item", "categories", "value", *besides)
        if roles.role_of(header := table.headers[position]) not in _OTHER_ROLES
        and not _LABEL_HEADERS.fullmatch(roles.plain(header))
    ]
    embeddings = [column for column in columns if _is_embedding(column)]
    return Features(table, embeddings, [] if embeddings else [each for each in columns if _is_numeric(each.values)])


def _mostly(texts: pa.Array, pattern: str) -> bool:
    """Whether most of the texts match.

    It does not ask for all, so that a slip in one cell is refused and does not make the column pass for words.
    """
    return (pc.mean(pc.match_substring_regex(_filled(texts), pattern)).as_py() or 0) > 0.5


def _is_numeric(values: pa.Array) -> bool:
    if is_text(values.type):
        return _mostly(values, _NUMBER)
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(is_kind(values.type) for is_kind in kinds) and not pc.all(values.is_null(nan_is_null=True)).as_py()


def _is_embedding(column: Column) -> bool:
    values = column.values
    if _is_list(values):
        return _is_numeric(_members(column, values)[0].values)
    is_named = roles.plain(column.name) in _EMBEDDING_HEADERS
    return is_text(values.type) and _mostly(values, r"\d[\s,;|]" if is_named else _NUMBERS_IN_BRACKETS)


def _embedding(column: Column, limits: Limits) -> Floats:
    """The column's vectors, shaped (rows, features). A row that has none gets NaN."""
    lists = column.values
    if is_text(lists.type):
        lists = split_lists(_holding(column, _filled(lists)), limits, needs_brackets=False)
    members, lengths = _members(column, lists)
    filled = lengths > 0
    width = int(lengths[filled.argmax()])
    problem = f"its list does not have {width:,} numbers, as that of row {filled.argmax() + 1} has"
    column.refuse_rows(Reason.MALFORMED_TABLE, filled & (lengths != width), problem, "Give every row as many.")
    limits.check("max_table_bytes", 8 * width * len(lengths), table=column.table)
    vectors = np.full((len(lengths), width), np.nan)
    vectors[filled] = members.numbers_or_nan.reshape(-1, width)
    return vectors
