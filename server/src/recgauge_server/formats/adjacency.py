"""Reads adjacency lists, as LightGCN and NGCF keep their data: each line is a user, and then that user's items."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Flags
from recgauge_server.errors import quoted
from recgauge_server.formats.headers import is_header
from recgauge_server.formats.source import Source
from recgauge_server.formats.text import filled_lines
from recgauge_server.tables.raw import RawTable

_CURE = "Correct or remove the line, or send a table with one row per user and item."


def looks_like_adjacency(lines: Sequence[str]) -> bool:
    """Whether these lines hold nothing but ids with spaces between them, and some hold more than others."""
    filled = [line.strip() for line in lines if line.strip()]
    widths = {len(line.split()) for line in filled}
    return len(widths) > 1 and all(re.fullmatch(r"[\w .-]+", line) and not is_header(line.split()) for line in filled)


def read_adjacency(source: Source, text: pa.Buffer) -> RawTable:
    """A row for each user and item. In a model's lists, the order of a line's items is their rank."""
    lines = _lines(source, text)
    source.check_rows(pc.sum(pc.count_substring(lines, " ")).as_py() or 0)
    cells = pc.split_pattern(lines, " ")
    widths = pc.list_value_length(cells).to_numpy()
    starts = np.cumsum(widths) - widths
    line_of_cell = np.repeat(np.arange(len(lines)), widths)
    ranks = np.arange(len(line_of_cell)) - starts[line_of_cell]  # A line's user has the rank 0.
    is_item = ranks > 0
    users = pc.dictionary_encode(cells.flatten().take(starts))
    columns = {"user": users.take(line_of_cell[is_item]), "item": cells.flatten().filter(is_item)}
    if source.kind.traits.is_ranked:
        again = np.ones(len(lines), bool)
        again[np.unique(users.indices.to_numpy(), return_index=True)[1]] = False
        _refuse_lines(source, lines, again, "is a second list for its user")
        columns["rank"] = pa.array(ranks[is_item]).cast(pa.large_string())
    return RawTable(pa.table(columns), from_text=True)


def _lines(source: Source, text: pa.Buffer) -> pa.Array:
    """The lines of ids, with one space between each two. A line that would only pass for ids is refused."""
    lines = pc.utf8_trim(pc.replace_substring_regex(filled_lines(text), r"[\s,;\x{a0}]{2,}|[\t,;\x{a0}]", " "), " ")
    lines = lines.filter(pc.not_equal(lines, ""))
    if len(lines) and is_header(lines[0].as_py().split(maxsplit=2)[:2]):
        lines = lines[1:]
    has_marks = pc.match_substring_regex(lines, r"""[\[\](){}"'|#=]|:( |$|-?\d*\.\d)|(^| )-?\d*\.\d+( |$)""")
    _refuse_lines(source, lines, np.asarray(has_marks), "is not a user and then their items")
    # Among whole numbers, a line with words is a title, a second header or a total.
    has_words = np.asarray(pc.match_substring_regex(lines, r"[^\d -]"))
    if 2 * np.count_nonzero(has_words) < len(lines):
        _refuse_lines(source, lines, has_words, "is not whole numbers, as most lines are")
    return lines


def _refuse_lines(source: Source, lines: pa.Array, faulty: Flags, problem: str) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        source.malformed(f"{quoted(lines[row].as_py())} {problem}. {_CURE}", row + 1)
