"""Reads a file of any supported format: inflates it, tells its format, and calls that format's reader."""

from dataclasses import replace

import pyarrow as pa

from recgauge_server.errors import CallError, Reason, quoted, suggestion
from recgauge_server.formats import formats
from recgauge_server.formats.adjacency import read_adjacency
from recgauge_server.formats.arrow import read_arrow
from recgauge_server.formats.compression import inflated
from recgauge_server.formats.delimited import read_delimited
from recgauge_server.formats.json_lines import read_json_lines
from recgauge_server.formats.movielens import read_movielens
from recgauge_server.formats.options import FileOptions
from recgauge_server.formats.parquet import read_parquet
from recgauge_server.formats.ranx import read_ranx
from recgauge_server.formats.source import Source
from recgauge_server.formats.text import as_utf8
from recgauge_server.formats.tidy import without_index
from recgauge_server.formats.trec import read_trec
from recgauge_server.limits import Limits
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.raw import RawTable

__all__ = ["FileOptions", "read_file"]

_READERS = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "parquet": read_parquet,
    "arrow": read_arrow,
    "jsonl": read_json_lines,
    "movielens": read_movielens,
    "trec": read_trec,
    "adjacency": read_adjacency,
    "ranx": read_ranx,
}
_BINARY = ("parquet", "arrow")
_SELF_NAMING = (*_BINARY, "jsonl")
_ONLY_PAIRS = ("adjacency", "ranx")


def read_file(table: TableKey, content: pa.Buffer, options: FileOptions, limits: Limits) -> RawTable:
    """The table in a file. How a file with no header is read depends on the kind of table that it is sent as."""
    source = Source(table, options, limits)
    _check_options(source)
    try:
        raw = _read(source, content)
    except MemoryError:
        raise  # Arrow's is an ArrowException too, but says nothing about the file.
    except pa.ArrowNotImplementedError as error:
        source.unreadable(f"it uses a feature that cannot be read: {quoted(error, 200)}. Save it with plain types.")
    except (pa.ArrowException, OSError, UnicodeError) as error:
        source.unreadable(f"the file is damaged or cut short: {quoted(error, 200)}. Save it again.")
    source.check_rows(raw.data.num_rows)
    return replace(raw, date_order=options.date_order)


def _check_options(source: Source) -> None:
    options = source.options
    if options.format and options.format not in _READERS:
        problem = (
            f"{quoted(options.format)} is not a file format.{suggestion(options.format, _READERS)} "
            f"The formats are {', '.join(_READERS)}."
        )
    elif options.format in _ONLY_PAIRS and not source.kind.traits.holds_pairs:
        problem = f"the format {options.format} holds users' items, and this table does not. Drop the format."
    elif options.format in _ONLY_PAIRS and options.header:
        problem = f"the columns of the format {options.format} are fixed. Drop the option header, or the format."
    elif options.decimal not in ("", ".", ","):
        problem = f'decimal is "." or ",", not {quoted(options.decimal)}.'
    elif options.date_order not in ("", "day_first", "month_first"):
        problem = f'date_order is "day_first" or "month_first", not {quoted(options.date_order)}.'
    else:
        return
    raise CallError(Reason.INVALID_REQUEST, problem, table=source.table)


def _read(source: Source, content: pa.Buffer) -> RawTable:
    source.check_bytes(content.size)
    content = inflated(source, content)
    form = formats.binary_format(source, content)
    if form not in _BINARY:
        content = as_utf8(source, content)
        form = form or formats.text_format(source, content)
    if source.options.header and form in _SELF_NAMING:
        source.malformed(
            f"a {form} file names its own columns. Drop the option header, "
            "and map them with columns={ROLE: NAME}, or --column ROLE=NAME."
        )
    raw = _READERS[form](source, content)
    return without_index(raw)
