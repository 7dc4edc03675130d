"""The loops that code and hash whole-number ids. The rules of `kernels` hold here too."""

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.compiling import array, kernel

_LONGS = array("int64")
_at = np.uint64


@kernel([array("uint32"), _LONGS], array("uint32", readonly=False), "int64", "int64")
def code_by_hashing(ids: Integers, keys: Integers, first_key: int, bits: int) -> tuple[Integers, int]:
    """Set each row's key: `first_key` plus the number of distinct ids that came before its own first did.

    It returns the distinct ids in that order, and the number of rows that it coded. It stops early once its hash table
    of 2^bits slots is half full, or if ids crowd into the same slots so often that hashing would be slow.
    """
    slots = np.zeros(1 << bits, np.uint32)  # One more than the place in `distinct`, or 0 for a free slot.
    distinct = np.empty(len(slots) // 2, np.int64)
    shift, last_slot = np.uint64(64 - bits), np.uint64(len(slots) - 1)
    found, steps_left = 0, 4 * len(ids)
    for row in range(len(ids)):
        own = np.int64(ids[row])
        mixed = np.uint64(own) * np.uint64(0x9E3779B97F4A7C15)
        slot = ((mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)) >> shift
        while slots[slot] != 0 and distinct[_at(slots[slot] - 1)] != own:
            slot = (slot + np.uint64(1)) & last_slot
            steps_left -= 1
        if steps_left < 0 or (slots[slot] == 0 and found == len(distinct)):
            return distinct[:found], row
        if slots[slot] == 0:
            distinct[found] = own
            found += 1
            slots[slot] = found
        keys[row] = first_key + slots[slot] - 1
    return distinct[:found], len(ids)


@kernel(_LONGS, array("uint64", readonly=False))
def hash_numerals(numbers: Integers, hashes: Integers) -> None:
    """Set each of `hashes` to what `hash_texts` gives for the number written in decimal, without making the text."""
    digits, ten, prime = np.empty(20, np.uint64), np.uint64(10), np.uint64(0x100000001B3)
    for row in range(len(numbers)):
        state, rest = np.uint64(0xCBF29CE484222325), np.uint64(numbers[row])
        if numbers[row] < 0:
            state, rest = (state ^ np.uint64(ord("-"))) * prime, ~rest + np.uint64(1)
        count = 0
        while count == 0 or rest != 0:
            digits[_at(count)] = rest % ten
            rest //= ten
            count += 1
        for place in range(count - 1, -1, -1):
            state = (state ^ (digits[_at(place)] + np.uint64(ord("0")))) * prime
        hashes[row] = state


@kernel(array("int32"), array("uint8"), array("int64", readonly=False))
def read_numerals(offsets: Integers, characters: Integers, numbers: Integers) -> bool:
    """Set each number from its group of characters. False unless all are 1 to 18 digits with no needless 0 in front."""
    for row in range(len(numbers)):
        start, end = offsets[row], offsets[row + 1]
        if not 0 < end - start <= 18 or (characters[start] == ord("0") and end - start > 1):
            return False
        number = np.int64(0)
        for place in range(_at(start), _at(end)):
            digit = np.int64(characters[place]) - ord("0")
            if not 0 <= digit <= 9:
                return False
            number = 10 * number + digit
        numbers[row] = number
    return True
