"""Groups of consecutive rows in flat arrays, which let NumPy work on every user at once."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays import kernels, parallel
from recgauge_server.arrays.compiling import Kernel
from recgauge_server.caching import cached_property

Array = TypeVar("Array", bound=NDArray[Any])

_FEW_ROWS = 1000
_WORTH_TWO_THREADS = 2_000_000
_PICKED_AT_ONCE = 2**16  # So that the temporary arrays stay in the processor's cache.


@dataclass(frozen=True)
class Groups:
    """A division of rows into groups. Group g is the rows from offsets[g] to offsets[g + 1], and may be empty."""

    offsets: Integers

    @classmethod
    def of_sizes(cls, sizes: Integers) -> "Groups":
        """Consecutive groups with these numbers of rows."""
        offsets = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=offsets[1:])
        return cls(offsets)

    @classmethod
    def of_single_rows(cls, rows: int) -> "Groups":
        """A group for each row."""
        return cls(np.arange(rows + 1))

    @classmethod
    def of_runs(cls, *columns: NDArray[Any]) -> "Groups":
        """A group for each run of rows that agree in every column."""
        boundary = np.zeros(len(columns[0]) + 1, bool)
        boundary[0] = boundary[-1] = True
        for column in columns:
            boundary[1:-1] |= column[1:] != column[:-1]
        return cls(np.flatnonzero(boundary))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def rows(self) -> int:
        return int(self.offsets[-1])

    @property
    def starts(self) -> Integers:
        return self.offsets[:-1]

    @cached_property
    def sizes(self) -> Integers:
        return frozen(self.offsets[1:] - self.offsets[:-1])

    @cached_property
    def owners(self) -> Integers:
        """Each row's group."""
        return frozen(self.spread(np.arange(len(self), dtype=np.int32)))

    def owners_of(self, rows: Integers) -> Integers:
        """The group of each of these rows, which must be in ascending order."""
        return self.among(rows).owners

    def among(self, rows: Integers) -> "Groups":
        """The same groups with only these rows, which must be in ascending order."""
        if min(len(rows), len(self)) < _FEW_ROWS:
            return Groups(np.searchsorted(rows, self.offsets))
        return Groups(kernels.count_below(*(np.ascontiguousarray(each, np.int64) for each in (rows, self.offsets))))

    def take(self, groups: Integers) -> "tuple[Groups, Integers]":
        """These groups, in this order and as often as they are named, and the numbers of the rows that fill them."""
        taken = Groups.of_sizes(self.sizes[groups])
        return taken, taken.counting_from(self.starts[groups])

    def places(self) -> Integers:
        """Each row's place in its group, from 0."""
        return np.arange(self.rows) - self.spread(self.starts)

    def counting_from(self, firsts: Integers) -> Integers:
        """Each row's place in its group, plus its group's entry of `firsts`."""
        numbers = np.empty(self.rows, np.int64)
        firsts, offsets = np.ascontiguousarray(firsts, np.int64), np.ascontiguousarray(self.offsets, np.int64)

        def fill(groups: slice) -> None:
            kernels.count_up_from(firsts[groups], offsets[groups.start : groups.stop + 1], numbers)

        parallel.each(fill, parallel.shares(len(self)), self.rows)
        return numbers

    def spread(self, values: Array) -> Array:
        """One value per group, repeated for each of its rows."""
        return np.repeat(values, self.sizes, axis=0)  # type: ignore[return-value]

    def total(self, values: NDArray[Any]) -> Floats:
        """The sum of each group's values."""
        return self.reduce(np.add, values, 0.0)

    def reduce(self, operation: np.ufunc, values: NDArray[Any], empty: float) -> Floats:
        """Each group's values reduced by an operation such as `np.maximum`, or `empty` if the group has no rows."""
        if self.rows == len(self) == np.count_nonzero(self.sizes):
            return values.astype(np.float64, copy=False)
        result, filled = np.full(len(self), empty), self.sizes > 0
        result[filled] = operation.reduceat(values, self.starts[filled], dtype=np.float64)
        return result

    def first(self, count: int | None) -> "tuple[Groups, Integers | None]":
        """The groups cut to their first `count` rows, and the numbers of those rows, or None if no row is cut."""
        cut = self.cut_to(count)
        return (self, None) if cut is None else (cut, cut.counting_from(self.starts))

    def cut_to(self, count: int | None) -> "Groups | None":
        """The groups with at most `count` rows each, or None if none has more."""
        if count is None or self.sizes.max(initial=0) <= count:
            return None
        return Groups.of_sizes(np.minimum(self.sizes, count))

    def follows(self, holds: Flags) -> Flags:
        """Whether a relation holds between each row and the previous row of its group. False for a group's first row.

        `holds` has a flag for each row but the first, as `values[1:] == values[:-1]` has.
        """
        flags = np.zeros(self.rows + 1, bool)
        flags[1:-1] = holds
        flags[self.offsets] = False
        return flags[:-1]

    def order_by(self, values: NDArray[Any]) -> Integers:
        """The stable order that sorts each group by these values."""
        if len(self) == 1:
            return sorted_by(sort_keys(values))[0]
        return self._order_by_keys(sort_keys(values))

    def _order_by_keys(self, keys: Integers) -> Integers:
        if len(keys) <= Kernel.allowance:  # The kernel would be interpreted, which is far slower than this.
            return np.lexsort((keys, self.owners))
        order = np.empty(len(keys), np.int64)

        def sort(groups: slice) -> None:
            kernels.order_within(self.offsets[groups.start : groups.stop + 1], keys, order)

        parallel.each(sort, parallel.shares(len(self)), len(keys))
        return order


def group_by(codes: Integers, count: int) -> tuple[Groups, Integers | None]:
    """A group for each of `count` codes, and the stable order that sorts the rows by code (None if sorted)."""
    if (codes[1:] >= codes[:-1]).all():
        return Groups(np.searchsorted(codes, np.arange(count + 1, dtype=codes.dtype))), None
    codes = np.ascontiguousarray(codes, np.int32)
    # Each thread counts its own rows, which is worth it only if a code has many.
    shares = parallel.shares(len(codes)) if len(codes) > 8 * count else [slice(0, len(codes))]
    counts = parallel.each(lambda rows: kernels.count_codes(codes[rows], count), shares, len(codes))
    groups, order = Groups.of_sizes(functools.reduce(np.add, counts)), np.empty(len(codes), np.int64)
    free = list(itertools.accumulate(counts[:-1], initial=groups.starts.copy()))

    def place(share: int) -> None:
        kernels.order_by_code(codes[shares[share]], shares[share].start, free[share], order)

    parallel.each(place, range(len(shares)), len(codes))
    return groups, order


def present(codes: Integers, count: int) -> Flags:
    """Whether each of `count` codes occurs."""
    flags = np.zeros(count, bool)
    kernels.mark(unsigned(codes), flags)
    return flags


def unsigned(codes: Integers) -> Integers:
    """The codes, which must not be negative, in one of the few types that `kernels.mark` and `kernels.look_up` take."""
    codes = codes.astype(np.uint16) if codes.itemsize == 1 else np.ascontiguousarray(codes)
    return codes.view({2: np.uint16, 4: np.uint32, 8: np.int64}[codes.itemsize])


def sorted_by(keys: Integers) -> tuple[Integers, Integers]:
    """The stable order that sorts 64-bit keys, and the sorted keys.

    NumPy sorts several times faster than it argsorts, so each row's number is packed into the low bits of its key.
    """
    if len(keys) < _FEW_ROWS:
        order: Integers = np.argsort(keys, kind="stable")
        return order, keys.take(order)
    least, row_bits = keys.min(), len(keys).bit_length()
    packed = (keys - least).view(np.uint64)
    packed >>= np.uint64(max((int(keys.max()) - int(least)).bit_length() + row_bits - 64, 0))
    packed <<= np.uint64(row_bits)
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    row_mask = np.uint64(2**row_bits - 1)
    order = (packed & row_mask).view(np.int64)
    ordered = pick(keys, order)
    # Keys that differ only in the low bits that were dropped to make room may still be out of order.
    prefixes = np.unique(packed[np.flatnonzero(ordered[1:] < ordered[:-1])] & ~row_mask)
    starts, ends = np.searchsorted(packed, prefixes), np.searchsorted(packed, prefixes | row_mask, "right")
    runs = Groups.of_sizes(ends - starts)
    rows = runs.spread(starts) + runs.places()
    within = rows[runs._order_by_keys(ordered[rows])]
    order[rows], ordered[rows] = order[within], ordered[within]
    return order, ordered


def pick(values: Array, rows: Integers | None) -> Array:
    """`values[rows]`, where None stands for every row in order."""
    if rows is None:
        return values
    if len(rows) < _WORTH_TWO_THREADS or values.ndim > 1:
        return values.take(rows, axis=0)  # type: ignore[return-value]
    picked = np.empty(len(rows), values.dtype)

    def fill(share: slice) -> None:
        for start in range(share.start, share.stop, _PICKED_AT_ONCE):
            some = slice(start, min(start + _PICKED_AT_ONCE, share.stop))
            picked[some] = values[rows[some]]

    parallel.each(fill, parallel.shares(len(rows)), len(rows))
    return picked  # type: ignore[return-value]


def subset(values: Array, rows: Integers) -> Array:
    """`values[rows]` for distinct, ascending rows, with no copy if they are all the rows."""
    return pick(values, None if len(rows) == len(values) else rows)


def compose(rows: Integers | None, then: Integers | None) -> Integers | None:
    """A single selection that is the same as picking `rows`, and then picking `then` from the result."""
    return then if rows is None else pick(rows, then)


def sort_keys(values: NDArray[Any]) -> Integers:
    """64-bit integers in the same order as these numbers, and equal only where they are."""
    if values.dtype == np.uint64:
        return np.asarray(values ^ np.uint64(2**63)).view(np.int64)
    if values.dtype.kind != "f":
        return np.ascontiguousarray(values, np.int64)
    bits: Integers = np.add(values, 0.0, dtype=np.float64).view(np.int64)  # Adding 0.0 turns -0.0 into 0.0.
    if bits.min(initial=0) < 0:
        bits ^= (bits >> 63) & np.int64(2**63 - 1)
    return bits


def frozen(values: Array) -> Array:
    """A read-only view, for arrays that plugins share."""
    view = values.view()
    view.flags.writeable = False
    return view
