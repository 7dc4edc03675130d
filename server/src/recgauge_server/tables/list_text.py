"""Splits lists that were saved as text: [1, 2], ['a' 'b'], [np.int64(1), np.int64(2)], 1|2."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.errors import Reason
from recgauge_server.limits import Limits
from recgauge_server.tables.column import Column

_BRACKETED = r"(?s)^\s*(\[.*\]|\(.*\)|\{.*\}|set\(\))\s*$"
_NUMPY_SCALAR = r"""np\.\w+\(('[^']*'|"[^"]*"|[^()]*)\)"""
_BARE = r"""[^\s,'"\[\](){}\\\x1f]+"""
_QUOTED = r"""'[^'\\\x1f]*'|"[^"\\\x1f]*\""""
# Quoted values may hold commas and spaces, so a control character is put between them to split at.
_AFTER_QUOTED = "\x1f"
_CURE = "Write it as [1, 2] or ['a', 'b'], with scores in a column of their own, or send one row per item."


def is_bracketed(cells: pa.Array) -> bool:
    """Whether at least one cell is filled, and every filled cell is in brackets."""
    filled = cells.filter(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
    return bool(pc.all(pc.match_substring_regex(filled, _BRACKETED)).as_py())


def split_lists(column: Column, limits: Limits, *, needs_brackets: bool) -> pa.Array | None:
    """Each cell as a list of texts; None if the cells are single values. One separator serves the whole column."""
    cells = pc.utf8_trim_whitespace(column.values.cast(pa.large_string())).fill_null("")
    if needs_brackets or _any(cells, r"^[\[({]"):
        cells = _without_brackets(column, cells)
        separator = "," if _any(cells, ",") else " "
    elif found := next((mark for mark in "|;, " if _any(cells, f"[{mark}]")), None):
        cells, separator = pc.utf8_rtrim(cells, f"{found} "), found
    else:
        return None
    shortened = pc.match_substring_regex(cells, r"(^|[\s,])\.\.\.($|[\s,])")
    _refuse(column, shortened, '{} was shortened with "..." when it was saved')

    if _any(cells, """(^|[\\s,])['"]"""):
        cells, separator = _without_quotes(column, cells), _AFTER_QUOTED
    else:
        # Pairs such as (7, 0.9) and 7:0.9 would pass for ids.
        _refuse(column, pc.match_substring_regex(cells, r"[\[\](){}]|:\s*-?\d*\.\d"), "{} is not a plain list")
    return _split(column, cells, separator, limits)


def _without_brackets(column: Column, cells: pa.Array) -> pa.Array:
    """The text between each cell's brackets, with np.int64(7) written as 7."""
    bracketed = pc.match_substring_regex(cells, _BRACKETED)
    _refuse(column, pc.and_not(pc.not_equal(cells, ""), bracketed), "{} is not a whole list in brackets")
    cells = pc.utf8_trim(pc.replace_substring_regex(cells, r"^set\(\)$|^.|.$", ""), " ,\t\r\n")
    return pc.replace_substring_regex(cells, _NUMPY_SCALAR, r"\1") if _any(cells, r"np\.") else cells


def _without_quotes(column: Column, cells: pa.Array) -> pa.Array:
    """Each cell's values without their quotes, and with `_AFTER_QUOTED` between them."""
    value = f"(?:{_QUOTED}|{_BARE})"
    _refuse(column, _unlike(cells, rf"^({value}((\s*,\s*|\s+){value})*)?$"), "{} cannot be read as a list")
    template = r"\1\2\3" + _AFTER_QUOTED
    cells = pc.replace_substring_regex(cells, rf"""(?:'([^']*)'|"([^"]*)"|({_BARE}))[\s,]*""", template)
    return pc.utf8_slice_codeunits(cells, 0, -1)


def _split(column: Column, cells: pa.Array, separator: str, limits: Limits) -> pa.Array:
    """Each cell split at the separator, once the values have been counted against the limit on rows."""
    spaced = separator == " "
    count = pc.count_substring_regex(cells, r"\s+") if spaced else pc.count_substring(cells, separator)
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    limits.check("max_table_rows", (pc.sum(count).as_py() or 0) + len(cells) - cells.null_count, table=column.table)
    if spaced:
        return pc.ascii_split_whitespace(cells)
    lists = pc.split_pattern(cells, separator)
    if separator == _AFTER_QUOTED:
        return lists
    return type(lists).from_arrays(lists.offsets, pc.utf8_trim_whitespace(lists.values))


def _any(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _unlike(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.invert(pc.match_substring_regex(cells, pattern))


def _refuse(column: Column, faulty: pa.Array, problem: str) -> None:
    column.refuse_rows(Reason.MALFORMED_TABLE, np.asarray(faulty), problem, _CURE)
