"""The loops that join events to users and add them up, in one pass and with no sort.

A hash table is an array of (slots, 2), whose length is a power of two. A slot holds a key and its code, or the code -1
if it is free. A taken slot passes a key on to the next one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.compiling import array, kernel

_CODES = array("int32")
_LONGS = array("int64")
_DOUBLES = array("float64")
_TIMES = [_LONGS, _DOUBLES]
_NEW_CODES = array("int32", readonly=False)
_at = np.uint64
_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)

NOBODY = -1
"""The code of a key that a hash table lacks."""


@kernel(array("int64", 2, readonly=False), _LONGS, _NEW_CODES)
def insert(slots: Integers, keys: Integers, codes: Integers) -> int:
    """Fill an empty hash table, coding the keys in order of first appearance. Returns how many are distinct."""
    mask, count, bits = _at(len(slots) - 1), 0, keys.view(np.uint64)
    for row in range(len(keys)):
        slot = ((bits[row] ^ (bits[row] >> _HALF)) * _MIX >> _HALF) & mask
        while slots[slot, 1] != NOBODY and slots[slot, 0] != keys[row]:
            slot = (slot + _at(1)) & mask
        if slots[slot, 1] == NOBODY:
            slots[slot, 0], slots[slot, 1] = keys[row], count
            count += 1
        codes[row] = slots[slot, 1]
    return count


@kernel(array("int64", 2), _LONGS, _NEW_CODES)
def find(slots: Integers, keys: Integers, codes: Integers) -> None:
    """Set each key's code in a hash table."""
    mask, bits = _at(len(slots) - 1), keys.view(np.uint64)
    for row in range(len(keys)):
        slot = ((bits[row] ^ (bits[row] >> _HALF)) * _MIX >> _HALF) & mask
        while slots[slot, 0] != keys[row] and slots[slot, 1] != NOBODY:
            slot = (slot + _at(1)) & mask
        codes[row] = slots[slot, 1]


@kernel(_CODES, _TIMES, "int64")
def earliest_rows(codes: Integers, times: NDArray[Any], count: int) -> Integers:
    """For each of `count` codes, the first of the rows with its least time, or -1 if it has no row."""
    rows = np.full(count, -1, np.int64)
    for row in range(len(codes)):
        known = rows[_at(codes[row])]
        if known < 0 or times[row] < times[known]:
            rows[_at(codes[row])] = row
    return rows


@kernel(_CODES, _DOUBLES, array("float64", 2, readonly=False))
def add_up(codes: Integers, values: Floats, sums: Floats) -> None:
    """Add each value to the sum of its code. `sums` is (codes, 2): a sum, and what rounding has lost of it.

    The two together are the exact sum to some 30 digits (Knuth's two-sum), so the order of the rows does not decide
    which users tie.
    """
    for row in range(len(codes)):
        code, value = _at(codes[row]), values[row]
        before = sums[code, 0]
        after = before + value
        added = after - before
        sums[code, 0] = after
        sums[code, 1] += (before - (after - added)) + (value - added)
