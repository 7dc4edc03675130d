"""Exact search by dot product, in blocks. Memory does not grow with users times items."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick, sort_keys
from recgauge_server.arrays.ranking_kernels import STRIDE, Singles, count_above, exact_scores, keep_best

USERS_AT_ONCE = 256
_ITEMS_AT_ONCE = 1024
"""A block of 256 by 1,024 scores stays in a core's cache between the product and the scan."""
_SHORTLIST_ENTRIES = 2**22


class Pairs(NamedTuple):
    """Some items of each of several users. An item is its place among the searched vectors."""

    groups: Groups
    item: Integers

    def of(self, users: Integers) -> "Pairs":
        """The pairs of only these users."""
        groups = Groups.of_sizes(self.groups.sizes[users])
        return Pairs(groups, self.item[groups.spread(self.groups.starts[users]) + groups.places()])


@dataclass(frozen=True)
class Queries:
    """Some users to rank for."""

    vectors: Floats
    excluded: Pairs
    """The items to leave out of each one's ranking."""
    codes: Integers
    """Each one's code in the call, which the rule for ties may use."""

    def of(self, users: Integers) -> "Queries":
        return Queries(self.vectors[users], self.excluded.of(users), self.codes[users])


class Search:
    """The items' vectors, ready for searching. They must come longest first, so that a search can stop early.

    `tie_keys` gives pairs of a user's code and an item a key. Among equal scores, the lower key ranks first.
    """

    def __init__(self, items: Floats, tie_keys: Callable[[Integers, Integers], Integers]) -> None:
        self._items, self._tie_keys = items, tie_keys
        lengths = np.linalg.norm(items, axis=1)
        self._longest = float(lengths.max()) or 1.0
        self._lengths = lengths / self._longest
        self._singles = (items / self._longest).astype(np.float32)
        # Sifting scores are at most 1 in size, so each is off by under half of this.
        self._slack = np.float32(4 * (items.shape[1] + 4) * np.finfo(np.float32).epsneg)

    def best(self, queries: Queries, depth: int) -> tuple[Pairs, Floats]:
        """Each user's best `depth` items in order, and their scores."""
        user, item = self._shortlists(queries, depth, room=2 * depth + 64)
        groups, order = group_by(user, len(queries.codes))
        user, item = pick(user, order), pick(item, order)
        scores = exact_scores(queries.vectors, self._items, user, item)
        keys = ~sort_keys(scores)
        order = groups.order_by(keys)
        if groups.follows(keys[order][1:] == keys[order][:-1]).any():
            order = groups.order_by(self._tie_keys(queries.codes[user], item))
            order = order[groups.order_by(keys[order])]
        cut, kept = groups.first(depth)
        return Pairs(cut, item[pick(order, kept)]), scores[pick(order, kept)]

    def ranks(self, queries: Queries, targets: Pairs) -> Integers:
        """The rank of each target in its user's whole ranking, from 1. No target may be excluded."""
        user = targets.groups.owners
        scores = exact_scores(queries.vectors, self._items, user, targets.item)
        keys = self._tie_keys(queries.codes[user], targets.item)
        sifted = (scores / (_lengths_or_one(queries.vectors)[user] * self._longest)).astype(np.float32)
        above, close = np.zeros(len(user), np.int64), np.empty((len(user) * _ITEMS_AT_ONCE, 2), np.int32)
        for first, block in self._blocks(queries):
            target, column = close[: count_above(block, user, sifted, self._slack, above, close)].T
            rival = (first + column).astype(np.int32)
            rival_scores = exact_scores(queries.vectors, self._items, user[target], rival)
            wins_tie = self._tie_keys(queries.codes[user[target]], rival) < keys[target]
            is_ahead = (rival_scores > scores[target]) | ((rival_scores == scores[target]) & wins_tie)
            above += np.bincount(target[is_ahead], minlength=len(above))
        return above + 1

    def _shortlists(self, queries: Queries, depth: int, room: int) -> tuple[Integers, Integers]:
        """Pairs of a user and an item, among which are each user's best `depth` and all that tie with those."""
        users = len(queries.codes)
        floors, counts = np.full(users, -np.inf, np.float32), np.zeros(users, np.int64)
        room += STRIDE
        scores, items = np.full((users, room), -np.inf, np.float32), np.empty((users, room), np.int32)
        for first, block in self._blocks(queries):
            if self._lengths[first] + self._slack < floors.min():  # No shorter vector can score as much.
                break
            keep_best(block, first, depth, self._slack, floors, scores, items, counts)
        is_filled = np.arange(room) < counts[:, None]
        last = np.partition(np.where(is_filled, scores, -np.inf), room - depth, axis=1)[:, room - depth]
        user, place = np.nonzero(is_filled & (scores > last[:, None] - self._slack))
        found: list[tuple[Integers, Integers]] = [(user.astype(np.int32), items[user, place])]
        # Users with too many ties for this room, as a vector of zeros has, are searched again with room for all.
        crowded, whole = np.flatnonzero(np.isposinf(floors)), len(self._items) + depth + 1
        step = max(_SHORTLIST_ENTRIES // whole, 1)
        for some in (crowded[start : start + step] for start in range(0, len(crowded), step)):
            again, item = self._shortlists(queries.of(some), depth, whole)
            found.append((some[again].astype(np.int32), item))
        return np.concatenate([user for user, _ in found]), np.concatenate([item for _, item in found])

    def _blocks(self, queries: Queries) -> Iterator[tuple[int, Singles]]:
        """Each block of items' first place, and its sifting scores. Those of excluded items are minus infinity."""
        users = (queries.vectors / _lengths_or_one(queries.vectors)[:, None]).astype(np.float32)
        firsts = range(0, len(self._items), _ITEMS_AT_ONCE)
        by_block, order = group_by(queries.excluded.item // _ITEMS_AT_ONCE, len(firsts))
        row, column = pick(queries.excluded.groups.owners, order), pick(queries.excluded.item, order) % _ITEMS_AT_ONCE
        memory = np.empty(len(users) * _ITEMS_AT_ONCE, np.float32)
        for first, start, end in zip(firsts, by_block.starts.tolist(), by_block.offsets[1:].tolist(), strict=True):
            items = self._singles[first : first + _ITEMS_AT_ONCE]
            block = np.matmul(users, items.T, out=memory[: len(users) * len(items)].reshape(len(users), len(items)))
            block[row[start:end], column[start:end]] = -np.inf
            yield first, block


def _lengths_or_one(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=1)
    return np.where(lengths > 0, lengths, 1.0)
