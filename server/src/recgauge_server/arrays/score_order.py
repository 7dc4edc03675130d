"""Puts labelled rows in order of score, as the area under the ROC curve needs them."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays import parallel, roc_kernels
from recgauge_server.arrays.grouping import Groups, sort_keys

_WORTH_PACKING = 50_000  # Rows.
_PACKED_AT_ONCE = 2**16  # So that the keys stay in the processor's cache.


class ByScore(NamedTuple):
    """Rows in ascending order of score within each group."""

    keys: Integers
    """They ascend with the scores, and are equal only where those are."""
    labels: Flags
    cells: Integers


def by_score(scores: NDArray[Any], labels: Flags, cells: Integers, groups: Groups) -> ByScore:
    """The rows, each with its label and its cell, sorted by score within their groups."""
    if len(groups) == 1 and len(scores) >= _WORTH_PACKING:
        wide = np.ascontiguousarray(scores) if scores.dtype == np.float64 else sort_keys(scores)
        return _by_packing(wide, labels, cells)
    keys = sort_keys(scores)
    order = groups.order_by(keys)
    return ByScore(keys.take(order), labels.take(order), cells.take(order))


def _sort_in_place(values: NDArray[Any]) -> None:
    """Sort on several cores: first into one range of values for each thread, and then within each range."""
    shares = parallel.shares(len(values))
    for share in shares[:-1]:  # NumPy is much quicker with one place to divide at than with several.
        values[share.start :].partition(share.stop - share.start)
    parallel.each(lambda share: values[share].sort(), shares, len(values))


def _by_packing(scores: Integers | Floats, labels: Flags, cells: Integers) -> ByScore:
    """One large group in order, by way of the entries that `roc_kernels` describes."""
    rows, row_bits = len(scores), len(scores).bit_length()
    least, most = sort_keys(np.array(parallel.both(scores.min, scores.max, rows))).tolist()
    # Of 64 bits, one is the sign, one the label, and one is spare because each key is rounded before the subtraction.
    dropped_bits = max((most - least).bit_length() + row_bits - 61, 0)
    entries = np.empty(rows, np.int64)

    def pack(share: slice) -> None:
        for start in range(share.start, share.stop, _PACKED_AT_ONCE):
            some = slice(start, min(start + _PACKED_AT_ONCE, share.stop))
            keys = sort_keys(scores[some])
            roc_kernels.pack_entries(keys, labels[some], start, least, dropped_bits, row_bits, entries[some])

    parallel.each(pack, parallel.shares(rows), rows)
    _sort_in_place(entries)
    ordered = ByScore(entries, np.empty(rows, bool), np.empty(rows, np.int32))

    def unpack(some: slice) -> None:
        roc_kernels.settle_close_entries(entries[some], row_bits, scores)
        roc_kernels.unpack_entries(
            entries[some], row_bits, some.start, cells, ordered.labels[some], ordered.cells[some]
        )

    parallel.each(unpack, _shares_of_whole_runs(entries, row_bits), rows)
    return ordered


def _shares_of_whole_runs(entries: Integers, row_bits: int) -> list[slice]:
    """A range of the sorted entries for each thread. Those with the same leading bits are in the same range."""
    firsts = entries[[share.start for share in parallel.shares(len(entries))]]
    starts = np.searchsorted(entries, firsts >> (row_bits + 1) << (row_bits + 1)).tolist()
    return [slice(start, end) for start, end in pairwise([*starts, len(entries)])]
