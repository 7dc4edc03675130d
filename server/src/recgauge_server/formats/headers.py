"""Names the columns of a text file: from its first row, from the caller, or as MovieLens does."""

import re
from collections.abc import Sequence

from recgauge_server.errors import listed
from recgauge_server.formats.source import Source
from recgauge_server.tables.roles import plain, role_of

RATINGS = ("user", "item", "rating", "timestamp")

_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_MOVIELENS_ROW = re.compile(r"\d+\t\d+\t(10|\d)(\.\d)?\t\d{9,10}")


def cleaned(cells: Sequence[str]) -> list[str]:
    """A header's cells without padding, and without the types that RecBole adds, as in "item_id:token"."""
    return [_RECBOLE_TYPE.sub("", cell.strip()) for cell in cells]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def id_roles(names: Sequence[str]) -> set[str]:
    """Which of the roles "user" and "item" these names spell."""
    named = {role_of(name) for name in names if len(name) < 40}
    return {role for role in ("user", "item") if role in named}


def is_header(names: Sequence[str]) -> bool:
    """Whether a row is surely a header. One cell such as "customer" might be a value, unless it comes first."""
    filled = [name for name in names if name]
    return len(id_roles(filled)) == 2 or bool(id_roles(filled[:1]))


def is_movielens(source: Source, rows: Sequence[Sequence[str]]) -> bool:
    """Whether each row is two whole ids, a rating up to 10 and a Unix time, as in MovieLens' u.data."""
    whole = [row for row in rows if len(row) == len(rows[0])]
    return source.kind.traits.holds_interactions and all(_MOVIELENS_ROW.fullmatch("\t".join(row)) for row in whole)


def column_names(source: Source, rows: Sequence[Sequence[str]], usual: Sequence[str]) -> tuple[list[str], bool]:
    """The columns' names, and whether the first row holds them.

    `usual` are the names that the format gives to a file with no header. A file whose first row may be data is refused
    unless the caller or the format names its columns.
    """
    first = cleaned(rows[0])
    if given := cleaned(source.options.header):
        if list(map(plain, given)) == list(map(plain, first)):
            return given, True
        if is_header(first) or _is_words_above_numbers(first, rows[1:]):
            source.malformed(
                f"it has a header of its own: {listed(first, 6)}. Drop the option header, "
                "and map the columns with columns={ROLE: NAME}, or --column ROLE=NAME."
            )
        ends_in_separator = len(first) == len(given) + 1 and not first[-1]
        if len(given) != len(first) and not ends_in_separator:
            source.malformed(
                f"the option header names {len(given)} columns, but the row has {len(first)}: {listed(first, 6)}. "
                "Give each column one name.",
                row=1,
            )
        return given, False
    if is_header(first):
        return first, True
    if usual:
        return list(usual), False
    if _counts_from_zero(first):
        source.malformed(
            f"its first row, {listed(first, 6)}, may be data or may number the columns. Replace it with a header, "
            f"or if it is data, name the columns: {source.header_option()}.{source.adjacency_cure()}"
        )
    if _is_data(first, rows[1:]):
        source.malformed(
            f"it has no header: the first row is {listed(first, 6)}. "
            f"Add one, or name the columns: {source.header_option()}.{source.adjacency_cure()}"
        )
    return first, True


def check_title(source: Source, title: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Refuses a file whose supposed title may be its header.

    A header is shorter than the rows below it if they hold lists or decimal commas that lack their quotes.
    """
    if len(title) < len(rows[0]) and not is_header(first := cleaned(rows[0])) and _is_data(first, rows[1:]):
        source.malformed(
            f"the row has {len(first)} cells, but the line above it has only {listed(title, 6)}. If that line is the "
            "header, put quotes around any cell that holds a list or a decimal comma. If the file has no header, "
            f"add one, or remove the line and name the columns: {source.header_option()}.{source.adjacency_cure()}",
            row=1,
        )


def _counts_from_zero(cells: Sequence[str]) -> bool:
    """Whether the filled cells are 0, 1, 2 and so on, as pandas heads columns that have no names."""
    filled = [cell for cell in cells if cell]
    return len(filled) >= 2 and filled == [str(at) for at in range(len(filled))]


def _is_words_above_numbers(first: Sequence[str], later: Sequence[Sequence[str]]) -> bool:
    """Whether the first row has no number, and some column holds only numbers below it."""
    whole = [row for row in later if len(row) == len(first)]
    if len(whole) < 2 or any(map(is_number, first)):
        return False
    return any(name and all(map(is_number, cells)) for name, *cells in zip(first, *whole, strict=True))


def _is_data(first: Sequence[str], later: Sequence[Sequence[str]]) -> bool:
    """Whether the first row looks like a row of data and not like a header."""
    if id_roles(first) and not is_number(first[0]):
        return False
    if any(map(is_number, first)):
        return True
    if not first or not first[0] or not later:
        return False
    # An id such as u17 differs from the one below it only in its digits, if at all. A column's name differs more.
    return re.sub(r"\d+", "0", first[0]) == re.sub(r"\d+", "0", later[0][0].strip())
