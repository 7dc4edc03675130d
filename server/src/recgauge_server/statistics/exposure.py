"""Statistics of how often each item is shown across all lists, such as coverage and the Gini index.

The columns are each slot's item, and whether that item counts.
"""

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Curve, Flags, Floats, Integers
from recgauge_server.arrays import kernels
from recgauge_server.arrays.grouping import Groups
from recgauge_server.statistics.statistic import UNBOUNDED, Cells, Columns, Statistic

_CURVE_POINTS = 200


def _shown(columns: Columns, users: Groups) -> tuple[Groups, Integers, Integers]:
    """The slots that count, grouped by user; their items; and the number of users who were shown each item.

    An item that a user was shown in several folds counts once.
    """
    item, counted = columns
    repeated: Flags = kernels.repeats(users.offsets, item, int(item.max()) + 1)
    kept = np.flatnonzero(counted & ~repeated)
    return users.among(kept), item[kept], np.bincount(item[kept], minlength=1)


class _OfAllLists(Statistic):
    """A statistic of all the lists together, whose interval is on the plain scale."""

    def within(self, columns: Columns, groups: Groups) -> Floats:
        """NaN for every group, because one user has no value of their own."""
        return np.full(len(groups), np.nan)

    def over_several_lists(self, columns: Columns, lists: Groups) -> tuple[Statistic, Columns]:
        """The statistic that counts lists in place of users. A third column flags each list's first slot."""
        item, counted = columns
        is_first = np.zeros(len(item), bool)
        is_first[lists.starts] = True
        return self._of_lists(), [item, counted & ~kernels.repeats(lists.offsets, item, int(item.max()) + 1), is_first]

    @abc.abstractmethod
    def _of_lists(self) -> Statistic: ...

    def link(self, bounds: tuple[float, float], is_loss: bool) -> tuple[float, float]:
        return UNBOUNDED


@dataclass(frozen=True)
class ExposureTotal(_OfAllLists):
    """`finish` of a total over the items, the number of slots and the number of users.

    Each item that was shown adds `term` of the number of users who saw it.
    """

    term: Callable[[Floats], Floats]
    finish: Callable[..., Floats]
    grows_with_users: bool = True

    def _of_lists(self) -> Statistic:
        return _ExposureTotalOfLists(self.term, self.finish)

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        users, item, counts = _shown(columns, cells.rows)
        terms = np.append(0.0, self.term(np.arange(1.0, max(counts.max(), 1) + 1)))
        total, slots = terms[counts].sum(), float(len(item))
        lost = users.total(np.diff(terms, prepend=0.0)[counts[item]])
        rest = self.finish(total - lost, slots - users.sizes, np.full(len(users), len(users) - 1.0))
        return self.finish(*np.array([[total], [slots], [len(users)]])), rest


@dataclass(frozen=True)
class Gini(_OfAllLists):
    """The Gini index of the items' counts c, which is S / (I R).

    S sums |c_i - c_j| over the unordered pairs of the I items, and R is the number of slots.
    """

    items: int
    grows_with_users: bool = True

    def _of_lists(self) -> Statistic:
        return _GiniOfLists(self.items)

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        users, item, counts = _shown(columns, cells.rows)
        ascending = np.sort(counts[counts > 0])
        unshown = self.items - len(ascending)
        total_gap = float((ascending * (2.0 * np.arange(unshown, self.items) - (self.items - 1))).sum())
        # An item shown once less moves away from all but those below it. Two equal ones in a list move together.
        below = (unshown + np.searchsorted(ascending, counts))[item]
        equal = Groups.of_runs(users.owners, below[users.order_by(below)])
        together = users.among(equal.starts).total(equal.sizes * (equal.sizes - 1.0))
        change = users.total(self.items - 1 - 2.0 * below) - together
        slots = np.float64(len(item))
        return np.array([total_gap / (self.items * slots)]), (total_gap + change) / (self.items * (slots - users.sizes))

    def curves(self, columns: Columns) -> Sequence[Curve]:
        item, counted = columns[:2]
        counts = np.bincount(item[counted])
        if not counts.any():
            return []
        shares = np.append(0, np.sort(counts[counts > 0])[::-1].cumsum() / counts.sum())
        # The points are closest together at the start, where the curve is steep.
        ranks = np.unique(np.append([0, self.items], np.geomspace(1, len(shares) - 1, _CURVE_POINTS).round())).astype(
            int
        )
        shares = shares[np.minimum(ranks, len(shares) - 1)]
        return [
            Curve(
                "exposure", "share of the catalog, most shown first", "share of the slots", ranks / self.items, shares
            )
        ]


def _times_shown(columns: Columns, users: Groups) -> tuple[Groups, Integers, Integers]:
    """For each distinct item of each user: how many lists in all showed it, and how many of the user's own did.

    The first value groups those pairs by user.
    """
    kept = np.flatnonzero(columns[1])
    slots, item = users.among(kept), columns[0][kept]
    item = item[slots.order_by(item)]
    copies = Groups.of_runs(slots.owners, item)
    return slots.among(copies.starts), np.bincount(item, minlength=1)[item[copies.starts]], copies.sizes


class _ExposureTotalOfLists(ExposureTotal):
    """`ExposureTotal` where a user has several lists, which leave together."""

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        item, counted, is_first = columns
        users, shown, own = _times_shown(columns, cells.rows)
        counts = np.bincount(item[counted], minlength=1)
        terms = np.append(0.0, self.term(np.arange(1.0, max(counts.max(), 1) + 1)))
        whole = np.array([[terms[counts].sum()], [counts.sum()], [is_first.sum()]], np.float64)
        lost = users.total(terms[shown] - terms[shown - own]), users.total(own), cells.rows.total(is_first)
        return self.finish(*whole), self.finish(*(total - part for total, part in zip(whole, lost, strict=True)))


class _GiniOfLists(Gini):
    """`Gini` where a user has several lists, which leave together."""

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        users, before, own = _times_shown(columns, cells.rows)
        after, counts = before - own, np.bincount(columns[0][columns[1]], minlength=1)
        # `distance[x]` sums |x - c| over the counts c of all the items, from the number of items at or below each x.
        items_with = np.bincount(counts[counts > 0], minlength=1).astype(np.float64)
        items_with[0] = self.items - items_with.sum()
        slots = float(counts.sum())
        distance = slots + np.append(0.0, np.cumsum(2 * np.cumsum(items_with) - self.items)[:-1])
        total_gap = items_with @ distance / 2
        # That moves each of a user's items against the old counts of all. The gaps among their own are then put right.
        both = Groups(2 * users.offsets)
        change = users.total(distance[after] - distance[before])
        change += 2 * pairwise_gaps(after, users) + 2 * pairwise_gaps(before, users)
        change -= pairwise_gaps(np.stack([before, after], 1).ravel(), both)
        whole = np.array([total_gap]) / (self.items * slots)
        return whole, (total_gap + change) / (self.items * (slots - users.total(own)))


def pairwise_gaps(counts: Integers | Floats, groups: Groups) -> Floats:
    """The sum of |a - b| over the unordered pairs of counts in each group."""
    ascending = counts[groups.order_by(counts)]
    return groups.total(ascending * (2.0 * groups.places() - groups.spread(groups.sizes) + 1))
