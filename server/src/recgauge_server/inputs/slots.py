"""Slots of lists, as metrics see them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups, frozen, pick
from recgauge_server.caching import cached_property


@dataclass(frozen=True)
class SlotArrays:
    """Places in users' lists, as flat arrays.

    It implements `GradedSlots`. The slots are the rows `at` of a table, whose items are `items` and whose columns
    `read` returns.
    """

    groups: Groups
    rank: Integers
    at: Integers | None
    items: Integers
    read: Callable[[str], Floats]
    grade_role: str | None = None
    rating_role: str | None = None
    read_weights: Callable[[], Floats | None] = lambda: None

    @property
    def user(self) -> Integers:
        return self.groups.owners

    @cached_property
    def item(self) -> Integers:
        return frozen(pick(self.items, self.at))

    @cached_property
    def grade(self) -> Floats:
        return self.column(self.grade_role) if self.grade_role else np.broadcast_to(1.0, self.rank.shape)

    @cached_property
    def rating(self) -> Floats:
        return self.column(self.rating_role) if self.rating_role else self.grade

    @property
    def weight(self) -> Floats | float:
        weights = self.read_weights()
        return 1.0 if weights is None else frozen(pick(weights, self.at))

    def column(self, name: str) -> Floats:
        return frozen(pick(self.read(name), self.at))

    def total(self, values: ArrayLike = 1.0) -> Floats:
        weights: Floats = np.ma.filled(np.asanyarray(values, np.float64), np.nan)
        if weights.ndim == 0:
            return weights * self.groups.sizes
        return np.bincount(self.user, weights, len(self.groups)).astype(np.float64, copy=False)

    def within(self, k: int | None) -> "SlotArrays":
        """The slots of rank k or better."""
        if k is None or self.rank.max(initial=0) <= k:
            return self
        kept = np.flatnonzero(self.rank <= k)
        at = kept if self.at is None else self.at[kept]
        return SlotArrays(
            self.groups.among(kept),
            frozen(self.rank[kept]),
            at,
            self.items,
            self.read,
            self.grade_role,
            self.rating_role,
            self.read_weights,
        )
