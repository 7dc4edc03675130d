"""Statistics of how often each item is shown across all lists, such as coverage and the Gini index.

The columns are each slot's item, and whether that item counts.
"""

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

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        users, item, counts = _shown(columns, cells.rows)
        terms = np.append(0.0, self.term(np.arange(1.0, max(counts.max(), 1) + 1)))
        total, slots = terms[counts].sum(), float(len(item))
        lost = users.total((terms[counts] - terms[np.maximum(counts - 1, 0)])[item])
        rest = self.finish(total - lost, slots - users.sizes, np.full(len(users), len(users) - 1.0))
        return self.finish(*np.array([[total], [slots], [len(users)]])), rest


@dataclass(frozen=True)
class Gini(_OfAllLists):
    """The Gini index of the items' counts c, which is S / (I R).

    S sums |c_i - c_j| over the unordered pairs of the I items, and R is the number of slots.
    """

    items: int
    grows_with_users: bool = True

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
        item, counted = columns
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
