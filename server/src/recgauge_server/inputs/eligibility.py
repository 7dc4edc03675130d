"""Who an input covers, and the rules that skip or zero some of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.grouping import frozen
from recgauge_server.arrays.packing import Packable
from recgauge_server.caching import cached_property


@dataclass(frozen=True)
class Eligibility(Packable):
    """Which users can be scored, and which are skipped or given 0. Every array has one entry per user."""

    rows: Integers
    """The user's rows. A user with none is not counted at all."""
    usable_rows: Integers
    """The user's rows that can be scored: none, if a rule skips the user."""
    zeroed: Flags
    details: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Further counts, which the reply gives as totals."""

    @staticmethod
    def end_to_end(several: Sequence["Eligibility"]) -> "Eligibility":
        """The users of several, one after another."""
        names = dict.fromkeys(name for each in several for name in each.details)
        return Eligibility(
            np.concatenate([each.rows for each in several]),
            np.concatenate([each.usable_rows for each in several]),
            np.concatenate([each.zeroed for each in several]),
            {
                name: np.concatenate([each.details.get(name, np.zeros_like(each.zeroed)) for each in several])
                for name in names
            },
        )

    def take(self, users: Integers) -> "Eligibility":
        """The entries of these users, in this order."""
        details = {name: counts[users] for name, counts in self.details.items()}
        return Eligibility(self.rows[users], self.usable_rows[users], self.zeroed[users], details)

    @cached_property
    def usable(self) -> Integers:
        """The users who can be scored."""
        return frozen(np.flatnonzero(self.usable_rows > 0))

    @cached_property
    def zeroed_among_usable(self) -> Integers:
        """The places in `usable` of the users who are given 0."""
        return np.flatnonzero(self.zeroed[self.usable])

    @cached_property
    def really_scored(self) -> Flags:
        """Per user: whether the metric itself scores them, with no rule that skips them or gives them 0."""
        return (self.usable_rows > 0) & ~self.zeroed
