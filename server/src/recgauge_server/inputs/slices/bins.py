"""Bins of a count, such as a user's items in `train`, with plain names."""

from collections.abc import Sequence

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.results.segmentation import Bin


def thirds(counts: Integers, weights: Integers, names: tuple[str, str, str]) -> list[Bin]:
    """The bin "new" for a count of 0, and up to three more that each hold about a third of the weight.

    `counts` are distinct, ascending and above 0. Equal counts share a bin, so there may be no middle one.
    """
    low, middle, high = names
    new = Bin("new", 0, 0)
    if len(counts) < 2:
        return [new, Bin(middle, 1, None)]
    running = np.cumsum(weights)
    places = np.searchsorted(3 * running, [running[-1], 2 * running[-1]]).clip(max=len(counts) - 2)
    first, second = counts[places].tolist()
    between = [Bin(middle, first + 1, second)] if first < second else []
    return [new, Bin(low, 1, first), *between, Bin(high, second + 1, None)]


def bin_of(counts: Integers, bins: Sequence[Bin]) -> Integers:
    """Each count's place among the bins."""
    return np.searchsorted([each.least for each in bins], counts, "right") - 1
