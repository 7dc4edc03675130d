"""The mean distance between the items of each list.

Cosine and Hamming distances follow from the sum of a list's vectors, at a cost linear in its length. Pairs are
listed, a block at a time, only for Jaccard, and for sets so large that adding them up would cost more.
"""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from scipy import sparse

from recgauge_metrics.profiles import UserItems, blocks, scaled_rows, squared_lengths, squared_sums
from recgauge_plugin import Floats, Integers, Slots, Unsuitable

Distance = Literal["cosine", "jaccard", "hamming"]

# A smaller double has under eight digits left, so a vector that short counts as one of zeros.
_LEAST_SQUARED_LENGTH = 1e-315
_MOST_PAIRS = 10**9
# In the time that a sparse product takes for one entry: listing a pair, and clearing an entry of a dense block.
_COST_OF_PAIR = 10
_COST_OF_CLEARING = 0.1


def mean_distances(slots: Slots, features: Any, distance: Distance) -> tuple[Floats, Integers]:
    """Return each user's mean distance, which is NaN without a pair, and their number of described items.

    `features` is a CSR array of sets, or dense vectors with NaN for an undescribed item.
    """
    if sparse.issparse(features):
        user_items = UserItems.of(slots, features)
        totals = _between_sets(user_items, distance)
    else:
        lengths = squared_lengths(features)
        # Cosine and Jaccard are undefined for a vector of zeros.
        described = ~np.isnan(lengths) if distance == "hamming" else lengths > _LEAST_SQUARED_LENGTH
        user_items = UserItems.of(slots, features, described)
        totals = _between_vectors(user_items, distance)
    pairs = _pair_counts(user_items)
    # Rounding keeps equal items at a distance of exactly 0.
    return np.where(pairs > 0, np.round(totals / pairs, 14).clip(0), np.nan), user_items.sizes


def _pair_counts(user_items: UserItems) -> Floats:
    return user_items.sizes * (user_items.sizes - 1.0) / 2


def _between_vectors(user_items: UserItems, distance: Distance) -> Floats:
    """Return each user's total distance over their pairs of items, for dense vectors."""
    vectors = user_items.features
    if distance == "cosine":
        return _cosine(user_items)
    if distance == "jaccard":
        if (vectors < 0).any():
            raise Unsuitable("distance=jaccard takes no negative features, and items has some. Use distance=cosine.")
        return _jaccard(user_items.with_features(sparse.csr_array(vectors)))
    if ((vectors == 0) | (vectors == 1)).all():
        return _hamming(user_items.with_features(vectors.astype(np.float32)))
    # Two items that differ in a feature differ in two members of their sets of (feature, value).
    return _hamming(user_items.with_features(_sets_of_values(vectors))) / 2


def _sets_of_values(vectors: Floats) -> Any:
    """Return a sparse 0/1 matrix with a row for each item and a column for each distinct (feature, value)."""
    codes = np.stack([np.unique(feature, return_inverse=True)[1] for feature in vectors.T], axis=1)
    widths = codes.max(axis=0) + 1
    members = (codes + (widths.cumsum() - widths)).ravel()
    offsets = np.arange(len(vectors) + 1) * vectors.shape[1]
    return sparse.csr_array((np.ones(len(members), np.float32), members, offsets), (len(vectors), widths.sum()))


def _between_sets(user_items: UserItems, distance: Distance) -> Floats:
    """Return each user's total distance over their pairs of items, for sparse sets, by the cheaper of two methods."""
    sets, pairs = user_items.features, _pair_counts(user_items).sum()
    members = user_items.total(np.diff(sets.indptr))
    cost_by_lists = (members * (user_items.sizes - 1)).sum() if distance == "jaccard" else members.sum()
    cost_of_product = np.square(np.bincount(sets.indices), dtype=np.float64).sum()
    cost_by_overlaps = cost_of_product + _COST_OF_CLEARING * sets.shape[0] ** 2 + _COST_OF_PAIR * pairs
    if pairs <= _MOST_PAIRS and cost_by_overlaps < cost_by_lists:
        return _from_overlaps(user_items, distance)
    return {"cosine": _cosine, "jaccard": _jaccard, "hamming": _hamming}[distance](user_items)


def _cosine(user_items: UserItems) -> Floats:
    """Return each user's total cosine distance over their pairs of items.

    The squared length of the sum of n unit vectors is n plus twice the total of the pairs' cosines.
    """
    units = scaled_rows(user_items.features, 1 / np.sqrt(squared_lengths(user_items.features)))
    return (np.square(user_items.sizes, dtype=np.float64) - squared_sums(user_items.with_features(units))) / 2


def _hamming(user_items: UserItems) -> Floats:
    """Return each user's total Hamming distance over their pairs of items, for 0/1 features.

    If c of a list's n items have a feature, then c (n - c) pairs differ in it.
    """
    return user_items.sizes * user_items.total(squared_lengths(user_items.features)) - squared_sums(user_items)


def _jaccard(user_items: UserItems) -> Floats:
    """Return each user's total Jaccard distance over their pairs of items, by visiting every pair."""
    if (pairs := _pair_counts(user_items).sum()) > _MOST_PAIRS:
        raise Unsuitable(
            f"distance=jaccard takes up to {_MOST_PAIRS:,} pairs of items, and these lists have {pairs:,.0f}. "
            "Lower the cut-off, or use distance=cosine."
        )
    features, totals = user_items.features, np.zeros(len(user_items.sizes))
    weights = features.astype(np.float64).sum(axis=1)
    members = np.diff(features.indptr)[user_items.item]
    before = np.append(0, members.cumsum())
    # The memory for the pairs that begin at an item: its own features once per pair, and those of each later item.
    entries = members * _later_counts(user_items) + before[user_items.offsets[1:]][user_items.user] - before[1:]
    for user, one, other in _pairs(user_items, np.arange(len(user_items.item)), entries):
        shared = features[one].minimum(features[other]).astype(np.float64).sum(axis=1)
        np.add.at(totals, user, 1 - shared / (weights[one] + weights[other] - shared))
    return totals


def _from_overlaps(user_items: UserItems, distance: Distance) -> Floats:
    """Return each user's total distance over their pairs of items, from the sizes of the sets' intersections.

    For a block of items at a time, it computes their overlaps with all items, and scores the pairs that they begin.
    """
    sets, totals = user_items.features, np.zeros(len(user_items.sizes))
    count, sizes, transposed = sets.shape[0], np.diff(sets.indptr).astype(np.float64), sets.T.tocsr()
    by_item, later = np.argsort(user_items.item, kind="stable"), _later_counts(user_items)
    starts = np.append(0, np.bincount(user_items.item, minlength=count).cumsum())
    for some in blocks(np.full(count, count)):
        overlaps = (sets[some] @ transposed).toarray()
        firsts = by_item[starts[some.start] : starts[some.stop]]
        for user, one, other in _pairs(user_items, firsts, later[firsts]):
            shared, both = overlaps[one - some.start, other].astype(np.float64), sizes[one] + sizes[other]
            if distance == "cosine":
                np.add.at(totals, user, 1 - shared / np.sqrt(sizes[one] * sizes[other]))
            elif distance == "jaccard":
                np.add.at(totals, user, 1 - shared / (both - shared))
            else:
                np.add.at(totals, user, both - 2 * shared)
    return totals


def _later_counts(user_items: UserItems, at: Integers | None = None) -> Integers:
    """Return how many items follow each of the positions `at` in its user's list. By default, for every position."""
    at = np.arange(len(user_items.item)) if at is None else at
    later: Integers = user_items.offsets[user_items.user[at] + 1] - at - 1
    return later


def _pairs(user_items: UserItems, firsts: Integers, entries: Integers) -> Iterator[tuple[Integers, Integers, Integers]]:
    """Yield the user and both items of each pair that begins at one of the positions `firsts`, a block at a time.

    `entries` is the memory that each position's pairs need, which sets the size of the blocks.
    """
    for some in blocks(entries):
        later = _later_counts(user_items, firsts[some])
        first = np.repeat(firsts[some], later)
        second = first + 1 + np.arange(len(first)) - np.repeat(later.cumsum() - later, later)
        yield user_items.user[first], user_items.item[first], user_items.item[second]
