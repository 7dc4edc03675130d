"""Reads the JSON of ranx and pytrec_eval: an object of users, each an object of items and their grades or scores."""

import json
from collections import Counter
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.errors import listed, quoted
from recgauge_server.formats.headers import id_roles
from recgauge_server.formats.source import Source
from recgauge_server.formats.text import as_one_value, line_ends, pieces
from recgauge_server.tables.kinds import Kind
from recgauge_server.tables.raw import RawTable

_KEY = r'"(?:[^"\\]|\\.)*"\s*:\s*'
_NUMBER = r"(?:-?\d[\d.eE+-]*|-?Infinity|NaN)"
_ITEM = rf'{_KEY}(?:{_NUMBER}|"{_NUMBER}")\s*'
_USER = rf"{_KEY}\{{\s*(?:{_ITEM}(?:,\s*{_ITEM})*)?\}}\s*"
_WHOLE_FILE = rf"\A\s*\{{\s*(?:{_USER}(?:,\s*{_USER})*)?\}}\s*\z"
# Whole users, and then whole items of the next user.
_SOUND_START = rf"\A\s*(?:\{{\s*(?:{_USER},\s*)*(?:{_USER}|{_KEY}\{{\s*(?:{_ITEM},\s*)*)?)?"


def has_ranx_shape(text: pa.Buffer) -> bool:
    """Whether the text is one JSON object of objects of numbers. pandas saves a table of numbers in that shape too."""
    return bool(pc.match_substring_regex(as_one_value(text, pa.large_string()), _WHOLE_FILE)[0].as_py())


def read_ranx(source: Source, text: pa.Buffer) -> RawTable:
    """A row for each user and item. Its number is a score in a model's output, and otherwise a relevance."""
    if not has_ranx_shape(text):
        _refuse_first_fault(source, text)
    source.check_rows(pc.count_substring_regex(as_one_value(text, pa.large_string()), r'"\s*:\s*[^\s{]')[0].as_py())
    try:
        # Numbers stay as they were spelt, and objects become lists of pairs so that a repeated key is not lost.
        users = json.loads(
            str(text, "utf-8"), object_pairs_hook=list, parse_int=str, parse_float=str, parse_constant=str
        )
    except json.JSONDecodeError as error:
        source.unreadable(f"it is not valid JSON: {quoted(error, 120)}. Save it again.")
    names = [user for user, _ in users]
    _check_users(source, names)
    owners = np.repeat(np.arange(len(users)), [len(items) for _, items in users])
    columns = {
        "user": pa.DictionaryArray.from_arrays(owners, pa.array(names, pa.large_string())),
        "item": pa.array([item for _, items in users for item, _ in items], pa.large_string()),
        _role_of_numbers(source): pa.array([number for _, items in users for _, number in items], pa.large_string()),
    }
    return RawTable(pa.table(columns), from_text=True)


def _refuse_first_fault(source: Source, text: pa.Buffer) -> NoReturn:
    rest = pc.replace_substring_regex(as_one_value(text, pa.large_string()), _SOUND_START, "")[0].as_buffer()
    line = sum(map(line_ends, pieces(text[: text.size - rest.size]))) + 1
    shown = quoted(rest[:60].to_pybytes().decode(errors="ignore")) if rest.size else "its end"
    source.unreadable(
        f"from line {line:,}, at {shown}, it is not one JSON object of users, "
        'such as {"u1": {"a": 1, "b": 2}}. Correct it, or drop the format.'
    )


def _check_users(source: Source, names: list[str]) -> None:
    if len(id_roles(names)) == 2:
        source.malformed(
            f"its keys, {listed(names, 6)}, name columns and not users. Drop the format, and write one object per "
            'line, as pandas does with to_json(path, orient="records", lines=True).'
        )
    for name, count in Counter(names).most_common(1):
        if count > 1:
            source.malformed(f"the user {quoted(name)} comes more than once. Give each user one object.")


def _role_of_numbers(source: Source) -> str:
    if source.kind in (Kind.PREDICTIONS, Kind.PERTURBED_PREDICTIONS):
        return "prediction"
    return "score" if source.kind.traits.is_output else "relevance"
