"""Evidence in the one form that the statistics work on, whatever shape the metric gave it."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick, subset
from recgauge_server.arrays.packing import Packable
from recgauge_server.caching import cached_property
from recgauge_server.statistics.fit import Fit, clustered_mean, mean_of_runs, mean_of_scores
from recgauge_server.statistics.statistic import Cells, Columns, Statistic
from recgauge_server.statistics.sums import Mean
from recgauge_server.statistics.units import BY_USER, Unit, Units
from recgauge_server.statistics.weights import Weighed, Weights

Average = Literal["global", "user", "item", "list", "weighted_user"]
"""Over all the entries at once; or within each user, item or list, and then the mean of those values.

With "weighted_user", each user's value weighs as much as they have entries.
"""

_STEP = 1e-3
"""The share by which one rating's weights are raised, to find how the value depends on them."""


@dataclass(frozen=True)
class Sample(Packable):
    """One metric's evidence, as entries in order of user, with the statistic that turns them into a value.

    An entry is a test row or a list, and has a value in each column. As in the plugin contract, "user" here means
    whatever has one list, so with `list_by` it is a request or a basket. Only `fit` knows of real users and clusters.
    """

    user: Integers
    item: Integers | None
    columns: Columns
    statistic: Statistic
    average: Average
    bounds: tuple[float, float]
    best: Floats | None = None
    """The most that each entry could score, if the metric said."""
    is_loss: bool = False
    run: Integers | None = None
    """Each entry's training run, if there are several. A value is then the mean of the runs' values."""
    units: Units = BY_USER
    """What the codes in `user` stand for, and how they nest in users and clusters."""
    weights: Weights | None = None
    """How much each entry counts, if the call has weights. `columns` are without them: see `weighted`."""

    @staticmethod
    def joined(samples: Sequence["Sample"]) -> "Sample":
        """One sample with the entries of several samples of one metric, in order of user."""
        if len(samples) == 1 and (samples[0].user[1:] >= samples[0].user[:-1]).all():
            return samples[0]

        def together(arrays: Sequence[Any]) -> Any:
            return None if any(array is None for array in arrays) else np.concatenate(arrays)

        weights = [sample.weights for sample in samples if sample.weights]
        whole = dataclasses.replace(
            samples[0],
            user=together([sample.user for sample in samples]),
            item=together([sample.item for sample in samples]),
            columns=[together(parts) for parts in zip(*(sample.columns for sample in samples), strict=True)],
            best=together([sample.best for sample in samples]),
            run=together([sample.run for sample in samples]),
            weights=Weights.joined(weights) if weights else None,
        )
        _, order = group_by(whole.user, int(whole.user.max(initial=0)) + 1)
        return whole if order is None else whole.take(order)

    def take(self, entries: Integers) -> "Sample":
        return dataclasses.replace(
            self,
            user=self.user.take(entries),
            item=None if self.item is None else self.item.take(entries),
            columns=[column.take(entries, axis=0) for column in self.columns],
            best=None if self.best is None else self.best.take(entries),
            run=None if self.run is None else self.run.take(entries),
            weights=self.weights and self.weights.take(entries),
        )

    def condensed(self) -> "Sample":
        """The same sample with one entry per user, if its statistic and its average allow that.

        The result cannot be averaged in any other way.
        """
        if self.average in ("item", "weighted_user") or self.run is not None or self.weights:
            return self
        condensed = self.statistic.condensed(self.columns, self.by_user)
        if condensed is None or self.best is not None:
            return self
        return dataclasses.replace(
            self, user=self.user[self.by_user.starts], item=None, statistic=condensed[0], columns=condensed[1]
        )

    def split(self, part_of_user: Integers, parts: int) -> Iterator["Sample"]:
        """One sample for each part of the users."""
        groups, order = group_by(part_of_user[self.user], parts)
        entries = np.arange(len(self.user)) if order is None else order
        for start, end in zip(groups.starts, groups.offsets[1:], strict=True):
            yield self.take(entries[start:end])

    def each_run(self) -> list["Sample"]:
        """A sample for each training run that has entries. Without runs, that is this sample alone."""
        if self.run is None or not len(self.run):
            return [self]
        plain = dataclasses.replace(self, run=None)
        return [plain.take(np.flatnonzero(self.run == run)) for run in np.flatnonzero(np.bincount(self.run))]

    @property
    def entry_weights(self) -> Floats | None:
        """The weights that the statistic must apply. There are none if the metric weighed its hits itself."""
        return None if self.weights is None or self.weights.weighed is Weighed.HITS else self.weights.values

    @property
    def weighted(self) -> tuple[Statistic, Columns]:
        """The statistic and the columns that give the value, with any weights applied."""
        if self.entry_weights is None:
            return self.statistic, self.columns
        weighted = self.statistic.weighted(self.columns, self.entry_weights)
        assert weighted, "A metric whose statistic takes no weights is refused when it is measured."
        return weighted

    @property
    def is_weighted_within_only(self) -> bool:
        """Whether weights act only within each user, list or item, whose values then all count the same."""
        if self.weights is None or self.weights.weighed is Weighed.HITS:
            return False
        return self.average in (("user",) if self.weights.weighed is Weighed.LISTS else ("user", "list", "item"))

    @property
    def is_weighted_across_users(self) -> bool:
        """Whether some users may weigh far more in the value than others, which its interval must allow for."""
        return self.weights is not None and not self.is_weighted_within_only

    @cached_property
    def by_user(self) -> Groups:
        return Groups.of_runs(self.user)

    @cached_property
    def _has_one_score_each(self) -> bool:
        """Whether each user has one entry, and it is their value, as with most metrics of lists in a single fold."""
        return self.statistic == Mean(skips_undefined=True) and bool((self.user[1:] != self.user[:-1]).all())

    @cached_property
    def per_user(self) -> tuple[Integers, Floats]:
        """The users for whom the statistic is defined on their own entries, and its values."""
        if not len(self.user):
            return self.user, np.empty(0)
        if self.run is not None:
            users, values = (
                np.concatenate(each) for each in zip(*(run.per_user for run in self.each_run()), strict=True)
            )
            runs = np.bincount(users)
            return np.flatnonzero(runs), np.bincount(users, values)[runs > 0] / runs[runs > 0]
        if self._has_one_score_each:
            users, values = self.user, self.columns[0]
        else:
            with np.errstate(all="ignore"):
                statistic, columns = self.weighted
                values = statistic.within(columns, self.by_user)
            users = subset(self.user, self.by_user.starts)
        undefined = np.isnan(values)
        return (users[~undefined], values[~undefined]) if undefined.any() else (users, values)

    @property
    def by_real_user(self) -> "Sample":
        """The same entries, with all of a user's lists as one."""
        # A sample that cached itself would keep its arrays until the garbage collector's next full pass.
        return self if self.units.user_of_list is None else self._with_lists_by_user

    @cached_property
    def _with_lists_by_user(self) -> "Sample":
        return dataclasses.replace(self, user=self.units.users_of(self.user), units=BY_USER)

    @property
    def by_cluster(self) -> "Sample":
        """The same entries, with all the lists of a cluster as one."""
        return self._with_lists_by_cluster if self.units.are_nested else self

    @cached_property
    def _with_lists_by_cluster(self) -> "Sample":
        statistic, columns = self.statistic.over_several_lists(self.columns, self.by_user)
        units = Units(self.units.cluster, self.units.cluster)
        clusters = self.units.clusters_of(self.user)
        return Sample.joined(
            [dataclasses.replace(self, user=clusters, columns=columns, statistic=statistic, units=units)]
        )

    @property
    def own_values(self) -> tuple[Integers, Floats]:
        """The users and their own values if the average is over users, and otherwise the lists and theirs."""
        return self.by_real_user.per_user if self.is_averaged_by_user else self.per_user

    @property
    def is_averaged_by_user(self) -> bool:
        return self.average in ("user", "weighted_user")

    @cached_property
    def fit(self) -> Fit:
        """The value under the sample's way of averaging, with the influence of each unit of chance."""
        if not len(self.user):
            return Fit(math.nan, self.user, np.empty(0))
        with np.errstate(all="ignore"):
            if self.run is not None:
                return mean_of_runs([run.fit for run in self.each_run()])
            if self.average not in ("global", "item"):
                return self._mean_of_own_values()
            if not self.units.are_nested:
                return self._pooled() if self.average == "global" else self._mean_of_items()
        fit, lists = self.by_cluster.fit, subset(self.user, self.by_user.starts)
        if self.average == "item":
            lists = lists[np.isin(self.units.clusters_of(lists), fit.users)]
        return dataclasses.replace(fit, lists=lists)

    @cached_property
    def influence_of_random_sample(self) -> Floats | None:
        """If the propensities came from a random sample: the influence of each of its users on the value."""
        weights = self.weights
        if weights is None or weights.random_ratings is None:
            return None

        def slope(rating: int) -> float:
            raised = np.where(weights.rating == rating, weights.values * (1 + _STEP), weights.values)
            changed = dataclasses.replace(self, weights=dataclasses.replace(weights, values=raised))
            return (changed.fit.value - self.fit.value) / _STEP

        slopes = np.array([slope(rating) for rating in range(len(weights.random_ratings.values))])
        return weights.random_ratings.influence(slopes)

    def _pooled(self) -> Fit:
        """The statistic of all the entries together."""
        cells = Cells(Groups(np.array([0, len(self.user)])), self.by_user)
        statistic, columns = self.weighted
        value, rest, curves = statistic.pooled(columns, cells)
        return Fit(value, self.user[self.by_user.starts], value - rest, curves=curves)

    def _mean_of_own_values(self) -> Fit:
        """The mean of the users' own values, or of the lists'."""
        owners, scores = self.own_values
        grouped = self.by_real_user if self.is_averaged_by_user else self
        unit = Unit.LIST if grouped.units.list is Unit.LIST else Unit.USER
        present = len(grouped.user) if grouped._has_one_score_each else len(grouped.by_user)
        details = {f"{unit}s_undefined": present - len(owners)}
        weights = grouped._weights_of(owners)
        if weights is None and not self.units.are_nested:
            return dataclasses.replace(mean_of_scores(owners, scores), details=details)
        if grouped is self:
            clusters, lists = self.units.clusters_of(owners), owners
        else:
            clusters, lists = self.units.clusters_of_users(owners), self._lists_of(owners)
        return dataclasses.replace(clustered_mean(clusters, scores, weights), details=details, lists=lists)

    def _weights_of(self, owners: Integers) -> Integers | Floats | None:
        """How much each of these users' or lists' own values counts in their mean; None if all count the same."""
        if self.average == "weighted_user":
            return np.bincount(self.user, self.entry_weights)[owners]
        if self.entry_weights is None or self.is_weighted_within_only:
            return None
        # A list has an entry in each fold.
        return np.bincount(self.user, self.entry_weights)[owners] / np.bincount(self.user)[owners]

    def _lists_of(self, users: Integers) -> Integers:
        """The lists that went into these users' values."""
        lists = self.per_user[0] if self.statistic.skips_undefined else subset(self.user, self.by_user.starts)
        return lists[np.isin(self.units.users_of(lists), users)]

    def _mean_of_items(self) -> Fit:
        """The mean of the items' own values.

        Leaving a user out changes each of their items, or drops an item that is undefined without them.
        """
        assert self.item is not None
        _, order = group_by(self.item, int(self.item.max()) + 1)
        item, user = pick(self.item, order), pick(self.user, order)
        cells = Cells(Groups.of_runs(item), Groups.of_runs(item, user))
        statistic, columns = self.weighted
        values, rest = statistic.without([pick(column, order) for column in columns], cells)
        defined = ~np.isnan(values)
        items = int(defined.sum())
        mean = float(values[defined].mean()) if items else math.nan

        counted = cells.per_group.spread(defined)
        dropped = (np.isnan(rest) | (cells.rows_left == 0))[counted]
        change = cells.per_group.spread(values)[counted] - np.where(dropped, mean, rest[counted])
        owner = user[cells.rows.starts][counted]
        users = np.flatnonzero(np.bincount(owner))
        influence = np.bincount(owner, change)[users] / (items - np.bincount(owner, dropped)[users])
        entries = int(cells.groups.sizes[defined].sum())
        details = {"items": items, "items_undefined": len(values) - items}
        return Fit(mean, users, influence, entries=entries, details=details, items=item[cells.groups.starts][defined])
