"""Ranks within groups, with ties: the one sort behind every statistic of order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups, sort_keys, sorted_by


@dataclass(frozen=True)
class Ties:
    """Rows sorted by group and then by value, and cut into blocks of equal value."""

    order: Integers
    blocks: Groups
    per_group: Groups
    """The blocks of each group."""

    @classmethod
    def of(cls, values: NDArray[Any], groups: Groups) -> "Ties":
        """The ties among these values, within each group."""
        if len(groups) == 1:
            order, keys = sorted_by(sort_keys(values))
            blocks = Groups.of_runs(keys)
        else:
            order = groups.order_by(values)
            blocks = Groups.of_runs(values.take(order), groups.owners)
        return cls(order, blocks, groups.among(blocks.starts))

    def totals(self, weights: NDArray[Any]) -> Floats:
        """The weights of each block's rows, summed."""
        return self.blocks.total(weights.take(self.order))

    def below(self, totals: NDArray[Any]) -> Floats:
        """For each block: the totals of its group's lower blocks, and half its own."""
        before = np.cumsum(totals, dtype=np.float64) - totals
        result: Floats = before - self.per_group.spread(before[self.per_group.starts]) + totals / 2
        return result

    def per_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """From one value per block to one per row, in the rows' own order."""
        result = np.empty(len(self.order), values.dtype)
        result[self.order] = self.blocks.spread(values)
        return result

    def row_sizes(self) -> Integers:
        """For each row, the rows of its group that have its value, itself included."""
        return self.per_row(self.blocks.sizes)

    def codes(self) -> Integers:
        """For each row, its block: a dense rank in which every group lies above the groups before it."""
        return self.per_row(np.arange(len(self.blocks)))
