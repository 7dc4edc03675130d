"""Puts rows into groups by moving whole stretches of them, which is quick when a user's rows come together.

A stretch is a range of consecutive rows with one code.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Integers
from recgauge_server.arrays import kernels, parallel
from recgauge_server.arrays.grouping import Array, Groups, compose, group_by, pick
from recgauge_server.caching import cached_property

_ROWS_TO_SAMPLE = 1024
_LEAST_MEAN_LENGTH = 3
_BITS: dict[int, Any] = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.int64}


@dataclass(frozen=True)
class Moved:
    """A new order of rows, stored as ranges of the old order. Row numbers are computed only when asked for."""

    stretches: Groups
    starts: Integers
    """The row at which each stretch starts, before the move."""

    @cached_property
    def rows(self) -> Integers:
        return self.stretches.counting_from(self.starts)

    def rows_at(self, places: Integers) -> Integers:
        """The old number of the row at each of these places, which is `rows[places]`."""
        if len(places) > len(self.stretches) or "rows" in vars(self):
            return pick(self.rows, places)
        stretch = np.searchsorted(self.stretches.offsets, places, "right") - 1
        return places + (self.starts[stretch] - self.stretches.offsets[stretch])

    def apply(self, values: Array) -> Array:
        """The values in the new order, which is `values[rows]`."""
        if values.ndim > 1 or values.dtype.kind not in "biuf" or values.itemsize not in _BITS:
            return pick(values, self.rows)
        bits, offsets = np.ascontiguousarray(values).view(_BITS[values.itemsize]), self.stretches.offsets
        moved = np.empty(self.stretches.rows, bits.dtype)

        def copy(some: slice) -> None:
            kernels.copy_stretches(bits, self.starts[some], offsets[some.start : some.stop + 1], moved)

        parallel.each(copy, parallel.shares(len(self.starts)), len(moved))
        return moved.view(values.dtype)  # type: ignore[return-value]


Order = Integers | Moved | None
"""Some rows of a table in some order: their numbers, or moved stretches, or None for all of them as they are."""


def in_order_of(values: Array, order: Order) -> Array:
    return order.apply(values) if isinstance(order, Moved) else pick(values, order)


def row_numbers(order: Order, places: Integers | None = None) -> Integers | None:
    """The numbers of the rows at these places in an order, or at all of them. None stands for every row as it is."""
    if isinstance(order, Moved):
        return order.rows if places is None else order.rows_at(places)
    return order if places is None else compose(order, places)


def grouped_by_stretch(stretches: Groups, codes: Integers, count: int) -> tuple[Groups, Moved | None]:
    """A group for each of `count` codes, and the stable order that forms them, given the code of each stretch."""
    of_code, order = group_by(codes, count)
    if order is None:
        return Groups(stretches.offsets[of_code.offsets]), None
    moved = Moved(Groups.of_sizes(stretches.sizes.take(order)), stretches.starts.take(order))
    return Groups(moved.stretches.offsets.take(of_code.offsets)), moved


def grouped(codes: Integers, count: int) -> tuple[Groups, Order]:
    """The same as `group_by`, by stretches if the first rows suggest that equal codes come together."""
    if len(codes) > _ROWS_TO_SAMPLE and _has_stretches(codes[:_ROWS_TO_SAMPLE]):
        stretches = Groups.of_runs(codes)
        return grouped_by_stretch(stretches, codes[stretches.starts], count)
    return group_by(codes, count)


def _has_stretches(codes: NDArray[Any]) -> bool:
    return bool(_LEAST_MEAN_LENGTH * np.count_nonzero(codes[1:] != codes[:-1]) < len(codes))
