"""The order in which a column's segments are given."""

import re
from collections.abc import Iterable, Sequence

import pyarrow as pa

from recgauge_server.tables.column import Column, is_text

_NUMBER = r"[+-]?(?:inf\b|\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)"
_LEADING_NUMBER = re.compile(rf"([\[(<>≤≥= ]*)({_NUMBER})", re.IGNORECASE)
_INTERVAL = re.compile(rf"\({_NUMBER}, ?{_NUMBER}[)\]]|\[{_NUMBER}, ?{_NUMBER}\)")


def declared_order(column: Column) -> list[str]:
    """The categories of an ordered categorical column, from first to last. Empty for any other column."""
    values, _ = column.runs
    if not (pa.types.is_dictionary(values.type) and values.type.ordered and is_text(values.type.value_type)):
        return []
    names: list[str] = values.dictionary.to_pylist()
    return names


def is_interval(text: str) -> bool:
    """Whether the text names a bin as pandas does, such as "(0, 5]"."""
    return bool(_INTERVAL.fullmatch(text))


def in_segment_order(names: Iterable[str], declared: Sequence[str] = ()) -> list[str]:
    """The distinct names in order, and last the empty name, which stands for no value.

    The declared order comes first. Names that start with a number, as "5-9" and "(10, 20]" do, go by that number. The
    others follow in the order of their text.
    """
    place = {name: number for number, name in enumerate(declared)}

    def key(name: str) -> tuple[int, bool, float, bool, str]:
        found = _LEADING_NUMBER.match(name)
        if found is None:
            return place.get(name, len(declared)), True, 0.0, False, name
        return place.get(name, len(declared)), False, float(found[2]), "<" not in found[1], name

    return [*sorted(set(names) - {""}, key=key), ""]
