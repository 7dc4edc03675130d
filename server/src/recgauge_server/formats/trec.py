"""Reads TREC's judgements and runs.

A judgement is a topic, an iteration, a document and a relevance. A line of a run is a topic, Q0, a document, a rank, a
score and a tag. Topics are read as users, and documents as items.
"""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.errors import quoted
from recgauge_server.formats.headers import is_number
from recgauge_server.formats.source import Source
from recgauge_server.formats.text import filled_lines
from recgauge_server.tables.raw import RawTable

_QRELS = {"user": 0, "item": 2, "relevance": 3}
RUN_RANK = "run_rank"
"""The header of a run's ranks. It spells no role, since a run is ordered by its scores and many write 0 throughout."""
_RUN = {"user": 0, "item": 2, RUN_RANK: 3, "score": 4}
_GRADE = re.compile(r"-?\d{1,3}")


def looks_like_trec(source: Source, lines: Sequence[str]) -> bool:
    """Whether the first line, and more than nine in ten of all these lines, are TREC's.

    A few faulty lines do not change the answer, so that they are later reported as faulty TREC lines.
    """
    name = source.options.name.lower()
    named = "qrel" in name or name.endswith((".trec", ".run", ".trec.gz", ".run.gz"))

    def fits(cells: Sequence[str]) -> bool:
        if len(cells) == 4:
            return bool(_GRADE.fullmatch(cells[3])) and (cells[1] in ("0", "Q0") or (named and is_number(cells[1])))
        return len(cells) >= 6 and is_number(cells[4]) and (named or cells[1].upper() == "Q0")

    fitting = [fits(line.split(maxsplit=6)) for line in lines if not line.startswith("#")]
    return bool(fitting) and fitting[0] and fitting.count(True) > 0.9 * len(fitting)


def read_trec(source: Source, text: pa.Buffer) -> RawTable:
    """The table in a TREC file. A run must be sent as a model's output, and judgements as any other table."""
    if source.options.header:
        source.malformed("the columns of a TREC file are fixed. Drop the option header, or the format.")
    lines = filled_lines(text)
    lines = lines.filter(pc.invert(pc.starts_with(lines, "#")))
    # Anything may follow a run's tag.
    cells = pc.ascii_split_whitespace(lines, max_splits=6)
    widths = pc.list_value_length(cells)
    expects_run = source.kind.traits.is_output
    is_run = widths[0].as_py() > 4 if len(lines) else expects_run
    faulty = pc.less(widths, 6) if is_run else pc.not_equal(widths, 4)
    if (row := pc.index(faulty, True).as_py()) >= 0:
        needed = "topic, Q0, document, rank, score and tag" if is_run else "topic, iteration, document and relevance"
        source.malformed(f"{quoted(lines[row].as_py())} is not a TREC line of {needed}. Correct or remove it.", row + 1)
    if is_run != expects_run:
        what, place = ("a TREC run", "recommendations") if is_run else ("TREC judgements", "test")
        source.malformed(f"it holds {what}. Send it as {place}, or name its columns: {source.header_option()}.")
    positions = _RUN if is_run else _QRELS
    columns = {name: pc.list_element(cells, at) for name, at in positions.items()}
    return RawTable(pa.table(columns), from_text=True, decimal=source.options.decimal)
