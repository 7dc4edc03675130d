"""Simulated feedback that is biased as real feedback is: clicks on what an old system showed, and ratings by choice."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from recgauge_server.context import CallContext
from recgauge_server.errors import refuse
from recgauge_server.limits import Limits
from recgauge_server.simulation import clicks, ratings
from recgauge_server.simulation.options import check_size
from recgauge_server.simulation.world import World


@dataclass(frozen=True)
class FeedbackRecipe:
    """The fields of the message of this name, with their defaults."""

    users: int = 2000
    items: int = 20
    requests_per_user: float = 20
    k: int = 3
    exploration: float = 0.3


@dataclass(frozen=True)
class Feedback:
    """A log of clicks and a set of ratings, by the same users."""

    clicks: clicks.ClickLog
    ratings: ratings.SelfSelectedRatings

    @property
    def tables(self) -> Mapping[str, pa.Table]:
        """The tables that belong to no one policy or predictor, by their names in the reply."""
        return {
            "log": self.clicks.log,
            "logging_policy": self.clicks.logging_policy,
            "positions": self.clicks.positions,
            "true_values": self.clicks.true_values,
            "ratings": self.ratings.chosen,
            "random_ratings": self.ratings.random,
            "true_errors": self.ratings.true_errors,
        }


def simulate_feedback(recipe: FeedbackRecipe, seed: int, context: CallContext) -> Feedback:
    """A random world's clicks and ratings, with the true worth of some policies and predictors."""
    _check(recipe, context.limits)
    random = np.random.default_rng(seed)
    world = World.draw(random, recipe.users, recipe.items, is_binary=True)
    activity = random.lognormal(0, 0.8, recipe.users)
    requests = 1 + random.poisson(activity / activity.mean() * (recipe.requests_per_user - 1))
    return Feedback(
        clicks.draw_clicks(world, requests, recipe.k, recipe.exploration, seed, context),
        ratings.draw_ratings(replace(world, is_binary=False), ratings.propensities(recipe.items), seed, context),
    )


def _check(recipe: FeedbackRecipe, limits: Limits) -> None:
    if recipe.users < 2:
        refuse("users must be at least 2.")
    if recipe.items < 2:
        refuse("items must be at least 2.")
    if not 1 <= recipe.k <= recipe.items:
        refuse(f"k is {recipe.k:,}, but must be from 1 to the {recipe.items:,} items.")
    if not 1 <= recipe.requests_per_user <= 1e9:
        refuse(f"requests_per_user is {recipe.requests_per_user:g}, but must be from 1 to 1,000,000,000.")
    if not 0 <= recipe.exploration <= 1:
        refuse(f"exploration is {recipe.exploration:g}, but must be from 0 to 1.")
    # For each position: the log, the logging policy's every item, and each other policy in two forms.
    click_rows = recipe.k * (recipe.requests_per_user + recipe.items + 2 * len(clicks.POLICIES))
    rating_rows = ratings.most_rows_per_user(recipe.items)
    # A random list is drawn from a score for every item.
    scores_per_item = recipe.requests_per_user * recipe.exploration + len(clicks.POLICIES) + len(ratings.PREDICTORS)
    check_size(
        limits,
        max_simulated_rows=math.ceil(recipe.users * (click_rows + rating_rows)),
        max_simulated_scores=math.ceil(recipe.users * recipe.items * scores_per_item),
    )
