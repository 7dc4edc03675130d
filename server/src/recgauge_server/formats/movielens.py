"""Reads MovieLens' files, whose cells are separated by "::" and never quoted."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.errors import quoted
from recgauge_server.formats.delimited import read_delimited
from recgauge_server.formats.headers import RATINGS, column_names, is_number
from recgauge_server.formats.source import Source
from recgauge_server.formats.text import HEAD_LINES, filled_lines
from recgauge_server.tables.decimals import shows_decimal_comma
from recgauge_server.tables.kinds import Kind
from recgauge_server.tables.raw import RawTable

_MOVIES = ("item", "title", "categories")
_USERS = ("user", "gender", "age", "occupation", "zip")


def read_movielens(source: Source, text: pa.Buffer) -> RawTable:
    """The table in a MovieLens file. Every cell stays text."""
    lines = filled_lines(text)
    if not len(lines) or "::" not in lines[0].as_py():
        return read_delimited(source, text)  # The oldest data set has tabs.
    cells = pc.split_pattern(lines, "::")
    widths = pc.list_value_length(cells)
    source.check_columns(pc.max(widths).as_py())
    sample = cells[:HEAD_LINES].to_pylist()
    names, has_header = column_names(source, sample, _usual_names(source, sample[0]))
    header_lines = 1 if has_header else 0
    ragged = pc.index(pc.not_equal(widths, len(names)), True).as_py()
    if ragged >= 0:
        source.malformed(
            f'{quoted(lines[ragged].as_py())} does not have {len(names)} cells separated by "::". '
            "Correct or remove the row.",
            ragged + 1 - header_lines,
        )
    data = pa.table([pc.list_element(cells[header_lines:], at) for at in range(len(names))], names)
    return RawTable(data, from_text=True, decimal_comma=shows_decimal_comma(sample), decimal=source.options.decimal)


def _usual_names(source: Source, first: Sequence[str]) -> Sequence[str]:
    """The columns of ratings.dat, movies.dat or users.dat, if the first row fits that file; otherwise none."""
    if source.kind.traits.holds_interactions and len(first) == len(RATINGS) and all(map(is_number, first[2:])):
        return RATINGS
    if source.kind is Kind.ITEMS and len(first) == len(_MOVIES) and is_number(first[0]) and not is_number(first[2]):
        return _MOVIES
    if source.kind is Kind.USERS and len(first) == len(_USERS) and first[1] in ("F", "M"):
        return _USERS
    return ()
