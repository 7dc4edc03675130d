"""Reads JSON Lines: one JSON object for each row."""

import bisect
import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from recgauge_server.errors import quoted
from recgauge_server.formats.ranx import has_ranx_shape
from recgauge_server.formats.source import Source
from recgauge_server.formats.text import as_one_value, first_lines
from recgauge_server.tables.raw import RawTable

_BLOCK = 4 * 2**20
_LARGEST_BLOCK = 2**31 - 1
_DEEPEST = 32
_CURE = 'Write one object per line, as pandas does with to_json(path, orient="records", lines=True).'


def read_json_lines(source: Source, text: pa.Buffer) -> RawTable:
    """The table in JSON Lines text, with a column for each key."""
    if not "".join(first_lines(text)).lstrip().startswith("{"):
        source.unreadable(f"it does not start with a JSON object. {_CURE}")
    if source.kind.traits.holds_pairs and has_ranx_shape(text):
        source.unreadable(
            "it is one JSON object, not one for each row. If its keys are users, each with an object of items, "
            f"say so: {source.format_option('ranx')}. If they are columns, save it again. {_CURE}"
        )
    blocks = _blocks(text)
    _check_shape(source, blocks)
    block_size = min(max(block.size for block in blocks) + 1, _LARGEST_BLOCK)
    try:
        data = _parse(text, block_size)
    except pa.ArrowInvalid as error:
        cause = str(error).removeprefix("JSON parse error: ").partition(" in row ")[0]
        source.malformed(
            f"it is not valid JSON Lines: {quoted(cause, 120)}. Write one object per line, with one type for each key.",
            _faulty_row(blocks),
        )
    # Arrow takes any text that looks like a date for one, though it may be an id or a segment's name.
    schema = pa.schema([field.with_type(_dates_as_text(field.type)) for field in data.schema])
    if schema != data.schema:
        data = _parse(text, block_size, schema)
    data.validate(full=True)
    if data.num_rows == 1 and all(map(_may_be_a_column, data.schema.types)):
        source.unreadable(f"it is one JSON object, not one for each row. {_CURE}")
    return RawTable(data)


def _may_be_a_column(kind: pa.DataType) -> bool:
    """Whether a value of this type may be a whole column: a list, or an object of plain values by row label."""
    if pa.types.is_struct(kind):
        return not any(pa.types.is_nested(field.type) for field in kind)
    return bool(pa.types.is_nested(kind))


def _check_shape(source: Source, blocks: Sequence[pa.Buffer]) -> None:
    """Refuses text that has too many keys or nests too deeply, before it is parsed.

    Arrow gives every object a cell for every key in the file, and recurses once for each level of nesting.
    """
    keys: set[bytes] = set()
    objects = 0
    for block in blocks:
        whole = as_one_value(block, pa.large_binary())
        # Split at the quotes that are not escaped: every second piece is then a string.
        parts = pc.split_pattern(pc.replace_substring_regex(whole, r'\\[\\"]', "_"), '"').flatten()
        strings, between = parts[1::2], parts[::2]
        is_key = pc.starts_with(pc.ascii_ltrim_whitespace(between[1:].view(pa.large_string())), ":")
        keys.update(pc.unique(strings[: len(is_key)].filter(is_key)).to_pylist())
        source.check_columns(len(keys))
        marks = np.frombuffer(between.buffers()[2] or b"", np.uint8)
        opens, closes = (marks == ord("{")) | (marks == ord("[")), (marks == ord("}")) | (marks == ord("]"))
        if np.cumsum(np.where(opens[opens | closes], 1, -1)).max(initial=0) > _DEEPEST:
            source.unreadable(f"its brackets are not closed, or nest more than {_DEEPEST} deep. {_CURE}")
        objects += int(np.count_nonzero(marks == ord("{")))
        source.check_bytes(4 * objects * len(keys))


def _dates_as_text(kind: pa.DataType) -> pa.DataType:
    """The type with text in place of each timestamp, inside lists and objects too."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_dates_as_text(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_dates_as_text(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _blocks(text: pa.Buffer) -> list[pa.Buffer]:
    """The text in blocks of about `_BLOCK` bytes, each of which ends with a whole line."""
    blocks, line_end = [], re.compile(rb"[\r\n]")
    while text.size:
        found = line_end.search(text, _BLOCK)
        end = found.end() if found else text.size
        blocks.append(text[:end])
        text = text[end:]
    return blocks


def _parse(text: pa.Buffer, block_size: int, schema: pa.Schema | None = None) -> pa.Table:
    return arrow_json.read_json(
        text, arrow_json.ReadOptions(block_size=block_size), arrow_json.ParseOptions(explicit_schema=schema)
    )


def _faulty_row(blocks: Sequence[pa.Buffer]) -> int | None:
    """The number of the first row that Arrow refuses, counted from 1; None if it cannot be found.

    Arrow does not say which line it stopped at, so this looks for the shortest run of lines that it refuses.
    """
    before = 0
    # The file's first line goes ahead of each block, to show the types that the others must have.
    first: list[bytes] = []
    for block in blocks:
        lines = list(filter(bytes.strip, block.to_pybytes().splitlines()))
        first = first or lines[:1]
        tried = first + lines
        if lines and _is_refused(tried, len(tried)):
            fewest_refused = bisect.bisect(range(len(tried)), False, lo=1, key=partial(_is_refused, tried))
            return before + max(fewest_refused - 1, 1)  # The line that was put ahead does not count.
        before += len(lines)
    return None


def _is_refused(lines: Sequence[bytes], count: int) -> bool:
    """Whether Arrow refuses the first `count` lines."""
    text = b"\n".join(lines[:count])
    try:
        _parse(pa.py_buffer(text), min(len(text) + 1, _LARGEST_BLOCK))
    except pa.ArrowInvalid:
        return True
    return False
