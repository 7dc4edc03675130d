"""The mean distance between the items of each list.

Cosine and Hamming distances follow from the sum of a list's vectors, at a cost linear in its length. Pairs are
listed, a block at a time, only for Jaccard, and for sets so large that adding them up would cost more.
"""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from scipy import sparse

from recgauge_metrics.profiles import Baskets, blocks, scaled_rows, squared_lengths, squared_sums
from recgauge_plugin import Floats, Integers, Slots, Unsuitable

Distance = Literal["cosine", "jaccard", "hamming"]

_MOST_PAIRS = 10**9
# In the time that a sparse product takes for one entry: listing a pair, and clearing an entry of a dense block.
_COST_OF_PAIR = 10
_COST_OF_CLEARING = 0.1


def mean_distances(slots: Slots, features: Any, distance: Distance) -> tuple[Floats, Integers]:
    """Per user: the mean, NaN without a pair, and the number of described items.

    `features` is a CSR array of sets, or dense vectors with NaN for an undescribed item.
    """
    if sparse.issparse(features):
        baskets = Baskets.of(slots, features)
        totals = _between_sets(baskets, distance)
    else:
        lengths = squared_lengths(features)
        baskets = Baskets.of(slots, features, ~np.isnan(lengths) if distance == "hamming" else lengths > 0)
        totals = _between_vectors(baskets, distance)
    pairs = _pair_counts(baskets)
    # Rounding keeps equal items at a distance of exactly 0.
    return np.where(pairs > 0, np.round(totals / pairs, 14).clip(0), np.nan), baskets.sizes


def _pair_counts(baskets: Baskets) -> Floats:
    return baskets.sizes * (baskets.sizes - 1.0) / 2


def _between_vectors(baskets: Baskets, distance: Distance) -> Floats:
    vectors = baskets.features
    if distance == "cosine":
        return _cosine(baskets)
    if distance == "jaccard":
        if (vectors < 0).any():
            raise Unsuitable("distance=jaccard takes no negative features, and items has some. Use distance=cosine.")
        return _jaccard(baskets.with_features(sparse.csr_array(vectors)))
    if ((vectors == 0) | (vectors == 1)).all():
        return _hamming(baskets.with_features(vectors.astype(np.float32)))
    # Two items that differ in a feature differ in two members of their sets of (feature, value).
    return _hamming(baskets.with_features(_sets_of_values(vectors))) / 2


def _sets_of_values(vectors: Floats) -> Any:
    codes = np.stack([np.unique(feature, return_inverse=True)[1] for feature in vectors.T], axis=1)
    widths = codes.max(axis=0) + 1
    members = (codes + (widths.cumsum() - widths)).ravel()
    offsets = np.arange(len(vectors) + 1) * vectors.shape[1]
    return sparse.csr_array((np.ones(len(members), np.float32), members, offsets), (len(vectors), widths.sum()))


def _between_sets(baskets: Baskets, distance: Distance) -> Floats:
    sets, pairs = baskets.features, _pair_counts(baskets).sum()
    members = baskets.total(np.diff(sets.indptr))
    list_by_list = (members * (baskets.sizes - 1)).sum() if distance == "jaccard" else members.sum()
    by_overlaps = np.square(np.bincount(sets.indices), dtype=np.float64).sum() + _COST_OF_CLEARING * sets.shape[0] ** 2
    if pairs <= _MOST_PAIRS and by_overlaps + _COST_OF_PAIR * pairs < list_by_list:
        return _from_overlaps(baskets, distance)
    return {"cosine": _cosine, "jaccard": _jaccard, "hamming": _hamming}[distance](baskets)


def _cosine(baskets: Baskets) -> Floats:
    """The squared sum of n unit vectors is n, and twice the cosine of each pair."""
    units = scaled_rows(baskets.features, 1 / np.sqrt(squared_lengths(baskets.features)))
    return (np.square(baskets.sizes, dtype=np.float64) - squared_sums(baskets.with_features(units))) / 2


def _hamming(baskets: Baskets) -> Floats:
    """A 0/1 feature that c of n items have tells c (n - c) pairs apart."""
    return baskets.sizes * baskets.total(squared_lengths(baskets.features)) - squared_sums(baskets)


def _jaccard(baskets: Baskets) -> Floats:
    if (pairs := _pair_counts(baskets).sum()) > _MOST_PAIRS:
        raise Unsuitable(
            f"distance=jaccard takes up to {_MOST_PAIRS:,} pairs of items, and these lists have {pairs:,.0f}. "
            "Lower the cut-off, or use distance=cosine."
        )
    features, totals = baskets.features, np.zeros(len(baskets.sizes))
    weights = features.astype(np.float64).sum(axis=1)
    members = np.diff(features.indptr)[baskets.item]
    before = np.append(0, members.cumsum())
    entries = members * _later(baskets) + before[baskets.offsets[1:]][baskets.user] - before[1:]
    for user, one, other in _pairs(baskets, np.arange(len(baskets.item)), entries):
        shared = features[one].minimum(features[other]).astype(np.float64).sum(axis=1)
        np.add.at(totals, user, 1 - shared / (weights[one] + weights[other] - shared))
    return totals


def _from_overlaps(baskets: Baskets, distance: Distance) -> Floats:
    """Takes a few items at a time, with their overlaps with the others, and the pairs that begin with them."""
    sets, totals = baskets.features, np.zeros(len(baskets.sizes))
    count, sizes, transposed = sets.shape[0], np.diff(sets.indptr).astype(np.float64), sets.T.tocsr()
    by_item, later = np.argsort(baskets.item, kind="stable"), _later(baskets)
    starts = np.append(0, np.bincount(baskets.item, minlength=count).cumsum())
    for some in blocks(np.full(count, count)):
        overlaps = (sets[some] @ transposed).toarray()
        firsts = by_item[starts[some.start] : starts[some.stop]]
        for user, one, other in _pairs(baskets, firsts, later[firsts]):
            shared, both = overlaps[one - some.start, other].astype(np.float64), sizes[one] + sizes[other]
            if distance == "cosine":
                np.add.at(totals, user, 1 - shared / np.sqrt(sizes[one] * sizes[other]))
            else:
                np.add.at(totals, user, 1 - shared / (both - shared) if distance == "jaccard" else both - 2 * shared)
    return totals


def _later(baskets: Baskets, at: Integers | None = None) -> Integers:
    """For each of these entries, or of all: the entries after it in its basket."""
    at = np.arange(len(baskets.item)) if at is None else at
    later: Integers = baskets.offsets[baskets.user[at] + 1] - at - 1
    return later


def _pairs(baskets: Baskets, firsts: Integers, entries: Integers) -> Iterator[tuple[Integers, Integers, Integers]]:
    """The user and both items of each pair that begins at one of `firsts`, each of which needs `entries` of memory."""
    for some in blocks(entries):
        later = _later(baskets, firsts[some])
        first = np.repeat(firsts[some], later)
        second = first + 1 + np.arange(len(first)) - np.repeat(later.cumsum() - later, later)
        yield baskets.user[first], baskets.item[first], baskets.item[second]
