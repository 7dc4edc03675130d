"""Interactions as bare arrays, in any order."""

from dataclasses import dataclass
from typing import Any, cast

from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays import kernels, parallel
from recgauge_server.arrays.grouping import group_by, pick, present, sort_keys
from recgauge_server.arrays.hashing import combine, scramble
from recgauge_server.caching import cached_property


@dataclass(frozen=True)
class Events:
    """Interactions as arrays of user codes, item codes and, if they are known, times."""

    user: Integers
    item: Integers
    time: NDArray[Any] | None
    user_count: int

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: Integers | Flags) -> "Events":
        columns = (self.time, self.user, self.item)
        time, user, item = parallel.each(lambda column: None if column is None else column[rows], columns, len(rows))
        return Events(cast(Integers, user), cast(Integers, item), time, self.user_count)

    def per_user(self) -> Integers:
        """The number of rows that each user has."""
        return kernels.count_codes(self.user, self.user_count)

    @cached_property
    def users_present(self) -> Flags:
        """Whether each user has a row."""
        return present(self.user, self.user_count)

    def in_pairs_of(self, other: "Events") -> Flags:
        """Whether each row's user and item are in `other` too. Only the smaller side is sorted."""
        if len(other) > 2 * len(self):
            other = other.take(other.in_pairs_of(self))
        groups, order = group_by(other.user, self.user_count)
        items = pick(other.item, order)
        return kernels.among_sorted(self.user, self.item, groups.offsets, items[groups.order_by(items)])

    def signatures(self) -> Integers:
        """A hash of each row, which is equal for rows with the same user, item and time."""
        assert self.time is not None
        return combine(combine(scramble(self.user), scramble(self.item)), scramble(sort_keys(self.time)))
