"""Reads numbers from a column that no metric has asked for, and whose faults must therefore refuse nothing."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Floats, Integers
from recgauge_server.tables.column import is_text
from recgauge_server.tables.table import Table

_NUMBER = r"(?i)^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"


def peek_numbers(table: Table, position: int, rows: Integers | None) -> Floats:
    """A column's values in these rows, or in all for None, with NaN for whatever is not a number.

    Each cell is read by itself, so that the result does not depend on which other rows are in the part.
    """
    values = table.peek(position).values
    if rows is not None:
        values = values.take(rows)
    if is_text(values.type):
        texts = pc.replace_substring(pc.utf8_trim_whitespace(values), ",", ".")
        values = pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, None)
    elif not any(is_kind(values.type) for is_kind in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)):
        return np.full(len(values), np.nan)
    numbers: Floats = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return numbers
