"""Statistics of how exposure is divided among groups of items, such as providers.

An entry is a part of one user's list. The columns are its group, its exposure and its relevance. No array has an entry
for every user and group, so the time follows the slots however many groups there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Curve, Floats, Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.statistics.exposure import pairwise_gaps
from recgauge_server.statistics.statistic import UNBOUNDED, Cells, Columns, Statistic

_CURVE_POINTS = 200


@dataclass(frozen=True)
class _Amounts:
    """An amount, such as exposure, by group and by the user who gave it."""

    of_group: Floats
    own: Floats
    """For each distinct pair of user and group: the user's part of the group's amount."""
    total: float
    total_without: Floats
    """For each user: the total of all the others."""

    @classmethod
    def of(cls, own: Floats, users: Groups, group: Integers, groups: int) -> "_Amounts":
        by_user = users.total(own)
        total = by_user.sum()
        return cls(np.bincount(group, own, groups).astype(np.float64), own, total, total - by_user)


def _by_user_and_group(columns: Columns, users: Groups) -> tuple[Groups, Integers, list[Floats]]:
    """The distinct pairs of user and group: their grouping by user, their group, and each other column's totals."""
    order = users.order_by(columns[0])
    group = columns[0][order]
    pairs = Groups.of_runs(users.owners, group)
    return users.among(pairs.starts), group[pairs.starts], [pairs.total(column[order]) for column in columns[1:]]


def _running_total(values: Floats) -> Floats:
    """The sum of the first n values, for each n from 0."""
    return np.append(0.0, values.cumsum())


class _OfGroups(Statistic):
    """A statistic of the groups' totals. Chance alone makes those uneven, and more so with fewer users."""

    grows_with_users = True

    def within(self, columns: Columns, groups: Groups) -> Floats:
        """NaN for every user, because one user has no value of their own."""
        return np.full(len(groups), np.nan)

    def link(self, bounds: tuple[float, float], is_loss: bool) -> tuple[float, float]:
        return UNBOUNDED


@dataclass(frozen=True)
class GroupGini(_OfGroups):
    """The Gini index of the groups' exposures e: the sum of |e_i - e_j| over pairs, over (groups x all exposure)."""

    groups: int

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        users, group, (own,) = _by_user_and_group(columns, cells.rows)
        exposure = _Amounts.of(own, users, group, self.groups)
        ascending = np.sort(exposure.of_group)
        running = _running_total(ascending)

        def distance(amounts: Floats) -> Floats:
            """For each amount x: the sum of |x - e| over all the groups."""
            below = np.searchsorted(ascending, amounts)
            summed: Floats = amounts * (2 * below - self.groups) + running[-1] - 2 * running[below]
            return summed

        total_gap = distance(ascending).sum() / 2
        before = exposure.of_group[group]
        after = before - own
        # Each of a user's groups moves against the old totals of all. The gaps among their own are then put right.
        change = users.total(distance(after) - distance(before))
        change = change + 2 * pairwise_gaps(after, users) + 2 * pairwise_gaps(before, users)
        change -= pairwise_gaps(np.stack([before, after], 1).ravel(), Groups(2 * users.offsets))
        whole = np.array([total_gap]) / (self.groups * exposure.total)
        return whole, (total_gap + change) / (self.groups * _nan_for_zero(exposure.total_without))

    def curves(self, columns: Columns) -> Sequence[Curve]:
        running = _running_total(np.sort(np.bincount(columns[0], columns[1], self.groups))[::-1].astype(np.float64))
        if not running[-1]:
            return []
        ranks = np.unique(np.append(0, np.geomspace(1, self.groups, _CURVE_POINTS).round())).astype(int)
        labels = "share of the groups, most shown first", "share of the exposure"
        return [Curve("group_exposure", *labels, ranks / self.groups, running[ranks] / running[-1])]


@dataclass(frozen=True, eq=False)
class Disparity(_OfGroups):
    """The share of exposure that would have to move for each group to have its target share.

    That is half the sum of |share of exposure - target|. The target is the group's share of relevance if there is a
    column for it, and otherwise its share of the catalog.
    """

    column: str
    names: Sequence[str]
    catalog_shares: Floats
    most_listed: int
    """The most groups whose own shares go in the reply."""

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        users, group, amounts = _by_user_and_group(columns, cells.rows)
        exposure = _Amounts.of(amounts[0], users, group, len(self.names))
        if len(amounts) > 1:
            target = _Amounts.of(amounts[1], users, group, len(self.names))
        else:
            target = _Amounts(self.catalog_shares, np.zeros(len(group)), 1.0, np.ones(len(users)))
        whole = np.abs(exposure.of_group / exposure.total - target.of_group / target.total).sum(keepdims=True)

        # Without a user, the sum is of |e - scale x t| / (the exposure left). First keep every group's e and t as they
        # are. A term's sign then depends on whether e / t is under the scale, so sorting by that serves all the users.
        scale = exposure.total_without / _nan_for_zero(target.total_without)
        ratio = np.where(target.of_group > 0, exposure.of_group / target.of_group, np.inf)
        order = np.argsort(ratio)
        under = np.searchsorted(ratio[order], scale)
        exposed, targeted = _running_total(exposure.of_group[order]), _running_total(target.of_group[order])
        unchanged = exposed[-1] - 2 * exposed[under] - scale * (targeted[-1] - 2 * targeted[under])
        # Then put right the terms of the user's own groups.
        own_scale = users.spread(scale)
        before = exposure.of_group[group] - own_scale * target.of_group[group]
        after = before - exposure.own + own_scale * target.own
        rest = (unchanged + users.total(np.abs(after) - np.abs(before))) / _nan_for_zero(exposure.total_without)
        return whole / 2, rest / 2


def _nan_for_zero(totals: Floats) -> Floats:
    return np.where(totals > 0, totals, np.nan)
