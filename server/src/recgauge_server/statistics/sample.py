"""Evidence in the one form that the statistics work on, whatever shape the metric gave it."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick, subset
from recgauge_server.caching import cached_property
from recgauge_server.statistics.statistic import Cells, Columns, Statistic
from recgauge_server.statistics.units import BY_USER, Units

Average = Literal["global", "user", "item"]


@dataclass(frozen=True)
class Fit:
    """A sample's value, and each user's influence on it."""

    value: float
    """NaN if it is undefined."""
    users: Integers
    """The users who were scored, ascending."""
    influence: Floats
    """For each of them, the value minus the value without them; NaN where that is undefined."""
    scores: Floats | None = None
    """Their own values, if the value is the mean of those."""
    entries: int | None = None
    """The entries that were used, where those are not simply all the entries of these users."""
    details: Mapping[str, int] = field(default_factory=dict)
    items: Integers | None = None
    """The items that were averaged, if the value is a mean over items."""

    @property
    def influence_scale(self) -> float:
        """The size of an influence relative to the value, which says how large its rounding error can be.

        In a mean of scores, a user's influence is their deviation divided by one less than the number of users.
        """
        return 1.0 if self.scores is None else 1 / max(len(self.users) - 1, 1)


@dataclass(frozen=True)
class Sample:
    """One metric's evidence, as entries in order of user, with the statistic that turns them into a value.

    An entry is a test row or a user's list, and has a value in each column.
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
    units: Units = BY_USER
    """What the codes in `user` stand for. The statistics call the unit of chance a user, whatever it is."""

    @staticmethod
    def joined(samples: Sequence["Sample"]) -> "Sample":
        """One sample with the entries of several samples of one metric, in order of user."""
        if len(samples) == 1 and (samples[0].user[1:] >= samples[0].user[:-1]).all():
            return samples[0]

        def together(arrays: Sequence[Any]) -> Any:
            return None if any(array is None for array in arrays) else np.concatenate(arrays)

        whole = dataclasses.replace(
            samples[0],
            user=together([sample.user for sample in samples]),
            item=together([sample.item for sample in samples]),
            columns=[together(parts) for parts in zip(*(sample.columns for sample in samples), strict=True)],
            best=together([sample.best for sample in samples]),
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
        )

    def condensed(self) -> "Sample":
        """The same sample with one entry per user, if its statistic and its average allow that.

        The result cannot be averaged in any other way.
        """
        condensed = None if self.average == "item" else self.statistic.condensed(self.columns, self.by_user)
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

    @cached_property
    def by_user(self) -> Groups:
        return Groups.of_runs(self.user)

    @cached_property
    def per_user(self) -> tuple[Integers, Floats]:
        """The users for whom the statistic is defined on their own entries, and its values."""
        if not len(self.user):
            return self.user, np.empty(0)
        with np.errstate(all="ignore"):
            values = self.statistic.within(self.columns, self.by_user)
        users = subset(self.user, self.by_user.starts)
        undefined = np.isnan(values)
        return (users[~undefined], values[~undefined]) if undefined.any() else (users, values)

    @cached_property
    def fit(self) -> Fit:
        """The value under the sample's way of averaging, with each user's influence."""
        if not len(self.user):
            return Fit(math.nan, self.user, np.empty(0))
        with np.errstate(all="ignore"):
            return {"global": self._pooled, "user": self._mean_of_users, "item": self._mean_of_items}[self.average]()

    def _pooled(self) -> Fit:
        """The statistic of all the entries together."""
        cells = Cells(Groups(np.array([0, len(self.user)])), self.by_user)
        (value,), rest = self.statistic.without(self.columns, cells)
        return Fit(float(value), self.user[self.by_user.starts], value - rest)

    def _mean_of_users(self) -> Fit:
        """The mean of the users' own values."""
        users, scores = self.per_user
        mean = float(scores.mean()) if len(users) else math.nan
        details = {"users_undefined": len(self.by_user) - len(users)}
        return Fit(mean, users, (scores - mean) / (len(users) - 1), scores, details=details)

    def _mean_of_items(self) -> Fit:
        """The mean of the items' own values.

        Leaving a user out changes each of their items, or drops an item that is undefined without them.
        """
        assert self.item is not None
        _, order = group_by(self.item, int(self.item.max()) + 1)
        item, user = pick(self.item, order), pick(self.user, order)
        cells = Cells(Groups.of_runs(item), Groups.of_runs(item, user))
        values, rest = self.statistic.without([pick(column, order) for column in self.columns], cells)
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
