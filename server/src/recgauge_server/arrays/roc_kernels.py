"""The loops behind the area under the ROC curve. As in `kernels`, nothing here checks its arguments.

An entry is one row in 64 bits: the leading bits of its key, then its number in `row_bits` bits, and last its label.
Sorting entries is several times quicker than finding the order of the keys and then fetching the labels in it.
"""

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.compiling import array, kernel

_CODES = array("int32")
_LONGS = array("int64")
_FLAGS = array("bool_")
_ENTRIES = array("int64", readonly=False)
_at = np.uint64


@kernel(_LONGS, _FLAGS, "int64", "int64", "int64", "int64", _ENTRIES)
def pack_entries(
    keys: Integers, labels: Flags, first_row: int, least: int, dropped_bits: int, row_bits: int, entries: Integers
) -> None:
    """Fill `entries` for the rows from `first_row` on. `least` is the least of all keys."""
    for place in range(len(keys)):
        leading = (keys[place] >> dropped_bits) - (least >> dropped_bits)
        entries[place] = (leading << row_bits | (first_row + place)) << 1 | int(labels[place])


@kernel(_ENTRIES, "int64", [_LONGS, array("float64")])
def settle_close_entries(entries: Integers, row_bits: int, scores: Integers | Floats) -> None:
    """Put sorted entries in the order of their scores, and replace the leading bits of each by a rank.

    The rank is the place of the first entry with the same score. Only entries that share their leading bits need their
    scores to be fetched, and those are few unless they really tie.
    """
    shift = row_bits + 1
    row_and_label = (1 << shift) - 1
    start = 0
    while start < len(entries):
        end, first = start + 1, entries[_at(start)]
        all_tie = True
        while end < len(entries) and entries[_at(end)] >> shift == first >> shift:
            all_tie &= scores[(entries[end] & row_and_label) >> 1] == scores[(first & row_and_label) >> 1]
            end += 1
        if all_tie:
            for place in range(start, end):
                entries[_at(place)] = start << shift | entries[_at(place)] & row_and_label
        else:
            close = entries[start:end] & row_and_label
            own_scores = scores[close >> 1]
            order, rank = np.argsort(own_scores, kind="mergesort"), start
            for place in range(len(order)):
                if place and own_scores[order[place]] != own_scores[order[place - 1]]:
                    rank = start + place
                entries[start + place] = rank << shift | close[order[place]]
        start = end


@kernel(_ENTRIES, "int64", "int64", _CODES, array("bool_", readonly=False), array("int32", readonly=False))
def unpack_entries(
    entries: Integers, row_bits: int, first_rank: int, cell_of_row: Integers, labels: Flags, cells: Integers
) -> None:
    """Fill in each settled entry's label and cell, and leave in its place its rank, counted from `first_rank`."""
    row_mask = (1 << row_bits) - 1
    for place in range(len(entries)):
        entry = entries[place]
        labels[place], cells[place] = entry & 1, cell_of_row[_at(entry >> 1 & row_mask)]
        entries[place] = first_rank + (entry >> (row_bits + 1))


@kernel(_LONGS, _FLAGS)
def count_positives(offsets: Integers, labels: Flags) -> Floats:
    """Each group's number of positive rows. NumPy would first copy the labels as numbers."""
    counts = np.empty(len(offsets) - 1)
    for group in range(len(counts)):
        count = 0
        for row in range(offsets[group], offsets[group + 1]):
            count += int(labels[_at(row)])
        counts[group] = count
    return counts


@kernel(_FLAGS, "int64", "int64")
def evenly_in_each_class(labels: Flags, negative_step: int, positive_step: int) -> Integers:
    """The first negative row and each `negative_step`-th one after it, and likewise for the positive rows."""
    rows, found = np.empty(len(labels), np.int64), 0
    positives = next_negative = next_positive = 0
    for row in range(len(labels)):
        positives += int(labels[row])
        if positives > next_positive:
            next_positive += positive_step
        elif row + 1 - positives > next_negative:
            next_negative += negative_step
        else:
            continue
        rows[found] = row
        found += 1
    return rows[:found]


@kernel(_LONGS, _LONGS, _FLAGS, _CODES, "int64")
def outscored(offsets: Integers, keys: Integers, labels: Flags, cells: Integers, cell_count: int) -> Floats:
    """For each cell, how often one of its rows has a higher key than a row of the other class in the same group.

    The result is shaped (cells, 2), with the counts for negative rows first. Each group's keys must ascend, and a tie
    counts as a half.
    """
    totals = np.zeros((cell_count, 2))
    for group in range(len(offsets) - 1):
        first, last = offsets[group], offsets[group + 1]
        start, positives = first, 0
        while start < last:
            end, tied = start + 1, int(labels[_at(start)])
            while end < last and keys[_at(end)] == keys[_at(start)]:
                tied += int(labels[_at(end)])
                end += 1
            positives_below = positives + tied / 2
            negatives_below = (start + end) / 2 - first - positives_below
            for row in range(start, end):
                # Labels come in no order, so a branch on one would often be mispredicted.
                label = int(labels[_at(row)])
                totals[_at(cells[_at(row)]), _at(label)] += label * negatives_below + (1 - label) * positives_below
            start, positives = end, positives + tied
    return totals
