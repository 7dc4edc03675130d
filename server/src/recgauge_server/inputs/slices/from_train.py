"""The slices `user_activity` and `item_popularity`, whose bins come from `train`."""

import functools
import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.inputs.fold_data import FoldData, MissingTable
from recgauge_server.inputs.segments import Segments, require_users
from recgauge_server.inputs.slices.bins import bin_of, thirds
from recgauge_server.inputs.slices.slicer import ItemSlicer, ListSlicer, PassOverParts, Preview
from recgauge_server.inputs.train_statistics import POPULARITY
from recgauge_server.results.segmentation import Bin
from recgauge_server.statistics.units import Units
from recgauge_server.tables.kinds import TRAIN


class UserActivity(ListSlicer):
    """Users by their number of distinct items in the fold's `train`."""

    @classmethod
    def from_data(cls, column: str, over_parts: PassOverParts, preview: Preview) -> Self:
        _require_train(column, preview)
        counts, users = _ascending(sum(over_parts(_activities), Counter()))
        about = "Users by their number of distinct items in train, in bins of about a third of its users."
        return cls(_binned(column, "user_activity", about, thirds(counts, users, ("light", "medium", "heavy"))))

    def of_lists(self, data: FoldData, lists: Integers, units: Units) -> Integers:
        require_users(units)
        return bin_of(data.coded.lists.spread(data.seen.groups.sizes)[lists], self.segments.bins)


class ItemPopularity(ItemSlicer):
    """Items by their number of distinct users in the fold's `train`."""

    @classmethod
    def from_data(cls, column: str, over_parts: PassOverParts, preview: Preview) -> Self:
        _require_train(column, preview)
        popularities: Integers = functools.reduce(operator.add, over_parts(_popularities))
        counts, items = _ascending(_tally(popularities))
        about = "Items by their number of distinct users in train, in bins of about a third of its interactions."
        return cls(
            _binned(column, "item_popularity", about, thirds(counts, counts * items, ("tail", "middle", "head")))
        )

    def of_items(self, data: FoldData) -> tuple[Groups, Integers]:
        popularity = data.overall(POPULARITY)
        return Groups(np.arange(len(popularity) + 1)), bin_of(popularity, self.segments.bins)


def _require_train(column: str, preview: Preview) -> None:
    if TRAIN not in preview.tables:
        raise MissingTable(TRAIN, f"segmenting by {column}")


def _binned(column: str, kind: str, about: str, bins: list[Bin]) -> Segments:
    return Segments(column, [*(each.segment for each in bins), ""], kind=kind, description=about, bins=bins)


def _activities(folds: Iterator[FoldData]) -> Counter[int]:
    return _tally(data.seen.groups.sizes for data in folds)


def _popularities(folds: Iterator[FoldData]) -> Integers:
    """The users that each item has in this part, shaped (folds, items)."""
    return np.array([POPULARITY.of(data).astype(np.int32) for data in folds])


def _tally(counts_by_fold: Iterable[Integers]) -> Counter[int]:
    """How often each count above 0 occurs, in all the folds together. So the folds share their bins."""
    tally = Counter[int]()
    for counts in counts_by_fold:
        distinct, times = np.unique(counts[counts > 0], return_counts=True)
        tally.update(dict(zip(distinct.tolist(), times.tolist(), strict=True)))
    return tally


def _ascending(tally: Counter[int]) -> tuple[Integers, Integers]:
    counts = sorted(tally)
    return np.array(counts, np.int64), np.array([tally[count] for count in counts], np.int64)
