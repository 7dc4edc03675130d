"""Figures about all the users of a fold. An array has one entry per item."""

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.inputs.ground import Figure, Ground
from recgauge_server.tables.moments import extremes

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True)
class RatingTotals:
    sums: Floats
    counts: Integers
    lowest: float
    highest: float

    def __add__(self, other: "RatingTotals") -> "RatingTotals":
        lowest, highest = min(self.lowest, other.lowest), max(self.highest, other.highest)
        return RatingTotals(self.sums + other.sums, self.counts + other.counts, lowest, highest)


def _popularity(ground: Ground) -> Integers:
    return np.bincount(ground.seen.item, minlength=ground.seen.item_count)


def _train_items(ground: Ground) -> Flags:
    if not ground.folds.names or not len(table := ground.rows("train").table):
        return ground.overall(POPULARITY) > 0
    return np.bincount(ground.coded.item_codes(table), minlength=len(ground.coded.items)) > 0


def _audiences(ground: Ground) -> "sparse.csr_array":
    from scipy import sparse

    seen = ground.seen
    shape = len(seen.groups), seen.item_count
    return sparse.csr_array((np.ones(len(seen), np.float32), seen.item, seen.groups.offsets), shape).T.tocsr()


def _side_by_side(*parts: "sparse.csr_array") -> "sparse.csr_array":
    from scipy import sparse

    return sparse.csr_array(sparse.hstack(parts, "csr"))


def _train_ratings(ground: Ground) -> RatingTotals:
    train = ground.rows("train")
    ratings = train.numbers("rating")
    sums, counts = (np.bincount(train.item, weights, train.item_count) for weights in (ratings, None))
    return RatingTotals(sums.astype(np.float64), counts, ratings.min(initial=np.inf), ratings.max(initial=-np.inf))


def _last_train_time(ground: Ground) -> Any:
    times = ground.times["train"]
    return times.max(initial=extremes(times)[0])


def _first_appearances(ground: Ground) -> NDArray[Any]:
    first = np.full(len(ground.coded.items), extremes(ground.times["train"])[1])
    for name, times in ground.times.items():
        np.minimum.at(first, ground.rows(name).item, times)
    return first


POPULARITY: Figure[Integers] = Figure("popularity", _popularity, operator.add)
"""The users who have the item in `train`."""
TRAIN_RATINGS = Figure("train_ratings", _train_ratings, operator.add)
LAST_TRAIN_TIME = Figure("last_train_time", _last_train_time, max)
FIRST_APPEARANCES: Figure[NDArray[Any]] = Figure("first_appearances", _first_appearances, np.minimum)
TRAIN_USERS: Figure[int] = Figure(
    "train_users", lambda ground: int(np.count_nonzero(ground.seen.groups.sizes)), operator.add
)
TRAIN_ITEMS: Figure[Flags] = Figure("train_items", _train_items, operator.or_)
"""Whether the item is in `train`, in any fold."""
AUDIENCES: "Figure[sparse.csr_array]" = Figure("audiences", _audiences, _side_by_side)
