"""Adds up arrays that have an entry per user, from several folds or from several parts of the users."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Integers


@dataclass(frozen=True)
class Placing:
    """Where the users of each of several pieces stand among all the users."""

    codes: Sequence[Integers] | None = None
    """For each piece, its users' codes among all. None if every piece has all the users, as folds do."""
    count: int = 0
    """The number of users in all, if there are `codes`."""
    _totals: dict[tuple[int, ...], tuple[object, NDArray[Any]]] = field(default_factory=dict)

    def recoded(self, piece: int, users: Integers) -> Integers:
        """One piece's codes of users, as codes among all."""
        return users if self.codes is None else self.codes[piece][users]

    def total(self, arrays: Sequence[NDArray[Any] | None]) -> NDArray[Any]:
        """The sum of one array from each piece, where None stands for zeros. Flags add up as "or".

        Many metrics share the same arrays, and then they share the total too.
        """
        key = tuple(map(id, arrays))
        if key not in self._totals:
            self._totals[key] = arrays, self._added(arrays)  # Holding the arrays keeps their ids from being reused.
        return self._totals[key][1]

    def forget_totals(self) -> None:
        """Let go of the totals so far, and of the arrays that went into them."""
        self._totals.clear()

    def _added(self, arrays: Sequence[NDArray[Any] | None]) -> NDArray[Any]:
        present = [array for array in arrays if array is not None]
        if self.codes is None:
            return functools.reduce(np.add, present)
        whole = np.zeros(self.count, np.result_type(*present))
        for codes, array in zip(self.codes, arrays, strict=True):
            if array is not None:
                whole[codes] += array
        return whole


@dataclass(frozen=True)
class Placings:
    """A `Placing` for each thing that an array can have an entry for. By default all pieces have the same ones."""

    users: Placing = field(default_factory=Placing)
    lists: Placing = field(default_factory=Placing)
    rows: Placing = field(default_factory=Placing)
    """For the rows of predictions that have no user column."""

    def forget_totals(self) -> None:
        for placing in (self.users, self.lists, self.rows):
            placing.forget_totals()
