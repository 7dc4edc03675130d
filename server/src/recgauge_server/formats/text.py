"""Decodes a file's bytes to UTF-8 text, and finds and counts its lines."""

import codecs
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.formats.source import Source

HEAD_LINES = 100
"""A file's layout is told from this many lines."""
_HEAD_BYTES = 2**20
_PIECE = 2**20
# Python offers these as encodings, but no file is saved in them, and some take quadratic time.
_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")
_CURE = 'Save it as UTF-8, or name its encoding: recgauge.File(path, encoding="{0}"), or --encoding {0}.'


def as_utf8(source: Source, content: pa.Buffer) -> pa.Buffer:
    """The file's text in UTF-8, without a byte-order mark. Bytes that are not valid in its encoding are refused."""
    encoding = _encoding(source)
    content = _without_mark(content)
    try:
        text = str(content, encoding)
    except UnicodeDecodeError as error:
        line = sum(map(line_ends, pieces(content[: error.start]))) + 1
        source.unreadable(
            f"line {line:,} is not valid {encoding.upper()}. {_CURE.format('NAME')} "
            "Windows programs usually write cp1252 or utf-16."
        )
    if "\0" in text[:_HEAD_BYTES]:
        source.unreadable(f"it holds zero bytes, so it is not {encoding.upper()} text. {_CURE.format('utf-16-le')}")
    if encoding != "utf-8":
        content = _without_mark(pa.py_buffer(text.encode()))
        source.check_bytes(content.size)
    if content.size > source.limits.max_table_rows:
        check_lines(source, count_lines(content))
    return content


def _encoding(source: Source) -> str:
    """Python's name for the encoding that the caller stated, which is UTF-8 by default."""
    asked = source.options.encoding or "utf-8"
    try:
        name = codecs.lookup(asked).name
        if name not in _NOT_FOR_FILES and "a".encode(name):
            return name
    except (LookupError, ValueError):
        pass
    problem = f"{quoted(asked)} is not a text encoding. Usual ones are utf-8, cp1252, latin-1 and utf-16."
    raise CallError(Reason.INVALID_REQUEST, problem, table=source.table)


def _without_mark(content: pa.Buffer) -> pa.Buffer:
    return content[3:] if content[:3].to_pybytes() == codecs.BOM_UTF8 else content


def pieces(content: pa.Buffer) -> Iterator[bytes]:
    """The content in pieces of `_PIECE` bytes, so that it is never copied whole."""
    return (content[start : start + _PIECE].to_pybytes() for start in range(0, content.size, _PIECE))


def line_ends(piece: bytes) -> int:
    """The number of line feeds, or of carriage returns if there is no line feed."""
    return int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n"))) or piece.count(b"\r")


def count_lines(text: pa.Buffer) -> int:
    """The number of lines. A last line counts whether or not it has an end."""
    ended_lines = sum(map(line_ends, pieces(text)))
    last_byte = text[max(text.size - 1, 0) :].to_pybytes()
    return ended_lines if last_byte in (b"", b"\r", b"\n") else ended_lines + 1


def check_lines(source: Source, lines: int) -> None:
    """Refuse too many rows before they are parsed. Some lines may be a title or a header."""
    if lines > source.limits.max_table_rows + HEAD_LINES:
        source.check_rows(lines)


def first_lines(text: pa.Buffer) -> list[str]:
    """The first `HEAD_LINES` lines, with their ends.

    Only the first `_HEAD_BYTES` are read. A line that is cut short there is left out, unless it is one of the first
    two.
    """
    lines = text[:_HEAD_BYTES].to_pybytes().splitlines(keepends=True)
    if text.size > _HEAD_BYTES and len(lines) > 2:
        lines.pop()
    return [line.decode(errors="ignore") for line in lines[:HEAD_LINES]]


def as_one_value(text: pa.Buffer, kind: pa.DataType) -> pa.Array:
    """The whole text as a large string or binary array of length 1, for Arrow's kernels. Nothing is copied."""
    return pa.Array.from_buffers(kind, 1, [None, pa.py_buffer(np.array([0, text.size], np.int64)), text])


def filled_lines(text: pa.Buffer) -> pa.Array:
    """Every line that is not blank, without the space around it."""
    lines = pc.split_pattern(as_one_value(text, pa.large_string()), "\n").flatten()
    lines = pc.ascii_trim_whitespace(lines)
    if pc.any(pc.match_substring(lines, "\r")).as_py():
        lines = pc.ascii_trim_whitespace(pc.split_pattern(lines, "\r").flatten())
    return lines.filter(pc.not_equal(lines, ""))
