"""Figures about all the users of a fold. An array has one entry per item."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Floats, Integers
from recgauge_server.inputs.ground import Figure, Ground
from recgauge_server.tables.moments import extremes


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
