"""Ordered lists, and their join to the test set."""

from typing import Literal

import numpy as np

from recgauge_plugin import Flags, Integers, Slots
from recgauge_server.arrays import kernels
from recgauge_server.arrays.grouping import frozen
from recgauge_server.arrays.stretches import in_order_of
from recgauge_server.caching import cached_property
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.judgements import Judgements
from recgauge_server.inputs.slots import SlotArrays
from recgauge_server.tables.coded import Rows


class OrderedLists:
    """Each user's list in order, cut at the largest k that the request's list metrics ask for.

    It implements `Lists` and `PerturbedLists`. A metric that looks further gets the whole lists, which are then built.
    """

    def __init__(self, ordered: Rows, tied: Flags | None, depth: int | None, has_list: Flags) -> None:
        self.rows, kept = ordered.first(depth)
        self.tied_slots = 0 if tied is None else int(in_order_of(tied, kept).sum())
        self.has_list = has_list
        """Per user: whether the model gave a list, even if `exclude_seen` has emptied it."""
        self._ordered = ordered
        self._cut_at = None if kept is None else depth
        self._slots: dict[int | None, SlotArrays] = {}

    def reach(self, k: int | None) -> bool:
        """Whether `rows` holds the first k slots of every list."""
        return self._cut_at is None or (k is not None and k <= self._cut_at)

    @cached_property
    def whole(self) -> "OrderedLists":
        return OrderedLists(self._ordered, None, None, self.has_list)

    def lengths(self, k: int | None) -> Integers:
        sizes = self._ordered.groups.sizes
        return sizes if k is None else frozen(np.minimum(sizes, k))

    def slots(self, k: int | None) -> SlotArrays:
        if not self.reach(k):
            return self.whole.slots(k)
        if k not in self._slots:
            rows = self.rows
            groups, at = rows.groups.first(k)
            rank = groups.places() + 1
            if len(rows.repeated):
                at = np.arange(len(rows)) if at is None else at
                kept = np.flatnonzero(np.isin(at, rows.repeated, invert=True))
                groups, rank, at = groups.among(kept), rank[kept], at[kept]
            self._slots[k] = SlotArrays(groups, frozen(rank), at, rows.item, rows.numbers)
        return self._slots[k]

    def rank_of(self, slots: Slots, k: int | None) -> Integers:
        own, ranks = self.slots(k), np.zeros(len(slots.item), np.int64)
        offsets = np.searchsorted(slots.user, np.arange(len(own.groups) + 1, dtype=slots.user.dtype))
        found, at = kernels.join(offsets, slots.item, own.groups.offsets, own.item, self.rows.item_count)
        ranks[found] = own.rank[at]
        return ranks

    def eligibility(self, k: int | None) -> Eligibility:
        slots = self.lengths(k)
        return Eligibility(slots, slots, np.zeros(len(slots), bool))


class JoinedLists:
    """Ordered lists, joined to what is relevant.

    It implements `RankedLists`. Hits are few, so every metric works on them and not on all the slots.
    """

    def __init__(self, lists: OrderedLists, judgements: Judgements) -> None:
        self.lists = lists
        self.judgements = judgements
        self._test_ranks: dict[int | None, Integers] = {}
        self._hits: dict[int | None, SlotArrays] = {}
        self._ideal: dict[int | None, SlotArrays] = {}
        self._eligibilities: dict[tuple[str, str], Eligibility] = {}

    @property
    def has_list(self) -> Flags:
        return self.lists.has_list

    def lengths(self, k: int | None) -> Integers:
        return self.lists.lengths(k)

    def slots(self, k: int | None) -> SlotArrays:
        return self.lists.slots(k)

    @property
    def relevant_counts(self) -> Integers:
        return self.judgements.relevant.groups.sizes

    @property
    def graded_by(self) -> Literal["relevance", "rating"] | None:
        return self.judgements.graded_by

    @property
    def has_weights(self) -> bool:
        return self.judgements.weights is not None

    @cached_property
    def _all_hits(self) -> SlotArrays:
        rows = self.lists.rows
        (slots, relevant), repeated = rows.join(self.judgements.relevant), rows.repeated
        if len(repeated):
            first_copy = np.isin(slots, repeated, invert=True)
            slots, relevant = slots[first_copy], relevant[first_copy]
        groups = rows.groups.among(slots)
        return self.judgements.slots(groups, slots - groups.spread(rows.groups.starts) + 1, relevant)

    @cached_property
    def _whole(self) -> "JoinedLists":
        return JoinedLists(self.lists.whole, self.judgements)

    def hits(self, k: int | None) -> SlotArrays:
        if not self.lists.reach(k):
            return self._whole.hits(k)
        if k not in self._hits:
            self._hits[k] = self._all_hits.within(k)
        return self._hits[k]

    def ranks_of_test_rows(self, k: int | None) -> Integers:
        """For each test row: the rank at which its item is a hit, or 0."""
        if k not in self._test_ranks:
            test, hits = self.judgements.test, self.hits(k)
            found, at = kernels.join(test.groups.offsets, test.item, hits.groups.offsets, hits.item, test.item_count)
            ranks = np.zeros(len(test), np.int64)
            ranks[found] = hits.rank[at]
            self._test_ranks[k] = ranks
        return self._test_ranks[k]

    def hit_counts(self, k: int | None) -> Integers:
        return self.hits(k).groups.sizes

    def ideal(self, k: int | None) -> SlotArrays:
        if k not in self._ideal:
            self._ideal[k] = self.judgements.ideal.within(k)
        return self._ideal[k]

    def eligibility(self, *, no_list: str, no_relevant: str) -> Eligibility:
        """Who is scored, under the shared options of these names."""
        rules = (no_list, no_relevant)
        if rules not in self._eligibilities:
            rows = self.judgements.test.groups.sizes
            if no_relevant == "zero_untested":
                rows = np.where((rows == 0) & self.has_list, 1, rows)
            lacks_list = (rows > 0) & ~self.has_list
            lacks_relevant = (rows > 0) & (self.relevant_counts == 0)
            skipped = np.zeros(len(rows), bool)
            if no_list == "skip":
                skipped |= lacks_list
            if no_relevant == "skip":
                skipped |= lacks_relevant
            details = {"users_without_list": lacks_list, "users_without_relevant_items": lacks_relevant}
            zeroed = (lacks_list | lacks_relevant) & ~skipped
            self._eligibilities[rules] = Eligibility(rows, np.where(skipped, 0, rows), zeroed, details)
        return self._eligibilities[rules]
