"""One JSON object per line."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from recgauge_server.errors import quoted
from recgauge_server.tables.files.source import Source
from recgauge_server.tables.files.text import as_one_value, first_lines
from recgauge_server.tables.raw import RawTable

_BLOCK = 4 * 2**20
_DEEPEST = 32
_CURE = 'Write one object per line, as pandas does with to_json(path, orient="records", lines=True).'


def read_json_lines(source: Source, text: pa.Buffer) -> RawTable:
    if not "".join(first_lines(text)).lstrip().startswith("{"):
        source.unreadable(f"it does not start with a JSON object. {_CURE}")
    _check_shape(source, text)
    data = _parse(source, text, None)
    # Arrow takes any text that looks like a date for one, though it may be an id or a segment's name.
    if dates := [field.with_type(pa.string()) for field in data.schema if pa.types.is_timestamp(field.type)]:
        data = _parse(source, text, pa.schema(dates)).select(data.column_names)
    data.validate(full=True)
    if data.num_rows == 1 and all(pa.types.is_nested(field.type) for field in data.schema):
        source.unreadable(f"it is one JSON object, not one for each row. {_CURE}")
    return RawTable(data)


def _check_shape(source: Source, text: pa.Buffer) -> None:
    """Arrow gives every object a cell for every key in the file, and recurses once for each level of nesting."""
    keys: set[bytes] = set()
    objects = 0
    for block in _blocks(text):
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


def _blocks(text: pa.Buffer) -> list[pa.Buffer]:
    """Whole lines, about a block at a time."""
    blocks, line_end = [], re.compile(rb"[\r\n]")
    while text.size:
        found = line_end.search(text, _BLOCK)
        end = found.end() if found else text.size
        blocks.append(text[:end])
        text = text[end:]
    return blocks


def _parse(source: Source, text: pa.Buffer, schema: pa.Schema | None) -> pa.Table:
    def parse(block_size: int) -> pa.Table:
        return arrow_json.read_json(
            text, arrow_json.ReadOptions(block_size=block_size), arrow_json.ParseOptions(explicit_schema=schema)
        )

    try:
        return parse(_BLOCK)
    except pa.ArrowInvalid:
        pass
    try:
        # In one block, a line may be of any length, and Arrow's row numbers count from the start of the file.
        return parse(min(text.size + 1, 2**31 - 1))
    except pa.ArrowInvalid as error:
        cause, _, row = str(error).removeprefix("JSON parse error: ").partition(" in row ")
        source.malformed(
            f"it is not valid JSON Lines: {quoted(cause, 200)}. Write one object per line, with one type for each key.",
            int(row) + 1 if row.isdecimal() else None,
        )
