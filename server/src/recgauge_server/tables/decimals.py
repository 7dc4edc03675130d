"""Tells a decimal mark from a thousands mark, one column at a time."""

import re
from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

_THOUSANDS = {".": ",", ",": "."}
_CURE = 'Say which mark is the decimal one: recgauge.File(path, decimal=","), or --decimal , (or ".").'
_DECIMAL_COMMA = re.compile(r"\s*[+-]?[\d.]+,(\d{1,2}|\d{4,})\s*")
_DECIMAL_POINT = re.compile(r"\s*[+-]?([\d,]+\.(\d{1,2}|\d{4,})|0\.\d+)\s*")

Refuse = Callable[[pa.Array, str, str], None]
"""Fails the call, given a flag for each numeral, the problem and the cure."""


def shows_decimal_comma(rows: Sequence[Sequence[str]], separator: str = "") -> bool:
    """Whether a file's first rows suggest that the comma is its decimal mark.

    Semicolons between cells suggest it too, since spreadsheets use them where the comma is the decimal mark.
    """

    def shows(mark: str, number: re.Pattern[str]) -> bool:
        return any(number.fullmatch(cell) for row in rows for cell in row if mark in cell)

    return shows(",", _DECIMAL_COMMA) or (separator == ";" and not shows(".", _DECIMAL_POINT))


def with_decimal_points(numerals: pa.Array, stated: str, commas_elsewhere: bool, refuse: Refuse) -> pa.Array:
    """A column's distinct numerals with a decimal point and no thousands marks.

    Most columns can be read only one way. The `stated` mark settles those that are all like 1,234 or 1.234.
    """
    has_comma = pc.match_substring(numerals, ",")
    if not (pc.any(has_comma).as_py() or commas_elsewhere or stated == ","):
        return numerals
    fits = {mark: pc.match_substring_regex(numerals, _grammar(mark)) for mark in _THOUSANDS}
    only = {mark: pc.and_not(fits[mark], fits[other]) for mark, other in _THOUSANDS.items()}
    shown = [mark for mark in _THOUSANDS if pc.any(only[mark]).as_py()]
    if len(shown) == 2:
        rarer = min(shown, key=lambda mark: (mark == stated, pc.sum(only[mark]).as_py()))
        refuse(only[rarer], "{} has another decimal mark than other rows", "Use one mark in the whole column.")
    mark = shown[0] if shown else stated
    if not mark:
        marked = pc.and_(fits["."], pc.match_substring_regex(numerals, "[.,]"))
        refuse(marked, "{} may be a fraction or a number of thousands", _CURE)
        return numerals
    plain = pc.replace_substring(pc.replace_substring(numerals, _THOUSANDS[mark], ""), ",", ".")
    return pc.if_else(fits[mark], plain, numerals)


def _grammar(mark: str) -> str:
    """The pattern of a number with this decimal mark, and perhaps with the other mark between thousands."""
    whole = rf"(\d*|[1-9]\d{{0,2}}([{_THOUSANDS[mark]}]\d{{3}})+)"
    return rf"^[+-]?{whole}([{mark}]\d*)?(e[+-]?\d+)?$"
