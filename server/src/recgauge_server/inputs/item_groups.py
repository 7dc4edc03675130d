"""Items divided among the values of a column of `items`, such as their providers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from recgauge_plugin import Flags, Floats, Integers, Slots
from recgauge_server.arrays.grouping import Groups, frozen
from recgauge_server.caching import cached_property

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class GroupedItems:
    """The groups that each item is in. It implements `ItemGroups`."""

    column: str
    names: Sequence[str]
    by_item: Groups
    """The entries of `group` that belong to each item."""
    group: Integers

    @classmethod
    def of(cls, column: str, names: Sequence[str], members: "csr_array", is_real: Flags) -> "GroupedItems":
        """The groups in a matrix shaped (items, groups), without the items that are not real or the empty groups."""
        by_item = Groups(members.indptr.astype(np.int64))
        kept = np.flatnonzero(by_item.spread(is_real))
        used, group = np.unique(members.indices[kept], return_inverse=True)
        return cls(column, tuple(names[code] for code in used), by_item.among(kept), group.astype(np.int32))

    @cached_property
    def contains(self) -> Flags:
        return frozen(self.by_item.sizes > 0)

    @cached_property
    def catalog_shares(self) -> Floats:
        """Each group's share of the items that are in a group."""
        parts = 1 / self.by_item.spread(self.by_item.sizes)
        shares: Floats = np.bincount(self.group, parts, len(self.names)) / self.contains.sum()
        return shares

    def divided(self, slots: Slots, weights: Floats) -> tuple[Integers, Integers, Floats]:
        """The user, the group and the weight of each part of a slot. A slot is split evenly among its item's groups."""
        parts = Groups.of_sizes(self.by_item.sizes[slots.item])
        group = self.group[parts.spread(self.by_item.starts[slots.item]) + parts.places()]
        return parts.spread(slots.user), group, parts.spread(weights) / parts.spread(parts.sizes)
