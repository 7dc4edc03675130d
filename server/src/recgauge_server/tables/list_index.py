"""Gives every list a code. A list is a user's only one or, with `list_by`, one of their requests or baskets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick
from recgauge_server.arrays.hashing import combine
from recgauge_server.arrays.placing import Placing
from recgauge_server.caching import cached_property
from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import Ids, code_ids, union
from recgauge_server.tables.list_ids import as_list_ids


@dataclass(frozen=True)
class ListIndex:
    """Whose each list is, and what it is called. Lists are coded in order of their user."""

    users: Ids
    by_user: Groups | None = None
    """The lists of each user. None if each user has exactly one, which then has the user's own code."""
    names: Ids | None = None
    """The distinct values of the `list_by` column."""
    name: Integers | None = None
    """Each list's code among `names`."""

    def __len__(self) -> int:
        return len(self.users) if self.by_user is None else self.by_user.rows

    @property
    def are_named(self) -> bool:
        """Whether the call has `list_by`, so that a user may have any number of lists."""
        return self.by_user is not None

    def spread(self, per_user: NDArray[Any]) -> NDArray[Any]:
        """Each list's copy of its user's value."""
        return per_user if self.by_user is None else self.by_user.spread(per_user)

    def any_of_user(self, per_list: Flags) -> Flags:
        """Whether any of each user's lists is flagged."""
        return per_list if self.by_user is None else self.by_user.total(per_list) > 0

    def joined_by_user(self, lists: Groups) -> Groups:
        """Rows that are grouped by list, grouped by user instead. No row has to move."""
        return lists if self.by_user is None else Groups(lists.offsets[self.by_user.offsets])

    @cached_property
    def user_hashes(self) -> Integers:
        """The hash of each list's user, which is the same with `list_by` as without."""
        return self.spread(self.users.hashes)

    @cached_property
    def hashes(self) -> Integers:
        """A hash of each list. A user's only list has the user's, so that `list_by` alone changes no random draw."""
        if self.by_user is None:
            return self.user_hashes
        is_only_list = self.spread(self.by_user.sizes == 1)
        return np.where(is_only_list, self.user_hashes, combine(self.user_hashes, self.name_hashes))

    @cached_property
    def name_hashes(self) -> Integers:
        """The hash of each list's value in the `list_by` column."""
        assert self.names is not None
        return self.names.hashes[self.name]

    def user_ids(self, lists: Integers) -> pa.Array:
        return self.users.texts.take(lists if self.by_user is None else self.by_user.owners[lists])

    def list_ids(self, lists: Integers) -> pa.Array:
        """These lists' values in the `list_by` column or, without one, their users' ids."""
        if self.names is None or self.name is None:
            return self.user_ids(lists)
        return self.names.texts.take(self.name[lists])


@dataclass(frozen=True)
class Stretches:
    """A table's rows as stretches that each lie in one list. A list's rows usually come together, so these are few."""

    rows: Groups
    list: Integers
    """The list of each stretch."""

    def lists_of(self, rows: slice) -> Integers:
        """The list of each row in a range."""
        first, last = np.searchsorted(self.rows.offsets, [rows.start, rows.stop - 1], "right") - 1
        within = Groups(self.rows.offsets[first : last + 2].clip(rows.start, rows.stop) - rows.start)
        return within.spread(self.list[first : last + 1])


def code_lists(
    users: Ids, user_codes: Sequence[Integers], columns: Sequence[Column]
) -> tuple[ListIndex, list[Stretches]]:
    """All the lists of several tables, and each row's list. Each table gives its rows' users and its list column."""
    columns = [as_list_ids(column) for column in columns]
    names, name_runs = code_ids(columns)
    name_codes = [column.per_row(runs) for column, runs in zip(columns, name_runs, strict=True)]
    stretches = [Groups.of_runs(user, name) for user, name in zip(user_codes, name_codes, strict=True)]
    user, name = (
        np.concatenate([np.empty(0, np.int32), *(own[rows.starts] for own, rows in zip(codes, stretches, strict=True))])
        for codes in (user_codes, name_codes)
    )
    list_user, list_name, list_of_stretch = _distinct_pairs(user, name, len(users), len(names))
    by_table = np.split(list_of_stretch, np.cumsum([len(rows) for rows in stretches])[:-1])
    index = ListIndex(users, Groups.of_sizes(np.bincount(list_user, minlength=len(users))), names, list_name)
    return index, [Stretches(rows, own) for rows, own in zip(stretches, by_table, strict=True)]


def _distinct_pairs(user: Integers, name: Integers, users: int, names: int) -> tuple[Integers, Integers, Integers]:
    """The user and the name of each distinct pair, in that order, and each given pair's place among them."""
    user_of_name = np.zeros(names, np.int32)
    user_of_name[name] = user
    if (user_of_name[name] == user).all():  # Each name belongs to one user, as request ids do, so no sort is needed.
        _, order = group_by(user_of_name, users)
        in_order = pick(np.arange(names, dtype=np.int32), order)
        place = np.empty(names, np.int32)
        place[in_order] = np.arange(names)
        return user_of_name[in_order], in_order, place[name]
    pairs, places = np.unique(user.astype(np.int64) * names + name, return_inverse=True)
    return pairs // names, pairs % names, places.astype(np.int32)


def merged_indexes(parts: Sequence[ListIndex]) -> tuple[ListIndex, Placing, Placing]:
    """The index of all the parts, which share no user; and where each part's users, and its lists, stand in it."""
    users, user_codes = union([part.users for part in parts])
    of_users = Placing(user_codes, len(users))
    if not parts[0].are_named:
        return ListIndex(users), of_users, of_users
    names, name_codes = union([part.names for part in parts if part.names is not None])
    user = np.concatenate([part.spread(codes) for part, codes in zip(parts, user_codes, strict=True)])
    name = np.concatenate([codes[part.name] for part, codes in zip(parts, name_codes, strict=True)])
    order = np.lexsort((name, user))
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    index = ListIndex(users, Groups.of_sizes(np.bincount(user, minlength=len(users))), names, name[order])
    return index, of_users, Placing(np.split(place, np.cumsum([len(part) for part in parts])[:-1]), len(order))
