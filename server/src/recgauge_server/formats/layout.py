"""Finds the separator and the header of delimited text from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.formats.headers import cleaned, id_roles, is_header
from recgauge_server.formats.source import Source

# Where several fit equally, the earlier wins: cells hold commas and spaces more often than tabs.
_SEPARATORS = "\t;|, "


@dataclass(frozen=True)
class Row:
    """One row's cells, and the range of lines that it takes up. A quoted cell may span several lines."""

    cells: list[str]
    first_line: int
    next_line: int


@dataclass(frozen=True)
class Layout:
    """How a delimited file is laid out: its separator, its first rows, and any title above them."""

    separator: str
    rows: list[Row]
    """The first rows that are not empty, from the header on."""
    title: list[str]
    """The cells of the last row above those, if there is one."""


def find_layout(source: Source, lines: Sequence[str]) -> Layout:
    """The layout of a file that starts with these lines. Each separator is tried, and the likeliest wins."""
    stated = re.fullmatch(r'"?sep=([\t -!#-/:-@|^~])"?[,;\t]*\s*', lines[0], re.IGNORECASE) if lines else None
    if stated:  # Excel's first line, such as "sep=;".
        lines = ["", *lines[1:]]
        separators = stated[1]
    elif source.options.format == "tsv":
        separators = "\t"
    else:
        separators = _SEPARATORS
    readings = {separator: _rows(source, lines, separator) for separator in separators}
    separator = max(separators, key=lambda each: _likelihood(source, each, readings))
    rows = readings[separator]
    if not rows:
        source.unreadable("the file is empty, or starts with nothing but empty rows. Save it again.")
    source.check_columns(max(len(row.cells) for row in rows))
    start = _header_position(rows)
    # With no header there is nothing to tell a title from a faulty first row.
    if source.options.header and not is_header(cleaned(rows[start].cells)):
        start = 0
    return Layout(separator, rows[start:], title=rows[start - 1].cells if start else [])


def _rows(source: Source, lines: Sequence[str], separator: str) -> list[Row]:
    """The rows that are not empty, as this separator divides them."""
    if separator == " ":
        lines = [line.strip(" \r\n") + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    try:
        for cells in reader:
            if "".join(cells).strip():
                rows.append(Row(cells[: source.limits.max_table_columns + 1], start, reader.line_num))
            start = reader.line_num
    except csv.Error:
        pass  # A cell is too long for Python's reader. The rows before it show the layout.
    return rows


def _usual_shape(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells, and of filled ones, in the later rows."""
    counts = Counter((len(row.cells), _filled_count(row)) for row in rows[len(rows) // 2 :])
    return max(counts, key=lambda shape: (counts[shape], shape), default=(0, 0))


def _filled_count(row: Row) -> int:
    """The number of filled cells after the first.

    The first is not counted because a title fills it, and the header of an index does not.
    """
    return sum(1 for cell in row.cells[1:] if cell.strip())


def _id_count(row: Row) -> int:
    """How many of the roles "user" and "item" the row's cells spell."""
    return len(id_roles(cleaned(row.cells[:50])))


def _likelihood(source: Source, separator: str, readings: Mapping[str, Sequence[Row]]) -> tuple[int, ...]:
    """A key that is larger for the separator that is likelier to be the file's.

    Among those that give several columns, it prefers in turn: as many columns as the caller named, any mark over a
    space, a header that names the ids, and more rows of one width.
    """
    rows = readings[separator]
    if not rows:
        return (-1,)
    width, _ = _usual_shape(rows)
    ids = max((_id_count(row) for row in rows if len(row.cells) > 1), default=0)
    rows_of_usual_width = sum(1 for row in rows if len(row.cells) == width)
    if separator == " " and (width < 2 or any(len(row.cells) != width for row in rows[_header_position(rows) :])):
        return (-1,)
    if width < 2 and ids < 2:
        # Each line is one cell, unless the first shows otherwise.
        return (0, len(rows[0].cells) > 1)
    fits_header = width == len(source.options.header) and not _leaves_cells_joined(source, separator, readings)
    return (1, fits_header, separator != " ", ids, rows_of_usual_width)


def _leaves_cells_joined(source: Source, separator: str, readings: Mapping[str, Sequence[Row]]) -> bool:
    """Whether this separator gives the caller's number of columns only by leaving the real one inside the cells.

    The real one divides every row alike. It is a tab, or a mark that gives more columns and would be part of an id.
    """
    header, rows = source.options.header, readings[separator]
    ids = [cell for name, cell in zip(header, rows[-1].cells, strict=False) if id_roles([name])]
    for other, divided in readings.items():
        widths = {len(row.cells) for row in divided}
        if other in (separator, " ") or len(widths) != 1 or widths == {1}:
            continue
        if other == "\t" or (min(widths) > len(header) and any(other in cell for cell in ids)):
            return True
    return False


def _header_position(rows: Sequence[Row]) -> int:
    """The position of the row at which the table starts, below any title.

    That is the first row that is as full as the data or names the ids, unless it is a note above a better header.
    """
    width, filled = _usual_shape(rows)

    def starts_table(row: Row) -> bool:
        if len(row.cells) >= width and _filled_count(row) >= filled:
            return True
        return _id_count(row) == 2 or (_id_count(row) == 1 and len(row.cells) == width and _filled_count(row) > 0)

    first = next(at for at, row in enumerate(rows) if starts_table(row))
    for at in range(first + 1, min(first + 20, len(rows) - 1)):
        row = rows[at]
        set_apart = at == first + 1 or row.first_line > rows[at - 1].next_line
        if set_apart and _id_count(row) > _id_count(rows[first]) and is_header(cleaned(row.cells)):
            return at
    return first
