"""Lists that are judged against only one segment's test rows, for many segments in one go."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.grouping import Groups, compose, frozen, group_by, pick
from recgauge_server.inputs.judgements import Judgements
from recgauge_server.inputs.lists import JoinedLists
from recgauge_server.inputs.slices.members import Members
from recgauge_server.inputs.slots import SlotArrays

_FEWEST_IN_A_BATCH = 2**16


@dataclass(frozen=True)
class Batch:
    """The members that one call of a metric scores, each under a code that the metric takes for a user's."""

    members: Integers
    codes: Integers
    """Each member's code. They ascend."""
    list_of_code: Integers


def side_by_side(members: Members, lists: int) -> Iterator[Batch]:
    """Batches in which every member has a code of its own, so that the work follows the number of members."""
    size = max(lists, _FEWEST_IN_A_BATCH)
    for start in range(0, len(members), size):
        own = np.arange(start, min(start + size, len(members)))
        yield Batch(own, np.arange(len(own)), members.list[own])


def in_turns(members: Members, lists: int) -> Iterator[Batch]:
    """Batches in which a member keeps its list's code, for a metric that has other inputs by list.

    Each batch has one member of every list that has any left.
    """
    by_list, order = group_by(members.list, lists)
    in_order, every_list = pick(np.arange(len(members)), order), np.arange(lists)
    for turn in range(by_list.sizes.max(initial=0)):
        codes = np.flatnonzero(by_list.sizes > turn)
        yield Batch(in_order[by_list.starts[codes] + turn], codes, every_list)


class NarrowedLists(JoinedLists):
    """The lists of one batch, each whole, joined to the test rows of its member. It implements `RankedLists`.

    The hits come from those of the whole test set, so no list is searched again.
    """

    def __init__(self, whole: JoinedLists, members: Members, batch: Batch) -> None:
        own, places = members.groups.take(batch.members)
        self._whole_test, self._batch, self._test_rows = whole, batch, members.rows[places]
        test = whole.judgements.test.take(self._test_rows, self._by_code(own))
        super().__init__(whole.lists, Judgements(test, whole.judgements.threshold, whole.judgements.read_weights))

    def _by_code(self, by_member: Groups) -> Groups:
        sizes = np.zeros(len(self._batch.list_of_code), np.int64)
        sizes[self._batch.codes] = by_member.sizes
        return Groups.of_sizes(sizes)

    @property
    def has_list(self) -> Flags:
        return self.lists.has_list[self._batch.list_of_code]

    def lengths(self, k: int | None) -> Integers:
        return frozen(self.lists.lengths(k)[self._batch.list_of_code])

    def slots(self, k: int | None) -> SlotArrays:
        every = self.lists.slots(k)
        by_member, places = every.groups.take(self._batch.list_of_code[self._batch.codes])
        rank, at = frozen(every.rank[places]), compose(every.at, places)
        return SlotArrays(self._by_code(by_member), rank, at, every.items, every.read)

    def hits(self, k: int | None) -> SlotArrays:
        if k not in self._hits:
            judgements = self.judgements
            rank = self._whole_test.ranks_of_test_rows(k)[pick(self._test_rows, judgements.kept)]
            found = np.flatnonzero(rank)
            groups = judgements.relevant.groups.among(found)
            found = found[groups.order_by(rank[found])]
            self._hits[k] = judgements.slots(groups, rank[found], found)
        return self._hits[k]
