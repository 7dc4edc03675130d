"""Statistics of `train` over all the users of a fold. An array has one entry per item."""

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.inputs.fold_data import FoldData, TrainStatistic
from recgauge_server.tables.kinds import TRAIN
from recgauge_server.tables.timestamps import limits_of_type

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True)
class RatingTotals:
    """The sum and the number of each item's ratings, and the range of all the ratings."""

    sums: Floats
    counts: Integers
    lowest: float
    highest: float

    def __add__(self, other: "RatingTotals") -> "RatingTotals":
        lowest, highest = min(self.lowest, other.lowest), max(self.highest, other.highest)
        return RatingTotals(self.sums + other.sums, self.counts + other.counts, lowest, highest)


def _popularity(data: FoldData) -> Integers:
    return np.bincount(data.seen.item, minlength=data.seen.item_count)


def _row_counts(data: FoldData) -> Integers:
    train = data.rows(TRAIN)
    return np.bincount(train.item, minlength=train.item_count)


def _train_items(data: FoldData) -> Flags:
    if not data.folds.names or not len(table := data.rows(TRAIN).table):
        return data.overall(POPULARITY) > 0
    return (np.bincount(data.coded.item_codes(table), minlength=len(data.coded.items)) > 0) & ~data.is_padding


def _audiences(data: FoldData) -> "sparse.csr_array":
    from scipy import sparse

    seen = data.seen
    shape = len(seen.groups), seen.item_count
    return sparse.csr_array((np.ones(len(seen), np.float32), seen.item, seen.groups.offsets), shape).T.tocsr()


def _side_by_side(*parts: "sparse.csr_array") -> "sparse.csr_array":
    from scipy import sparse

    return sparse.csr_array(sparse.hstack(parts, "csr"))


def _train_ratings(data: FoldData) -> RatingTotals:
    train = data.rows(TRAIN)
    ratings = train.numbers("rating")
    sums, counts = (np.bincount(train.item, weights, train.item_count) for weights in (ratings, None))
    return RatingTotals(sums.astype(np.float64), counts, ratings.min(initial=np.inf), ratings.max(initial=-np.inf))


def _last_train_time(data: FoldData) -> Any:
    times = data.times[TRAIN]
    return times.max(initial=limits_of_type(times)[0])


def _first_appearances(data: FoldData) -> NDArray[Any]:
    first = np.full(len(data.coded.items), limits_of_type(data.times[TRAIN])[1])
    for key, times in data.times.items():
        np.minimum.at(first, data.rows(key).item, times)
    return first


POPULARITY: TrainStatistic[Integers] = TrainStatistic("popularity", _popularity, operator.add)
"""The users who have the item in `train`."""
ROW_COUNTS: TrainStatistic[Integers] = TrainStatistic("row_counts", _row_counts, operator.add)
"""The item's rows in `train`."""
TRAIN_RATINGS = TrainStatistic("train_ratings", _train_ratings, operator.add)
LAST_TRAIN_TIME = TrainStatistic("last_train_time", _last_train_time, max)
FIRST_APPEARANCES: TrainStatistic[NDArray[Any]] = TrainStatistic("first_appearances", _first_appearances, np.minimum)
TRAIN_USERS: TrainStatistic[int] = TrainStatistic(
    "train_users", lambda data: int(np.count_nonzero(data.seen.groups.sizes)), operator.add
)
TRAIN_ITEMS: TrainStatistic[Flags] = TrainStatistic("train_items", _train_items, operator.or_)
"""Whether the item is in `train`, in any fold."""
AUDIENCES: "TrainStatistic[sparse.csr_array]" = TrainStatistic("audiences", _audiences, _side_by_side)
