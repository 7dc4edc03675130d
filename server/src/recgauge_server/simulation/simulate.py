"""Simulate: a world's interactions, and the output of models of a chosen quality."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.context import CallContext
from recgauge_server.simulation.drawing import best, blocks, blurred, noise_of
from recgauge_server.simulation.options import SimulationOptions, check
from recgauge_server.simulation.session_models import SessionModel
from recgauge_server.simulation.sessions import draw_sessions
from recgauge_server.simulation.world import CATEGORIES, FACTORS, START, YEAR, World, in_blocks


@dataclass(frozen=True)
class Simulation:
    """The simulated tables, by their names in the reply, and the models' output."""

    tables: Mapping[str, pa.Table]
    models: Mapping[str, Mapping[str, pa.Table]]
    """By each model's name, its "recommendations" and its "predictions"."""


def simulate(options: SimulationOptions, context: CallContext) -> Simulation:
    """A random world's interactions, with the latest fifth as the test set, and each model's output for it."""
    check(options, context.limits)
    random = np.random.default_rng(options.seed)
    world = World.draw(random, options.users, options.items, options.outcome == "binary")
    activity = random.lognormal(0, 0.8, options.users)
    if options.sessions_per_user is not None:
        return _with_sessions(world, activity / activity.mean(), options, random, context)
    sizes = np.rint(activity / activity.mean() * options.rows_per_user).clip(1, options.items // 2).astype(np.int64)
    chosen = []
    for users in blocks(np.arange(options.users), options.items, context):
        # The largest of appeal + Gumbel noise are a draw without replacement, in proportion to exp(appeal).
        chosen.append(best(world.appeal(users) + random.gumbel(size=(len(users), options.items)), sizes[users]))
    user, item = Groups.of_sizes(sizes).owners.astype(np.int64), np.concatenate(chosen)
    affinity, time = world.affinity(user, item), START + random.integers(YEAR, size=len(user))
    columns = {"rating": world.outcomes(random, affinity), "timestamp": time, "preference": world.expected(affinity)}
    interactions = pa.table({"user": user, "item": item, **columns})
    is_test = time >= np.sort(time)[len(time) * 4 // 5]
    tables = {
        "interactions": interactions,
        "train": interactions.filter(~is_test),
        "test": interactions.filter(is_test),
        "items": _items(world, random),
        "users": _users(world, sizes),
    }
    models = {}
    for name, quality in sorted(options.models.items()):
        noise = noise_of(name, options.seed)
        belief = quality * blurred(affinity[is_test], quality, noise)  # Shrunk, as a calibrated model's would be.
        pairs = tables["test"].select(["user", "item"])
        models[name] = {
            "recommendations": _lists(world, tables, quality, options.k, noise, context),
            "predictions": pairs.append_column("prediction", [world.expected(belief)]),
        }
    return Simulation(tables, models)


def _with_sessions(
    world: World, activity: Floats, options: SimulationOptions, random: np.random.Generator, context: CallContext
) -> Simulation:
    """A simulation whose rows come in sessions, with a list for each test session. `activity` has a mean of 1."""
    log = draw_sessions(world, activity, options, random, context)
    items = _items(world, random)
    tables = {
        "interactions": log.table,
        "train": log.table.filter(~log.is_test_row),
        "test": log.table.filter(log.is_test_row),
        "items": items,
        "users": _users(world, np.bincount(log.table["user"].to_numpy())),
    }
    models = {}
    for name in sorted(options.models):
        model = SessionModel.draw(name, world, log, items, options)
        models[name] = {"recommendations": model.lists(context), "predictions": model.predictions()}
    return Simulation(tables, models)


def _lists(
    world: World,
    tables: Mapping[str, pa.Table],
    quality: float,
    k: int,
    noise: np.random.Generator,
    context: CallContext,
) -> pa.Table:
    """A model's top k unseen items for each test user, ranked by a blurred copy of their true appeal."""
    seen_user, seen_item = (tables["train"][name].to_numpy() for name in ("user", "item"))
    served, item_count = np.unique(tables["test"]["user"].to_numpy()), len(world.merit)
    lengths = np.minimum(k, item_count - np.bincount(seen_user, minlength=len(world.leniency)))
    items = []
    for users in blocks(served, item_count, context):
        appeal = world.appeal(users)
        scores = blurred(appeal / appeal.std(axis=1, keepdims=True), quality, noise)
        start, end = np.searchsorted(seen_user, [users[0], users[-1] + 1])
        seen = start + np.flatnonzero(np.isin(seen_user[start:end], users))
        scores[np.searchsorted(users, seen_user[seen]), seen_item[seen]] = -np.inf
        items.append(best(scores, lengths[users]))
    groups = Groups.of_sizes(lengths[served])
    return pa.table({"user": groups.spread(served), "item": np.concatenate(items), "rank": groups.places() + 1})


def _vectors(factors: Floats) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(factors.ravel(), FACTORS)


def _items(world: World, random: np.random.Generator) -> pa.Table:
    """The table of items."""
    names = [one if one == other else f"{one}|{other}" for one in CATEGORIES for other in CATEGORIES]
    categories = pa.array(names).take(in_blocks(_category_pairs, world.item_factors))
    items = np.arange(len(categories))
    prices = random.lognormal(2.5, 0.6, len(items)).round(2)
    return pa.table({"item": items, "categories": categories, "value": prices, "factors": _vectors(world.item_factors)})


def _category_pairs(factors: Floats) -> Integers:
    """Each item's two categories as one code: its strongest factor, and its second if strong too, or else the first."""
    second, first = np.argsort(factors, axis=1)[:, -2:].T
    other = np.where(factors[np.arange(len(factors)), second] > 0.5, second, first)
    codes: Integers = (first * len(CATEGORIES) + other).astype(np.uint8)
    return codes


def _users(world: World, sizes: Integers) -> pa.Table:
    """The table of users, whose `activity` is the third in which their number of rows falls."""
    level = np.searchsorted(np.quantile(sizes, [1 / 3, 2 / 3]), sizes)
    activity = pa.array(["light", "medium", "heavy"]).take(level)
    return pa.table({"user": np.arange(len(sizes)), "activity": activity, "factors": _vectors(world.user_factors)})
