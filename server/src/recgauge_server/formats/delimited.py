"""Reads CSV and other delimited text. Every cell stays text, exactly as it was spelt."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from recgauge_server.errors import quoted
from recgauge_server.formats.adjacency import looks_like_adjacency
from recgauge_server.formats.headers import RATINGS, check_title, column_names, is_movielens
from recgauge_server.formats.layout import find_layout
from recgauge_server.formats.source import Source
from recgauge_server.formats.text import as_one_value, count_lines, first_lines, line_ends, pieces
from recgauge_server.formats.tidy import (
    refuse_totals,
    with_recbole_sequences,
    without_empty_columns,
    without_filler_rows,
    without_underline,
)
from recgauge_server.tables.decimals import shows_decimal_comma
from recgauge_server.tables.kinds import Kind
from recgauge_server.tables.raw import RawTable

# No row may be longer than a block.
_BLOCK = 4 * 2**20


def read_delimited(source: Source, text: pa.Buffer) -> RawTable:
    """The table in delimited UTF-8 text, without any title, empty rows or repeated headers."""
    lines = first_lines(text)
    layout = find_layout(source, lines)
    separator, rows = layout.separator, [row.cells for row in layout.rows]
    if source.kind.traits.holds_pairs and len(rows[0]) == 1 and looks_like_adjacency(lines):
        source.malformed(f"its lines hold different numbers of cells.{source.adjacency_cure()}")
    is_ratings_file = separator == "\t" and not layout.title and is_movielens(source, rows)
    if layout.title and not source.options.header:
        check_title(source, layout.title, rows)
    names, has_header = column_names(source, rows, usual=RATINGS if is_ratings_file else ())
    sample = rows[1:] if has_header else rows
    if sample and all(len(row) == len(names) + 1 and not row[-1].strip() for row in sample):
        names.append("")  # A separator ends each row but the header.

    first_data_line = layout.rows[0].next_line if has_header else layout.rows[0].first_line
    body = text[len("".join(lines[:first_data_line]).encode()) :]
    has_quotes = _holds(body, b'"')
    body = _without_padding(body, separator, has_quotes)
    data = _parse(source, body, separator, len(names), has_quotes).rename_columns(names)
    data = without_filler_rows(without_underline(data), rows[0] if has_header else names)
    refuse_totals(source, data)
    if has_header and source.kind is Kind.ITEMS:
        data = with_recbole_sequences(data, rows[0])
    data = without_empty_columns(data)
    decimal_comma = shows_decimal_comma(sample, separator)
    return RawTable(data, from_text=True, decimal_comma=decimal_comma, decimal=source.options.decimal)


def _without_padding(body: pa.Buffer, separator: str, has_quotes: bool) -> pa.Buffer:
    """Removes the spaces that Arrow would misread: those that align columns, and those before a quote."""
    quoted_cell = r'"(?:[^"]|"")*"'
    if separator == " ":
        body = _replaced(body, rf"({quoted_cell})|( ) +", r"\1\2")
        return _replaced(body, rf"({quoted_cell})|\A | \z| ?([\r\n]+) ?", r"\1\2")
    mark = _in_pattern(separator)
    if has_quotes and _holds(body, b" ") and _matches(body, rf'(?:\A|[{mark}\r\n]) +"'):
        return _replaced(body, rf"(\A|[{mark}\r\n]) *({quoted_cell})", r"\1\2")
    return body


def _holds(body: pa.Buffer, byte: bytes) -> bool:
    return any(byte in piece for piece in pieces(body))


def _in_pattern(separator: str) -> str:
    """The separator, escaped for a regular expression."""
    return rf"\x{ord(separator):02x}"


def _matches(body: pa.Buffer, pattern: str) -> bool:
    return bool(pc.match_substring_regex(as_one_value(body, pa.large_binary()), pattern)[0].as_py())


def _replaced(body: pa.Buffer, pattern: str, replacement: str) -> pa.Buffer:
    return pc.replace_substring_regex(as_one_value(body, pa.large_binary()), pattern, replacement)[0].as_buffer()


def _parse(source: Source, body: pa.Buffer, separator: str, width: int, has_quotes: bool) -> pa.Table:
    """The rows below the header, as `width` columns of text. A row that cannot be parsed is refused by its number."""
    keys = [str(position) for position in range(width)]
    kind = pa.string() if body.size < 2**31 else pa.large_string()
    if not body.size:
        return pa.table({key: pa.array([], kind) for key in keys})

    def parse(on_ragged_row: Callable[[arrow_csv.InvalidRow], str] | None) -> pa.Table:
        return arrow_csv.read_csv(
            body,
            # Arrow numbers the rows only when it reads on one thread.
            arrow_csv.ReadOptions(column_names=keys, block_size=_BLOCK, use_threads=not on_ragged_row),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, invalid_row_handler=on_ragged_row
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, kind), check_utf8=False),
        )

    # A file that fails the quick reading is read again, to skip its empty rows or to find the faulty one.
    ragged = _RaggedRows(separator)
    try:
        data = parse(None)
    except pa.ArrowInvalid:
        try:
            data = parse(ragged)
        except pa.ArrowInvalid:
            _check_quotes(source, body, separator)
            ragged.refuse(source)
            source.malformed(f"a row is longer than {_BLOCK // 2**20} MiB. Send one row per user and item.")
    if has_quotes and data.num_rows != count_lines(body):
        _check_quotes(source, body, separator)
    return data


def _check_quotes(source: Source, body: pa.Buffer, separator: str) -> None:
    """Refuses a quote that is never closed, which Arrow would let swallow the rows after it."""
    ends = _in_pattern(separator) + r"\r\n"
    # Text may follow a closing quote only in a cell of one line, where no row can have been swallowed.
    cell = rf'"(?:[^"]|"")*" *|"(?:[^"\r\n]|"")*"[^"{ends}][^{ends}]*|[^"{ends}][^{ends}]*|'
    rest = _replaced(body, rf"\A(?:(?:{cell})(?:[{ends}]|\z))*", "")
    if rest.size:
        row = sum(map(line_ends, pieces(body[: body.size - rest.size]))) + 1
        shown = quoted(rest[:200].to_pybytes().splitlines()[0].decode(errors="replace"))
        source.malformed(f"the quote that opens {shown} is not closed. Close it, or remove it.", row)


class _RaggedRows:
    """Arrow's handler for rows of the wrong width. It skips empty ones, and stops at the first that is not empty."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._skipped = 0
        self._faulty: arrow_csv.InvalidRow | None = None

    def __call__(self, row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(f'{self._separator} \t\r\n"\x1a'):
            self._faulty = row
            return "error"
        self._skipped += 1
        return "skip"

    def refuse(self, source: Source) -> None:
        """Refuses the file for the row that stopped the parser, if there was one."""
        if (row := self._faulty) is None:
            return
        cure = (
            f"Put quotes around any cell that holds {quoted(self._separator)}, or name every column."
            if row.actual_columns > row.expected_columns
            else "Complete or remove the row."
        )
        source.malformed(
            f"{quoted(row.text)} has {row.actual_columns} {'cell' if row.actual_columns == 1 else 'cells'}, "
            f"where the table has {row.expected_columns}. {cure}",
            row.number - self._skipped,
        )
