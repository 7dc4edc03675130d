"""Sums of the features of each user's items, made for a block of users at a time so that memory stays bounded."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from recgauge_plugin import Flags, Floats, Integers, Slots

_ENTRIES_AT_ONCE = 2**20
# A dense product handles about this many entries in the time that a sparse one takes for one.
_DENSE_SPEED = 8


@dataclass(frozen=True)
class UserItems:
    """Each user's described items, with the features of every item that some user has."""

    offsets: Integers
    """Where each user's items begin: user u has `item[offsets[u] : offsets[u + 1]]`."""
    item: Integers
    """All the users' items, as row numbers of `features`."""
    features: Any
    """A dense or CSR array, shaped (items, features)."""

    @staticmethod
    def of(slots: Slots, features: Any, described: Flags | None = None) -> "UserItems":
        """Group the slots' described items by user.

        `described` has a flag per item. Without it, the features must be sparse, and an item that has any is described.
        """
        described = np.diff(features.indptr) > 0 if described is None else described
        used = described & (np.bincount(slots.item, minlength=len(described)) > 0)
        row = np.where(used, np.cumsum(used) - 1, -1).astype(np.int32)[slots.item]
        all_described = row.min(initial=0) >= 0
        sizes = slots.total() if all_described else slots.total(row >= 0)
        return UserItems(np.append(0, sizes.astype(np.int64).cumsum()), row[row >= 0], features[np.flatnonzero(used)])

    @cached_property
    def sizes(self) -> Integers:
        """Per user: the number of described items."""
        return np.diff(self.offsets)

    @cached_property
    def user(self) -> Integers:
        """The user of each entry of `item`."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def with_features(self, features: Any) -> "UserItems":
        return dataclasses.replace(self, features=features)

    def total(self, per_item: Floats | Integers) -> Floats:
        """Per user: the sum of `per_item` over the user's items."""
        return np.bincount(self.user, per_item[self.item], len(self.sizes)).astype(np.float64)

    def entries(self) -> Floats:
        """Per user: the most entries that the sum of the features can have."""
        width = float(self.features.shape[1])
        if isinstance(self.features, np.ndarray):
            return np.full(len(self.sizes), width)
        return np.minimum(self.total(np.diff(self.features.indptr)), width)

    def sums(self, users: slice) -> Any:
        """Return the sum of each user's feature vectors, shaped (users, features) and dense if the features are."""
        offsets = self.offsets[users.start : users.stop + 1]
        item = self.item[offsets[0] : offsets[-1]]
        # Indices wider than those of the features would have SciPy copy those for every block.
        parts = np.ones(len(item), self.features.dtype), item, (offsets - offsets[0]).astype(np.int32)
        return sparse.csr_array(parts, (len(offsets) - 1, self.features.shape[0])) @ self.features


def blocks(entries: Floats | Integers) -> Iterator[slice]:
    """Yield consecutive slices whose entries add up to at most `_ENTRIES_AT_ONCE`, or that hold one larger element."""
    ends, start = np.cumsum(entries, dtype=np.float64), 0
    while start < len(ends):
        stop = max(int(np.searchsorted(ends, ends[start] - entries[start] + _ENTRIES_AT_ONCE, "right")), start + 1)
        yield slice(start, stop)
        start = stop


def scaled_rows(features: Any, factors: Floats) -> Any:
    """Return the dense or sparse matrix with each row multiplied by its factor."""
    if isinstance(features, np.ndarray):
        return features * factors[:, None]
    values = features.data * np.repeat(factors, np.diff(features.indptr))
    return sparse.csr_array((values, features.indices, features.indptr), features.shape)


def squared_lengths(vectors: Any) -> Floats:
    """Return the squared Euclidean length of each row of a dense or sparse matrix."""
    if not isinstance(vectors, np.ndarray):
        squares = sparse.csr_array(
            (np.square(vectors.data, dtype=np.float64), vectors.indices, vectors.indptr), vectors.shape
        )
        return np.asarray(squares.sum(axis=1))
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))


def squared_sums(user_items: UserItems) -> Floats:
    """Per user: the squared length of the sum of the items' features, which is the sum of all their dot products."""
    features = user_items.features
    if not isinstance(features, np.ndarray) and features.shape[0] * features.shape[1] <= _DENSE_SPEED * features.nnz:
        user_items = user_items.with_features(features.toarray())
    result = np.zeros(len(user_items.sizes))
    for users in blocks(user_items.entries()):
        result[users] = squared_lengths(user_items.sums(users))
    return result


def distinct_features(user_items: UserItems) -> Floats:
    """Per user: the number of features that any of their items has. The features must be sparse and positive."""
    result = np.zeros(len(user_items.sizes))
    for users in blocks(user_items.entries()):
        result[users] = np.diff(user_items.sums(users).indptr)
    return result


def divergences(history: UserItems, shown: UserItems, smoothing: float) -> Floats:
    """Per user: KL(p || (1 - smoothing) q + smoothing p) in bits, or NaN if either side has no item.

    p and q are the shares of sparse 0/1 features in `history` and `shown`. The divergence is -log2(smoothing), less a
    term for each feature that both have.
    """
    history, shown = _split_evenly(history), _split_evenly(shown)
    result = np.full(len(shown.sizes), -np.log2(smoothing))
    for users in blocks(history.entries() + shown.entries()):
        p = scaled_rows(history.sums(users), 1 / history.sizes[users])
        q = scaled_rows(shown.sums(users), 1 / shown.sizes[users])
        ratios = q.multiply(p.power(-1))
        ratios.data = np.log2((1 - smoothing) * ratios.data + smoothing) - np.log2(smoothing)
        result[users] -= p.multiply(ratios).sum(axis=1)
    return np.where((history.sizes > 0) & (shown.sizes > 0), np.maximum(result, 0), np.nan)


def _split_evenly(user_items: UserItems) -> UserItems:
    """Return the same items, each with a weight of 1 divided evenly among its sparse 0/1 features."""
    return user_items.with_features(scaled_rows(user_items.features, 1 / np.diff(user_items.features.indptr)))
