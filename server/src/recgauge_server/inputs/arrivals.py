"""How fast users entered in past data. Users return, so each day may bring fewer new ones than the day before."""

import math
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats

_SLOWER = 0.8


@dataclass(frozen=True)
class Arrivals:
    """When each user entered."""

    elapsed: Floats
    """For each user, the days from the first entry of all to their own."""

    @property
    def days(self) -> int:
        """The days on which users entered, counted from the first entry. The last may be incomplete."""
        return int(self.elapsed.max()) + 1

    def users_within(self, days: int) -> int:
        return int(np.count_nonzero(self.elapsed < days))

    def days_until(self, users: int) -> int | None:
        """The whole days in which so many users entered; None if they never did."""
        if users > len(self.elapsed):
            return None
        return int(np.partition(self.elapsed, users - 1)[users - 1]) + 1

    @property
    def slow_down(self) -> bool:
        """Whether clearly fewer users entered in the second half of the complete days than in the first."""
        half = (self.days - 1) // 2
        earlier, both = self.users_within(half), self.users_within(2 * half)
        return both - earlier < _SLOWER * earlier - 3 * math.sqrt(both)
