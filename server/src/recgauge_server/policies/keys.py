"""64-bit keys for ids, by which a log's rows find their place in other tables.

A key is a hash of the id's text, so it is the same in every batch and table, and nothing need be known of the other
rows. Two of a million ids share a key about once in 40 million calls.
"""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.hashing import combine, scramble
from recgauge_server.errors import Reason
from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import Ids, code_ids, hashes_of_numbers, plain_numbers
from recgauge_server.tables.own_roles import LIST_SPELLINGS, Spellings
from recgauge_server.tables.user_index import UserIndex

SPELLINGS: Spellings = {
    **LIST_SPELLINGS,
    "propensity": ({"propensity", "propensityscore", "pscore"}, {"loggingprobability", "loggedprobability"}),
    "probability": ({"probability", "prob"}, {"actionprob", "actionprobability", "propensity", "propensityscore"}),
}
"""A log's "probability" is not taken for its propensity, since it may well be a predicted click."""

_LAST_POSITION = 10**9


@dataclass(frozen=True)
class Keys:
    """For some rows, the key of each one's user, request, position and item, as far as they have those."""

    rows: int
    by_role: Mapping[str, Integers]

    def joint(self, roles: Iterable[str]) -> Integers:
        """One key for each row's ids in these roles. With no roles, all rows have the same."""
        own = [self.by_role[role] for role in roles]
        return functools.reduce(combine, own) if own else np.zeros(self.rows, np.uint64)

    def take(self, rows: Integers, roles: Iterable[str] | None = None) -> "Keys":
        """The keys of these rows, in these roles or else in all."""
        wanted = self.by_role if roles is None else roles
        return Keys(len(rows), {role: self.by_role[role][rows] for role in wanted})

    def with_role(self, role: str, keys: Integers) -> "Keys":
        return Keys(self.rows, {**self.by_role, role: keys})


@dataclass(frozen=True)
class KeyIndex:
    """Distinct keys, coded in the order in which they first appeared."""

    _index: UserIndex

    @classmethod
    def of(cls, keys: Integers) -> tuple["KeyIndex", Integers]:
        """The index, and each key's code."""
        index, codes = UserIndex.of(_as_column(keys))
        return cls(index), codes.astype(np.intp)

    def __len__(self) -> int:
        return self._index.count

    def find(self, keys: Integers) -> Integers:
        """Each key's code, or -1 if the index lacks it."""
        return self._index.find(_as_column(keys))


def _as_column(keys: Integers) -> Column:
    return Column("", "", pa.chunked_array([keys.view(np.int64)]))


def first_rows(codes: Integers, count: int) -> Integers:
    """The first row that has each of `count` codes."""
    rows = np.empty(count, np.intp)
    rows[codes[::-1]] = np.arange(len(codes))[::-1]
    return rows


def repeats(keys: Integers) -> Flags:
    """Whether each key is that of an earlier row."""
    index, codes = KeyIndex.of(keys)
    is_repeat = np.ones(len(keys), bool)
    is_repeat[first_rows(codes, len(index))] = False
    return is_repeat


def id_keys(column: Column) -> Integers:
    """The key of each row's id. A missing one is refused."""
    if (numbers := plain_numbers(column)) is not None:
        return column.per_row(hashes_of_numbers(numbers))
    ids, (codes,) = code_ids([column])
    return column.per_row(ids.hashes[codes])


def cluster_keys(column: Column) -> Integers:
    """The same for a column of clusters, which may be days too."""
    if not pa.types.is_temporal(column.values.type):
        return id_keys(column)
    codes, names = column.categories
    if "" in names:
        column.refuse_rows(Reason.MISSING_VALUE, codes == names.index(""), "it is missing", "Fill it in.")
    return Ids(pa.array(names, pa.large_string())).hashes[codes]


def positions_in(column: Column) -> Integers:
    """Each row's position, which must be a whole number from 0."""
    numbers = column.numbers
    is_faulty = (numbers < 0) | (numbers > _LAST_POSITION) | (numbers != np.floor(numbers))
    column.refuse_rows(Reason.INVALID_VALUE, is_faulty, "{} is not a position", "Number the positions 1, 2, 3.")
    return numbers.astype(np.int64)


def position_keys(positions: Integers) -> Integers:
    return scramble(positions)
