"""The few loops that NumPy cannot do in one pass.

Once compiled, they release the interpreter's lock. They do not check their arguments, so codes must be in range and
offsets must ascend. Group g of an array is `array[offsets[g]:offsets[g + 1]]`. The busiest loops index with `_at(i)`,
which is unsigned, so that numba need not test for a negative index.
"""

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays import day_kernels, id_kernels, joining_kernels, ranking_kernels, roc_kernels
from recgauge_server.arrays.compiling import Kernel, array, kernel

_BYTES = array("uint8")
_CODES = array("int32")
_LONGS = array("int64")
_DOUBLES = array("float64")
_KEYS = [array("uint16"), array("uint32"), _LONGS]
_NEW_LONGS = array("int64", readonly=False)
_SHORT_RUN = 128
_TILE = 2048  # Rows that stay in the fastest cache through several simple loops.
_at = np.uint64


def compile_all() -> None:
    """Compile every kernel, so that no call has to wait for one."""
    Kernel.allowance = 0
    modules = (day_kernels, id_kernels, joining_kernels, ranking_kernels, roc_kernels)
    for each in [*globals().values(), *(each for module in modules for each in vars(module).values())]:
        if isinstance(each, Kernel):
            _ = each.compiled


@kernel(_KEYS, array("bool_", readonly=False))
def mark(keys: Integers, present: Flags) -> None:
    """Set `present[keys] = True`, without the copy of the keys as 64-bit integers that NumPy would make."""
    for key in keys:
        present[key] = True


@kernel(_CODES, _KEYS, array("int32", readonly=False))
def look_up(table: Integers, keys: Integers, found: Integers) -> None:
    """Set `found[:] = table[keys]`, without copying the keys."""
    for row in range(len(keys)):
        found[row] = table[keys[row]]


@kernel(_CODES, "int64")
def count_codes(codes: Integers, count: int) -> Integers:
    """How often each of `count` codes occurs. Unlike `np.bincount`, it does not copy the codes."""
    counts = np.zeros(count, np.int64)
    for code in codes:
        assert 0 <= code < count
        counts[_at(code)] += 1
    return counts


@kernel(_CODES, "int64", _NEW_LONGS, _NEW_LONGS)
def order_by_code(codes: Integers, first_row: int, free: Integers, order: Integers) -> None:
    """A counting sort: put each row's number, counted from `first_row`, at the next `free` place of its code."""
    for row in range(len(codes)):
        code = _at(codes[row])
        order[_at(free[code])] = first_row + row
        free[code] += 1


@kernel(_LONGS, _LONGS, array("int64", readonly=False))
def count_up_from(firsts: Integers, offsets: Integers, numbers: Integers) -> None:
    """Fill each group of `numbers` with consecutive numbers, from its entry of `firsts` on."""
    for group in range(len(firsts)):
        shift = firsts[group] - offsets[group]
        for row in range(offsets[group], offsets[group + 1]):
            numbers[_at(row)] = row + shift


@kernel(_LONGS, _LONGS)
def count_below(values: Integers, bounds: Integers) -> Integers:
    """`np.searchsorted(values, bounds)` for bounds that ascend too, by one merge."""
    counts, value, bound = np.full(len(bounds), len(values), np.int64), 0, 0
    while value < len(values) and bound < len(bounds):
        # Which of the two comes next cannot be predicted, so both steps are taken without a branch.
        is_below = values[_at(value)] < bounds[_at(bound)]
        counts[_at(bound)] = value + int(is_below)
        value, bound = value + int(is_below), bound + int(not is_below)
    return counts


def _copy_stretches(values: Integers, starts: Integers, offsets: Integers, moved: Integers) -> None:
    """Fill each group of `moved` with consecutive values, from its entry of `starts` on."""
    for group in range(len(starts)):
        source, target = _at(starts[group]), _at(offsets[group])
        for place in range(_at(offsets[group + 1] - offsets[group])):
            moved[target + _at(place)] = values[source + _at(place)]


copy_stretches = Kernel(
    _copy_stretches,
    [
        f"({array(kind)}, {_LONGS}, {_LONGS}, {array(kind, readonly=False)})"
        for kind in ("uint8", "uint16", "uint32", "int64")
    ],
    linear=True,
)


@kernel(_LONGS, _LONGS, _NEW_LONGS)
def order_within(offsets: Integers, keys: Integers, order: Integers) -> None:
    """Fill each group of `order` with the stable order that sorts its keys: short runs, then merges of doubling width.

    In a short run, a row's place is the number of rows that come before it. Counting them needs no branch.
    """
    spare = np.empty(offsets[-1] - offsets[0], np.int64)
    for group in range(len(offsets) - 1):
        start, end = offsets[group], offsets[group + 1]
        for first in range(start, end, _SHORT_RUN):
            run = keys[first : min(first + _SHORT_RUN, end)]
            for row in range(len(run)):
                key, before = run[row], 0
                for other in range(len(run)):
                    before += int((run[other] < key) | ((run[other] == key) & (other < row)))
                order[_at(first + before)] = first + row
        width = _SHORT_RUN
        while width < end - start:
            for first in range(start, end - width, 2 * width):
                for left in range(width):
                    spare[left] = order[first + left]
                left, right, place, last = 0, first + width, first, min(first + 2 * width, end)
                while left < width:
                    if right < last and keys[order[right]] < keys[spare[left]]:
                        order[place] = order[right]
                        right += 1
                    else:
                        order[place] = spare[left]
                        left += 1
                    place += 1
            width *= 2


@kernel(_LONGS, _CODES, "int64")
def repeats(offsets: Integers, items: Integers, item_count: int) -> Flags:
    """Whether each row's item came earlier in its group."""
    last_group = np.full(item_count, -1, np.int32)
    repeated = np.empty(len(items), np.bool_)
    for group in range(len(offsets) - 1):
        for row in range(_at(offsets[group]), _at(offsets[group + 1])):
            item = _at(items[row])
            repeated[row] = last_group[item] == group
            last_group[item] = group
    return repeated


@kernel(_LONGS, _CODES, "int64")
def has_repeats(offsets: Integers, items: Integers, item_count: int) -> bool:
    """Whether any group holds an item twice. The offsets may be those of only some of the groups."""
    last_row = np.full(item_count, -1, np.int32)
    for group in range(len(offsets) - 1):
        start, end = _at(offsets[group]), _at(offsets[group + 1])
        # Marking every row first and then looking is quicker than doing both at once, where each look waits for a mark.
        for row in range(start, end):
            last_row[_at(items[row])] = row - start
        differences = 0
        for row in range(start, end):
            differences |= int(last_row[_at(items[row])]) ^ int(row - start)
        if differences:
            return True
    return False


@kernel(_LONGS, _CODES, _LONGS, _CODES, "int64")
def join(
    offsets: Integers, items: Integers, other_offsets: Integers, other_items: Integers, item_count: int
) -> tuple[Integers, Integers]:
    """The rows whose item is in the same group of the other table, and the first such row there."""
    marker = np.full(item_count, -1, np.int32)
    rows = np.empty(offsets[-1] - offsets[0], np.int64)
    other_rows = np.empty(len(rows), np.int64)
    found = 0
    for group in range(len(offsets) - 1):
        other_start = other_offsets[group]
        for other in range(other_offsets[group + 1] - 1, other_start - 1, -1):
            marker[_at(other_items[_at(other)])] = other
        for row in range(_at(offsets[group]), _at(offsets[group + 1])):
            # Every row is written, and one without a match is overwritten by the next. That is quicker than a branch.
            other = marker[_at(items[row])]
            rows[_at(found)], other_rows[_at(found)] = row, other
            found += int(other >= other_start)  # Marks left by earlier groups are lower.
    return rows[:found], other_rows[:found]


@kernel(_LONGS, _LONGS)
def count_below_both(x: Integers, y: Integers) -> Integers:
    """For each row, the number of rows that are lower in both x and y.

    x must ascend, and y must be in range(len(y)). A Fenwick tree holds the y of the rows with a lower x.
    """
    tree = np.zeros(len(y) + 1, np.int32)
    counts = np.zeros(len(y), np.int64)
    inserted = 0
    for row in range(len(x)):
        while x[inserted] < x[row]:
            node = y[inserted] + 1
            while node < len(tree):
                tree[node] += 1
                node += node & -node
            inserted += 1
        node = y[row]
        while node > 0:
            counts[row] += tree[node]
            node -= node & -node
    return counts


@kernel(_LONGS, _BYTES)
def hash_texts(offsets: Integers, characters: Integers) -> Integers:
    """The 64-bit FNV-1a hash of each group of bytes."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for text in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for place in range(offsets[text], offsets[text + 1]):
            state = (state ^ np.uint64(characters[place])) * np.uint64(0x100000001B3)
        hashes[text] = state
    return hashes


@kernel(_CODES, _CODES, _LONGS, _CODES)
def among_sorted(users: Integers, items: Integers, offsets: Integers, sorted_items: Integers) -> Flags:
    """Whether each row's item is in its user's group, which ascends. The rows may be in any order."""
    # A user's signature has a bit set for each of their items, modulo 64. A row whose bit is clear needs no search.
    signature = np.zeros(len(offsets) - 1, np.int64)
    for user in range(len(signature)):
        for place in range(offsets[user], offsets[user + 1]):
            signature[user] |= np.int64(1) << (sorted_items[place] & 63)
    found = np.zeros(len(users), np.bool_)
    for row in range(len(users)):
        if (signature[users[row]] >> (items[row] & 63)) & 1:
            low, high = offsets[users[row]], offsets[users[row] + 1]
            while high - low > 1:
                middle = (low + high) // 2
                if sorted_items[middle] <= items[row]:
                    low = middle
                else:
                    high = middle
            found[row] = sorted_items[low] == items[row]
    return found


@kernel(_CODES, _LONGS, _LONGS)
def among_largest(codes: Integers, keys: Integers, offsets: Integers) -> Flags:
    """Whether each key is, or ties with, one of its code's n largest, where n is the size of that code's group.

    Nothing is sorted: each group is a heap with its least key first.
    """
    heaps = np.full(offsets[-1], -(2**63), np.int64)
    least = np.full(len(offsets) - 1, 2**63 - 1, np.int64)
    for code in range(len(least)):
        if offsets[code + 1] > offsets[code]:
            least[code] = -(2**63)
    for row in range(len(codes)):
        code, key = codes[row], keys[row]
        if key > least[_at(code)]:
            start, size, node = offsets[code], offsets[code + 1] - offsets[code], 0
            while 2 * node + 1 < size:
                child = 2 * node + 1
                if child + 1 < size and heaps[start + child + 1] < heaps[start + child]:
                    child += 1
                if heaps[start + child] >= key:
                    break
                heaps[start + node] = heaps[start + child]
                node = child
            heaps[start + node] = key
            least[code] = heaps[start]
    found = np.empty(len(codes), np.bool_)
    for row in range(len(codes)):
        found[row] = keys[row] >= least[_at(codes[row])]
    return found


@kernel(_LONGS, _LONGS, _CODES, _CODES, _LONGS, "int64", linear=False)
def fill_lists(
    offsets: Integers, seen_offsets: Integers, seen: Integers, candidates: Integers, seeds: Integers, item_count: int
) -> Integers:
    """Each group's distinct unseen candidates: the first ones or, if there are seeds, ones drawn at random.

    There must be enough of them. Draws are the high bits of Knuth's 64-bit congruential generator.
    """
    taken_by = np.full(item_count, -1, np.int32)
    items = np.empty(offsets[-1], np.int32)
    for group in range(len(offsets) - 1):
        for row in range(seen_offsets[group], seen_offsets[group + 1]):
            taken_by[seen[row]] = group
        slot, place, state = offsets[group], -1, seeds[group] if len(seeds) else 0
        while slot < offsets[group + 1]:
            state = state * 6364136223846793005 + 1442695040888963407
            place = (((state >> 32) & 0xFFFFFFFF) * len(candidates)) >> 32 if len(seeds) else place + 1
            if taken_by[candidates[place]] != group:
                taken_by[candidates[place]] = group
                items[slot] = candidates[place]
                slot += 1
    return items


@kernel(_DOUBLES, _LONGS, array("float64", readonly=False), linear=False)
def add_signed_sums(values: Floats, states: Integers, sums: Floats) -> None:
    """Add to each of `sums` the values, each with a random sign. Sum i has the random stream `states[i]`.

    The number of values must be a multiple of 64. One SplitMix64 draw gives the signs of 64 values: each of its bytes
    picks one of the 256 signed sums of eight values.
    """
    tables = np.empty((8, 256))
    for block in range(len(values) // 64):
        for byte in range(8):
            eight = values[64 * block + 8 * byte : 64 * block + 8 * byte + 8]
            tables[byte, 0] = eight.sum()
            for bit in range(8):
                for low in range(1 << bit):
                    tables[byte, (1 << bit) + low] = tables[byte, low] - 2 * eight[bit]
        for resample in range(len(sums)):
            bits = np.uint64(states[resample]) + np.uint64(block) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)
            total = 0.0
            for byte in range(8):
                total += tables[byte, (bits >> np.uint64(8 * byte)) & np.uint64(255)]
            sums[resample] += total


@kernel(_CODES, _LONGS, _CODES, _LONGS, array("int64", 2), _LONGS)
def total_of_hashes(
    users: Integers, user_hashes: Integers, items: Integers, item_hashes: Integers, rest: Integers, weights: Integers
) -> np.uint64:
    """The sum, modulo 2^64, of a hash of each row's user, item and `rest`, which is shaped (weights, rows or more)."""
    total, mixed = np.uint64(0), np.empty(_TILE, np.int64)
    for start in range(0, len(users), _TILE):
        own_users, own_items = users[start : start + _TILE], items[start : start + _TILE]
        for row in range(len(own_users)):
            mixed[row] = user_hashes[_at(own_users[row])] * 3 + item_hashes[_at(own_items[row])]
        for column in range(len(weights)):
            values, weight = rest[column, start : start + _TILE], weights[column]
            for row in range(len(own_users)):
                mixed[row] += (values[row] ^ (values[row] >> 32)) * weight
        for row in range(len(own_users)):
            bits = np.uint64(mixed[row])
            bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
            total += bits ^ (bits >> np.uint64(29))
    return total
