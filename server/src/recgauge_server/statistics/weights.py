"""How much each entry of a sample counts, and the figures that say how uneven the weights are."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.packing import Packable


class Weighed(enum.StrEnum):
    """What a weight multiplies. Its value is its name in a reply."""

    ROWS = "rows"
    """Each predicted row counts as that many rows."""
    LISTS = "lists"
    """Each list counts as that many lists."""
    HITS = "hits"
    """Each relevant item counts as that many. The metric has applied these weights itself."""


@dataclass(frozen=True)
class RandomRatings:
    """The ratings in a random sample, from which propensities were estimated."""

    values: Floats
    """The distinct ratings, ascending."""
    rating: Integers
    """Each row's place in `values`."""
    user: Integers
    """Each row's user, from 0. If the sample names no users, each row is its own."""

    @property
    def shares(self) -> Floats:
        return np.bincount(self.rating) / len(self.rating)

    def influence(self, slopes: Floats) -> Floats:
        """Each of the sample's users' influence on a value, given its slope in the logarithm of each rating's share."""
        per_row = slopes[self.rating] / self.shares[self.rating] - slopes.sum()
        others = len(self.rating) - np.bincount(self.user)
        influence: Floats = np.bincount(self.user, per_row) / others
        return influence


@dataclass(frozen=True)
class Weights(Packable):
    """The weights of a sample's entries."""

    weighed: Weighed
    values: Floats
    """Each entry's weight. For hits, it is the total weight of the list's relevant items."""
    of_hits: Floats | None = None
    """For hits, shaped (entries, 3): the number of those items, their total squared weight and their largest weight."""
    are_propensities: bool = False
    random_ratings: RandomRatings | None = None
    rating: Integers | None = None
    """With `random_ratings`: the place of each entry's rating among its values."""

    def take(self, entries: Integers) -> "Weights":
        return self._with_arrays(lambda name: getattr(self, name).take(entries, axis=0))

    @staticmethod
    def joined(several: Sequence["Weights"]) -> "Weights":
        return several[0]._with_arrays(lambda name: np.concatenate([getattr(each, name) for each in several]))

    def _with_arrays(self, make: Callable[[str], NDArray[Any]]) -> "Weights":
        names = [name for name in ("values", "of_hits", "rating") if getattr(self, name) is not None]
        arrays: dict[str, Any] = {name: make(name) for name in names}
        return replace(self, **arrays)

    @property
    def largest(self) -> Floats:
        """The largest weight behind each entry."""
        return self.values if self.of_hits is None else self.of_hits[:, 2]


@dataclass(frozen=True)
class WeightSummary:
    """The diagnostics of the weights behind one value."""

    weighed: Weighed
    count: int
    """The number of rows, lists or relevant items."""
    effective_count: float
    """Kish's effective sample size: (sum of weights)^2 / (sum of squared weights)."""
    users: int
    effective_users: float
    """The same, of the weights summed by user or cluster."""
    mean: float
    largest: float


def summarise_weights(weights: Weights, cluster: Integers) -> WeightSummary | None:
    """The diagnostics of these weights, given each entry's user or cluster. None if nothing has any weight."""
    total = float(weights.values.sum())
    if not total:
        return None
    if weights.of_hits is None:
        count, squares = len(weights.values), float(weights.values @ weights.values)
    else:
        count, squares = int(weights.of_hits[:, 0].sum()), float(weights.of_hits[:, 1].sum())
    by_cluster = np.bincount(cluster, weights.values)
    return WeightSummary(
        weights.weighed,
        count,
        total**2 / squares,
        int(np.count_nonzero(by_cluster)),
        total**2 / float(by_cluster @ by_cluster),
        total / count,
        float(weights.largest.max()),
    )
