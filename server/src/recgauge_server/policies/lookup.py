"""A policy's probabilities and predicted rewards, held so that a log's rows can look them up.

A slot is a place for one item: a position of one user's request. A table tells slots apart by some of user, request and
position, and holds for all values of those that it lacks. Nothing here is ever as large as rows times items.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups, group_by
from recgauge_server.caching import cached_property
from recgauge_server.context import CallContext
from recgauge_server.policies.keys import KeyIndex, Keys, first_rows

_CHOICES_AT_ONCE = 2**19


@dataclass(frozen=True)
class ItemValues:
    """A number for each of some items in each slot."""

    slot_roles: Sequence[str]
    index: KeyIndex
    values: Floats
    """One for each code of `index`, and last, for the code -1, that of an item which has no row."""

    def of(self, keys: Keys) -> Floats:
        """The number for each row's item in its slot."""
        return self.values[self.index.find(keys.joint([*self.slot_roles, "item"]))]


@dataclass(frozen=True)
class Choices:
    """Pairs of a log's row and an item that a policy may show in that row's slot."""

    keys: Keys
    log_rows: Integers
    policy_rows: Integers


@dataclass(frozen=True)
class Policy:
    """The chance of each item in each slot. The arrays have an entry for each item that it may show there."""

    slot_roles: Sequence[str]
    keys: Keys
    probability: Floats
    position: Integers | None
    source_rows: Integers
    """The rows of the caller's table, for messages."""

    @cached_property
    def probabilities(self) -> ItemValues:
        index, codes = KeyIndex.of(self.keys.joint([*self.slot_roles, "item"]))
        return ItemValues(self.slot_roles, index, np.append(np.bincount(codes, self.probability), 0.0))

    @cached_property
    def _slots(self) -> tuple[KeyIndex, Groups, Integers, Floats]:
        """The slots' index, each one's entries, the order of entries that groups them, and each one's total chance.

        The last slot is empty. It is that of the code -1.
        """
        index, codes = KeyIndex.of(self.keys.joint(self.slot_roles))
        groups, order = group_by(codes, len(index) + 1)
        totals = np.asarray(np.bincount(codes, self.probability, len(index) + 1), np.float64)
        return index, groups, np.arange(len(codes)) if order is None else order, totals

    def filled(self, keys: Keys) -> Floats:
        """The chance that the policy shows anything in each row's slot."""
        index, _, _, totals = self._slots
        return totals[index.find(keys.joint(self.slot_roles))]

    def expected(
        self, value: Callable[[Choices], Floats], value_roles: Sequence[str], keys: Keys, context: CallContext
    ) -> Floats:
        """For each row of a log, the sum over the policy's items in its slot of probability times `value`.

        `value_roles` are those on which the value depends, besides the item. Rows that agree in all are summed once.
        """
        index, groups, order, _ = self._slots
        distinct, codes = KeyIndex.of(keys.joint(dict.fromkeys([*self.slot_roles, *value_roles])))
        rows = first_rows(codes, len(distinct))
        slot = index.find(keys.take(rows, self.slot_roles).joint(self.slot_roles))
        choices, totals = Groups.of_sizes(groups.sizes[slot]), np.zeros(len(rows))
        shift = groups.starts[slot] - choices.starts
        for start in range(0, choices.rows, _CHOICES_AT_ONCE):
            context.checkpoint()
            places = np.arange(start, min(start + _CHOICES_AT_ONCE, choices.rows))
            owner = choices.owners_of(places)
            entry, log_rows = order[places + shift[owner]], rows[owner]
            own = keys.take(log_rows, value_roles).with_role("item", self.keys.by_role["item"][entry])
            values = value(Choices(own, log_rows, self.source_rows[entry]))
            totals += np.bincount(owner, self.probability[entry] * values, len(rows))
        return totals[codes]

    def by_exposure(self, seen: Floats, positions: range) -> "Policy":
        """The policy without positions, in which an item's chance is its share of the attention: Σθπ/Σθ.

        `seen` is θ, the chance that each of `positions` is seen. No other position is.
        """
        if self.position is None:
            return self
        kept = np.flatnonzero((self.position >= positions.start) & (self.position < positions.stop))
        shares = self.probability[kept] * (seen / seen.sum())[self.position[kept] - positions.start]
        slot_roles = [role for role in self.slot_roles if role != "position"]
        return Policy(slot_roles, self.keys.take(kept), shares, None, self.source_rows[kept])
