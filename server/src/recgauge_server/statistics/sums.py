"""Statistics that are a function of totals, so that leaving a user out is a subtraction."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Curve, Floats
from recgauge_server.arrays.grouping import Groups
from recgauge_server.statistics.statistic import Cells, Columns, Statistic

# Binned totals are made for this many (cell, bin) entries at a time, so memory does not grow with the bins.
_ENTRIES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Mean(Statistic):
    """The mean of the first column, or a monotonic function of it. A second column counts the rows in each entry."""

    finish: Callable[[Floats], Floats] | None = None
    skips_undefined: bool = False
    """Whether the column may hold NaN, for a user's list in one fold on which the metric is undefined."""

    def _finished(self, means: Floats) -> Floats:
        return self.finish(means) if self.finish else means

    def condensed(self, columns: Columns, users: Groups) -> tuple[Statistic, Columns] | None:
        return None if self.skips_undefined else (self, [users.total(columns[0]), _counts(columns, users)])

    def weighted(self, columns: Columns, weights: Floats) -> tuple[Statistic, Columns]:
        if self.skips_undefined:
            return Mean(self.finish), [np.nan_to_num(columns[0]) * weights, np.where(np.isnan(columns[0]), 0, weights)]
        return self, [columns[0] * weights, weights]

    def within(self, columns: Columns, groups: Groups) -> Floats:
        if self.skips_undefined and len(groups) < groups.rows:
            return groups.total(np.nan_to_num(columns[0])) / groups.total(~np.isnan(columns[0]))
        return self._finished(groups.total(columns[0]) / _counts(columns, groups))

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        own = cells.rows.total(columns[0])
        whole = cells.per_group.total(own)
        rows = _counts(columns, cells.groups)
        left = cells.of_group(rows) - _counts(columns, cells.rows)
        rest = (cells.of_group(whole) - own) / np.where(left > 0, left, np.nan)
        return self._finished(whole / rows), self._finished(rest)


def _counts(columns: Columns, groups: Groups) -> NDArray[Any]:
    """The number of rows in each group, where an entry may stand for several rows."""
    return groups.total(columns[1]) if len(columns) > 1 else groups.sizes


@dataclass(frozen=True)
class Totals(Statistic):
    """A statistic that is the function `finish` of each column's total."""

    finish: Callable[..., Floats]
    draw: Callable[..., Curve] | None = None

    def condensed(self, columns: Columns, users: Groups) -> tuple[Statistic, Columns]:
        return self, [users.total(column) for column in columns]

    def weighted(self, columns: Columns, weights: Floats) -> tuple[Statistic, Columns]:
        return self, [column * weights for column in columns]

    def within(self, columns: Columns, groups: Groups) -> Floats:
        return self.finish(*(groups.total(column) for column in columns))

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        own = [cells.rows.total(column) for column in columns]
        whole = [cells.per_group.total(total) for total in own]
        rest = (cells.of_group(total) - part for total, part in zip(whole, own, strict=True))
        return self.finish(*whole), self.finish(*rest)

    def curves(self, columns: Columns) -> Sequence[Curve]:
        return [self.draw(*(column.sum(dtype=np.float64) for column in columns))] if self.draw else []


@dataclass(frozen=True)
class BinnedTotals(Statistic):
    """A statistic that is the function `finish` of each column's totals by bin. The first column is each row's bin."""

    finish: Callable[..., Floats]
    bins: int
    draw: Callable[..., Curve] | None = None

    def weighted(self, columns: Columns, weights: Floats) -> tuple[Statistic, Columns]:
        return self, [columns[0], *(column * weights for column in columns[1:])]

    def _totals(self, columns: Columns, groups: Groups) -> Iterator[tuple[slice, list[Floats]]]:
        """Yields a few groups at a time: which they are, and each column's totals, shaped (groups, bins)."""
        step = max(1, _ENTRIES_AT_ONCE // self.bins)
        for first in range(0, len(groups), step):
            offsets = groups.offsets[first : first + step + 1]
            some, rows = Groups(offsets - offsets[0]), slice(offsets[0], offsets[-1])
            entry = some.owners.astype(np.int64) * self.bins + columns[0][rows]
            totals = [np.bincount(entry, column[rows], len(some) * self.bins) for column in columns[1:]]
            yield (
                slice(first, first + len(some)),
                [total.astype(np.float64).reshape(-1, self.bins) for total in totals],
            )

    def within(self, columns: Columns, groups: Groups) -> Floats:
        return np.concatenate([self.finish(*totals) for _, totals in self._totals(columns, groups)])

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        parts = [totals for _, totals in self._totals(columns, cells.groups)]
        whole = [np.concatenate(term) for term in zip(*parts, strict=True)]
        group = cells.per_group.owners
        rest = [
            self.finish(*(total[group[some]] - part for total, part in zip(whole, own, strict=True)))
            for some, own in self._totals(columns, cells.rows)
        ]
        return self.finish(*whole), np.concatenate(rest)

    def curves(self, columns: Columns) -> Sequence[Curve]:
        if not self.draw:
            return []
        return [self.draw(*(np.bincount(columns[0], column, self.bins) for column in columns[1:]))]
