"""Users with latent tastes, and items with long-tailed popularity.

A user takes up items with odds in proportion to exp(appeal), where appeal = log popularity + taste, and rates
them by their affinity: a standardised sum of taste, the item's merit and the user's leniency.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from recgauge_plugin import Floats, Integers

FACTORS = 8
CATEGORIES = ("action", "comedy", "crime", "documentary", "drama", "family", "fantasy", "romance")
DEVICES = ("phone", "desktop", "tv")
START, YEAR = 1_704_067_200, 366 * 86400  # The year 2024.
_PULL_OF_TASTE = 1.5
_MEAN_RATING, _RATING_SPREAD, _RATING_NOISE = 3.4, 0.8, 0.6
_BASE_LOG_ODDS = -1.5
_ROWS_AT_ONCE = 2**16


def in_blocks(compute: Callable[..., NDArray[Any]], *arrays: NDArray[Any]) -> NDArray[Any]:
    """`compute` of the arrays, a block of rows at a time, for a step with wide temporary arrays."""
    starts = range(0, max(len(arrays[0]), 1), _ROWS_AT_ONCE)
    return np.concatenate([compute(*(array[start : start + _ROWS_AT_ONCE] for array in arrays)) for start in starts])


@dataclass(frozen=True)
class World:
    """The hidden truth of a simulation: the traits of every user and item."""

    user_factors: Floats
    item_factors: Floats
    leniency: Floats
    merit: Floats
    log_popularity: Floats
    is_binary: bool

    @classmethod
    def draw(cls, random: np.random.Generator, users: int, items: int, is_binary: bool) -> "World":
        """A random world of so many users and items."""
        return cls(
            _factors(random, users),
            _factors(random, items),
            random.normal(size=users),
            random.normal(size=items),
            -np.log(random.permutation(items) + 2.0),  # Zipf's law.
            is_binary,
        )

    def appeal(self, users: Integers) -> Floats:
        """How strongly each of these users is drawn to every item, shaped (users, items)."""
        return _PULL_OF_TASTE * self.user_factors[users] @ self.item_factors.T + self.log_popularity

    def affinity(self, users: Integers, items: Integers) -> Floats:
        """How much each user likes the item at the same position. Its variance is about 1."""
        return in_blocks(self._affinity_of_block, users, items)

    def _affinity_of_block(self, users: Integers, items: Integers) -> Floats:
        taste: Floats = np.einsum("ij,ij->i", self.user_factors[users], self.item_factors[items])
        return _affinity(taste, self.merit[items], self.leniency[users])

    def affinities(self, users: Integers) -> Floats:
        """How much each of these users likes every item, shaped (users, items)."""
        return _affinity(self.user_factors[users] @ self.item_factors.T, self.merit, self.leniency[users, None])

    def expected(self, affinity: Floats) -> Floats:
        """The mean outcome at this affinity."""
        if self.is_binary:
            chance: Floats = special.expit(_BASE_LOG_ODDS + affinity)
            return chance
        return in_blocks(_expected_stars, affinity)

    def outcomes(self, random: np.random.Generator, affinity: Floats) -> Integers:
        """A random outcome at each affinity: 0 or 1, or one to five stars."""
        if self.is_binary:
            return (random.random(len(affinity)) < self.expected(affinity)).astype(np.int64)
        felt = _MEAN_RATING + _RATING_SPREAD * affinity + _RATING_NOISE * random.normal(size=len(affinity))
        stars: Integers = np.rint(felt).clip(1, 5).astype(np.int64)
        return stars


def _factors(random: np.random.Generator, count: int) -> Floats:
    factors = random.normal(size=(count, FACTORS))
    factors *= FACTORS**-0.25  # So that a taste has variance 1.
    return factors


def _expected_stars(affinity: Floats) -> Floats:
    centre = _MEAN_RATING + _RATING_SPREAD * affinity
    stars: Floats = 1 + special.ndtr((centre[:, None] - [1.5, 2.5, 3.5, 4.5]) / _RATING_NOISE).sum(axis=1)
    return stars


def _affinity(taste: Floats, merit: Floats, leniency: Floats) -> Floats:
    affinity: Floats = 0.8 * taste + 0.48 * merit + 0.36 * leniency
    return affinity
