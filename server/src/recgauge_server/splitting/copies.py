"""Finds the rows of a log that are copies of each other, from a hash of what each holds."""

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups, sorted_by

_SLOTS_PER_REPEAT = 4


def equal_hashes(hashes: Integers) -> tuple[Groups, Integers]:
    """A group for each 64-bit hash that occurs more than once, and the positions that fill them, ascending in each."""
    hashes = hashes.view(np.int64)
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return Groups(np.zeros(1, np.int64)), np.empty(0, np.int64)
    # Sorting with positions costs more, so it is kept for the hashes whose low bits are those of a repeated one.
    mask = 2 ** (_SLOTS_PER_REPEAT * len(repeated)).bit_length() - 1
    is_suspect = np.zeros(mask + 1, bool)
    is_suspect[repeated & mask] = True
    suspects = np.flatnonzero(is_suspect[hashes & mask])
    order, ascending = sorted_by(hashes[suspects])
    runs = Groups.of_runs(ascending)
    is_shared = runs.sizes > 1
    return Groups.of_sizes(runs.sizes[is_shared]), suspects[order[runs.spread(is_shared)]]
