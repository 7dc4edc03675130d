"""What each user had already seen when each of their lists was made."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import Groups, compose, frozen, group_by, pick
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.slots import SlotArrays
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.kinds import TEST, TRAIN


@dataclass(frozen=True)
class _FirstSights:
    """Each user's distinct items, with the time at which they first had each."""

    rows: Rows
    """Grouped by user. Their `source` counts through the fold's test rows, and then on through its train rows."""
    time: NDArray[Any]
    is_from_train: Flags
    """Whether the first sight is a row of `train`, and no test row of the item is as early."""
    is_in_train: Flags


@dataclass(frozen=True)
class History:
    """The items that count as seen, for each list of a fold.

    That is the user's items in `train`. With `list_by` and timestamps, it is instead what the user had before the
    list's first test row: in `train`, or as a relevant row of an earlier list. A split may cut between rows of the
    same time, so a train row of the list's own time counts too, unless it is a copy of a test row. A list with no test
    row has no time, and keeps all of `train`.
    """

    data: FoldData

    @property
    def lacking(self) -> str:
        """What it would take to put the user's rows in order, if both tables have timestamps that cannot be used."""
        tables = self.data.coded.tables
        has_times = all(key in tables and tables[key].has("timestamp") for key in (TRAIN, TEST))
        return self.data.folds.times.lacking if has_times and self.data.coded.lists.are_named else ""

    @property
    def _is_timed(self) -> bool:
        if self.lacking:
            problem = (
                f"To tell what a user had seen before each list, list_by needs {self.lacking}. Mend the timestamps, or "
                "drop that column from train to count all of train as seen."
            )
            raise CallError(Reason.INVALID_VALUE, problem)
        return self.data.coded.lists.are_named and bool(self.data.times)

    def seen_among(self, rows: Rows) -> Integers:
        """Those of some rows, grouped by list, whose item the user had seen. They ascend."""
        by_user = rows.regrouped(self.data.coded.lists.joined_by_user(rows.groups))
        if not self._is_timed:
            return by_user.join(self.data.rows(TRAIN))[0]
        found, sights = by_user.join(self._first_sights.rows)
        return found[self._came_before(sights, rows.groups.owners_of(found))]

    @cached_property
    def by_list(self) -> Rows:
        """Each list's distinct seen items. A user's items are repeated for each of their lists."""
        if not self._is_timed:
            return for_each_list(self.data.seen, self.data)
        rows = self._first_sights.rows
        every = for_each_list(dataclasses.replace(rows, origin=None), self.data)
        assert every.source is not None
        kept = every.take(np.flatnonzero(self._came_before(every.source, every.groups.owners)))
        return dataclasses.replace(kept, origin=compose(rows.source, kept.source))

    @cached_property
    def slots(self) -> SlotArrays:
        """The same, as metrics see it."""
        rows = self.by_list
        read = self._numbers if self._is_timed else rows.numbers
        return SlotArrays(rows.groups, frozen(rows.groups.places() + 1), None, rows.item, read)

    def _numbers(self, name: str) -> Floats:
        """A column of the history. `test` needs to have it only if one of its rows is in some list's history."""
        test, source = self.data.rows(TEST), self.by_list.source
        assert source is not None
        of_test = test.numbers(name) if (source < len(test)).any() else np.zeros(len(test))
        return np.concatenate([of_test, self.data.rows(TRAIN).numbers(name)])[source]

    def _came_before(self, sights: Integers, lists: Integers) -> Flags:
        """Whether each of these first sights belongs to the history of the list beside it."""
        is_tested = self.data.rows(TEST).groups.sizes > 0
        first = self._first_sights
        seen_at, made_at = first.time[sights], self._list_times[lists]
        is_earlier = (seen_at < made_at) | ((seen_at == made_at) & first.is_from_train[sights])
        return np.where(is_tested[lists], is_earlier, first.is_in_train[sights])

    @cached_property
    def _list_times(self) -> NDArray[Any]:
        """The time of each list's first test row."""
        groups, times = self.data.rows(TEST).groups, self.data.times[TEST]
        first, is_tested = np.zeros(len(groups), times.dtype), groups.sizes > 0
        first[is_tested] = np.minimum.reduceat(times, groups.starts[is_tested])
        return first

    @cached_property
    def _first_sights(self) -> _FirstSights:
        train, test = self.data.rows(TRAIN), self.data.rows_by_user(TEST)
        happened = np.ones(len(train) + len(test), bool)
        if test.table.has("relevance"):  # An impression that the user ignored is not something that they had.
            happened[: len(test)] = test.numbers("relevance") > 0
        # The sorts are stable, so of two rows with one time, that of test comes first.
        user = np.concatenate([test.groups.owners, train.groups.owners])
        item = np.concatenate([test.item, train.item])
        time = np.concatenate([self.data.times[TEST], self.data.times[TRAIN]])
        source = np.flatnonzero(happened)
        groups, order = group_by(user[source], len(train.groups))
        source = pick(source, order)
        source = source[groups.order_by(time[source])]
        every = Rows(train.table, groups, item[source], train.item_count, source)
        first = every.without(every.repeated)
        is_in_train = np.zeros(len(first), bool)
        is_in_train[first.join(train)[0]] = True
        assert first.source is not None
        return _FirstSights(first, time[first.source], first.source >= len(test), is_in_train)


def history_of(data: FoldData) -> History:
    return data.once(History, lambda: History(data))


def for_each_list(by_user: Rows, data: FoldData) -> Rows:
    """Rows that are grouped by user, repeated for each of the user's lists."""
    lists = data.coded.lists
    if not lists.are_named:
        return by_user
    groups = Groups.of_sizes(lists.spread(by_user.groups.sizes))
    data.limits.check("max_table_rows", groups.rows, table=f"{by_user.table.name}, repeated for each list of its user")
    return by_user.take(groups.spread(lists.spread(by_user.groups.starts)) + groups.places(), groups)
