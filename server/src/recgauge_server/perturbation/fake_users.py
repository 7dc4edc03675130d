"""Ids for fake users, of the same type as the real ones."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.ids import Ids


def fake_ids(column: Column, taken: Ids, count: int) -> pa.Array:
    """`count` ids, as text, that are not among those `taken`.

    If the real ids are numbers, these start past twice the largest, since the next numbers belong to users yet to
    come. Otherwise they are fake-1, fake-2 and so on.
    """
    is_whole = pc.match_substring_regex(taken.texts, r"^-?\d+$")
    numeric = not is_text(column.values.type) or pc.all(is_whole).as_py()
    largest = pc.max(taken.texts.filter(is_whole).cast(pa.float64())).as_py() if numeric else 0
    # Doubles, and so JavaScript, hold no whole number past 2**53.
    first = 2 * int(largest) + 1 if 0 <= largest < 2**51 else 1
    candidates = pa.array(first + np.arange(count + len(taken))).cast(pa.large_string())
    if not numeric:
        candidates = pc.utf8_replace_slice(candidates, 0, 0, "fake-")
    return candidates.filter(pc.invert(pc.is_in(candidates, taken.texts)))[:count]


def with_fakes(column: Column, fakes: pa.Array) -> pa.Array:
    """The column followed by these ids, in its own type or, if they do not fit that, as 64-bit integers."""
    real = column.values
    if column.from_text and (ending := re.fullmatch(r"-?\d+([.,]0*)", real[0].as_py().strip())):
        # Ids that were saved as 42.0 are only read as 42 if all are.
        fakes = pc.replace_substring_regex(fakes, r"^(\d+)$", rf"\1{ending[1]}")
    kind = pa.float64() if pa.types.is_floating(real.type) else real.type
    try:
        return pa.concat_arrays([real.cast(kind), fakes.cast(kind)])
    except pa.ArrowInvalid:
        return pa.concat_arrays([real.cast(pa.int64()), fakes.cast(pa.int64())])
