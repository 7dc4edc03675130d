"""Ratings that users chose to give, which are mostly of what they liked.

Every user has a rating for every item, and gives it with a chance that depends on its stars alone. Two predictors know
the same about users. One is right on average over all items, and the other is too high, as the ratings given are.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Floats
from recgauge_server.context import CallContext
from recgauge_server.simulation.drawing import blocks, blurred, noise_of
from recgauge_server.simulation.world import World

PREDICTORS = {"realist": 0.0, "optimist": 0.7}
"""What each predictor adds to its belief about an affinity."""
_QUALITY = 0.7
_PROPENSITY_BY_STARS = np.array([0.05, 0.06, 0.12, 0.35, 0.7])
_SMALL_CATALOG = 50  # In a larger one, users give no more ratings than in one of this size.
_RANDOM_RATINGS_PER_USER = 0.5


@dataclass(frozen=True)
class SelfSelectedRatings:
    """The ratings, and the predictors to judge on them. simulate.proto gives each table's columns."""

    chosen: pa.Table
    random: pa.Table
    predictions: Mapping[str, pa.Table]
    true_errors: pa.Table


def propensities(items: int) -> Floats:
    """The chance that a rating is given, for each of one to five stars."""
    return np.asarray(_PROPENSITY_BY_STARS * min(1, _SMALL_CATALOG / items))


def most_rows_per_user(items: int) -> float:
    """A bound on the mean number of ratings and predictions for each user."""
    return (float(propensities(items).max()) * items + _RANDOM_RATINGS_PER_USER) * (1 + len(PREDICTORS))


def draw_ratings(world: World, by_stars: Floats, seed: int, context: CallContext) -> SelfSelectedRatings:
    """Draws every rating, a block of users at a time, and keeps those that are given or that fall in the sample."""
    random, users, items = noise_of("ratings", seed), len(world.leniency), len(world.merit)
    squared, absolute = dict.fromkeys(PREDICTORS, 0.0), dict.fromkeys(PREDICTORS, 0.0)
    parts = []
    for block in blocks(np.arange(users), items, context):
        affinity = world.affinities(block).ravel()
        stars = world.outcomes(random, affinity)
        belief = _QUALITY * blurred(affinity, _QUALITY, random)  # Shrunk, as a calibrated model's would be.
        propensity = by_stars[stars - 1]
        is_chosen = random.random(len(stars)) < propensity
        is_sampled = random.random(len(stars)) < _RANDOM_RATINGS_PER_USER / items
        kept = np.flatnonzero(is_chosen | is_sampled)
        columns = {
            "user": block[kept // items],
            "item": kept % items,
            "rating": stars[kept],
            "propensity": propensity[kept],
            "is_chosen": is_chosen[kept],
            "is_sampled": is_sampled[kept],
        }
        for name, excess in PREDICTORS.items():
            prediction = world.expected(belief + excess)
            squared[name] += np.square(prediction - stars).sum()
            absolute[name] += np.abs(prediction - stars).sum()
            columns[name] = prediction[kept]
        parts.append(pa.table(columns))

    known = pa.concat_tables(parts).combine_chunks()
    return SelfSelectedRatings(
        chosen=known.select(["user", "item", "rating", "propensity"]).filter(known["is_chosen"]),
        random=known.select(["user", "item", "rating"]).filter(known["is_sampled"]),
        predictions={name: known.select(["user", "item"]).append_column("prediction", known[name]) for name in squared},
        true_errors=pa.table(
            {
                "predictor": list(PREDICTORS),
                "rmse": [np.sqrt(total / (users * items)) for total in squared.values()],
                "mae": [total / (users * items) for total in absolute.values()],
            }
        ),
    )
