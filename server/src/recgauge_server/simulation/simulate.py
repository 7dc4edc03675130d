"""Simulate: a world's interactions, and the output of models of a chosen quality."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Reason, quoted, refuse
from recgauge_server.limits import Limits
from recgauge_server.simulation.world import CATEGORIES, FACTORS, World

_START, _YEAR = 1_704_067_200, 366 * 86400  # The year 2024.
_SCORES_AT_ONCE = 2**20


@dataclass(frozen=True)
class SimulationOptions:
    """The fields of SimulateRequest, with their defaults. `models` gives each model's quality, from 0 to 1."""

    users: int = 1000
    items: int = 500
    rows_per_user: float = 20
    outcome: str = "rating"
    seed: int = 0
    models: Mapping[str, float] = field(default_factory=lambda: {"weak": 0.5, "strong": 0.9})
    k: int = 10


@dataclass(frozen=True)
class Simulation:
    """The simulated tables, by their names in the reply, and the models' output."""

    tables: Mapping[str, pa.Table]
    models: Mapping[str, Mapping[str, pa.Table]]
    """By each model's name, its "recommendations" and its "predictions"."""


def simulate(options: SimulationOptions, context: CallContext) -> Simulation:
    """A random world's interactions, with the latest fifth as the test set, and each model's output for it."""
    _check(options, context.limits)
    random = np.random.default_rng(options.seed)
    world = World.draw(random, options.users, options.items, options.outcome == "binary")
    activity = random.lognormal(0, 0.8, options.users)
    sizes = np.rint(activity / activity.mean() * options.rows_per_user).clip(1, options.items // 2).astype(np.int64)
    chosen = []
    for users in _blocks(np.arange(options.users), options.items, context):
        # The largest of appeal + Gumbel noise are a draw without replacement, in proportion to exp(appeal).
        chosen.append(_best(world.appeal(users) + random.gumbel(size=(len(users), options.items)), sizes[users]))
    user, item = Groups.of_sizes(sizes).owners.astype(np.int64), np.concatenate(chosen)
    affinity, time = world.affinity(user, item), _START + random.integers(_YEAR, size=len(user))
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
        # Seeded by its name, so that adding a model changes no other.
        noise = np.random.default_rng([options.seed, *hashlib.sha256(name.encode()).digest()])
        belief = quality * _blurred(affinity[is_test], quality, noise)  # Shrunk, as a calibrated model's would be.
        pairs = tables["test"].select(["user", "item"])
        models[name] = {
            "recommendations": _lists(world, tables, quality, options.k, noise, context),
            "predictions": pairs.append_column("prediction", [world.expected(belief)]),
        }
    return Simulation(tables, models)


def _check(options: SimulationOptions, limits: Limits) -> None:
    """Refuses options that are out of range, or that ask for more than the server's limits."""
    if options.users < 2:
        refuse("users must be at least 2.")
    if options.items < 2:
        refuse("items must be at least 2.")
    if not 1 <= options.rows_per_user <= options.items / 2:
        refuse(f"rows_per_user is {options.rows_per_user:g}, but must be from 1 to half the {options.items:,} items.")
    if options.k < 1:
        refuse("k must be at least 1.")
    if options.outcome not in ("rating", "binary"):
        refuse(f'outcome is "rating" or "binary", not {quoted(options.outcome)}.')
    if not all(0 <= quality <= 1 for quality in options.models.values()):
        refuse("A model's quality must be from 0 to 1.")
    rows = options.users * (options.rows_per_user + len(options.models) * min(options.k, options.items))
    try:
        limits.check("max_systems", len(options.models))
        limits.check("max_simulated_rows", math.ceil(rows) + options.items)
        limits.check("max_simulated_scores", options.users * options.items * (1 + len(options.models)))
    except CallError as error:  # A simulation's size is an argument, not data that was sent.
        raise CallError(Reason.INVALID_REQUEST, str(error)) from None


def _blocks(users: Integers, items: int, context: CallContext) -> Iterator[Integers]:
    """The users in blocks whose scores for every item take little memory."""
    step = max(1, _SCORES_AT_ONCE // items)
    for start in range(0, len(users), step):
        context.checkpoint()
        yield users[start : start + step]


def _best(scores: Floats, counts: Integers) -> Integers:
    """The columns of each row's highest `counts` scores, best first, end to end."""
    most = int(counts.max())
    top = np.argpartition(-scores, most - 1, axis=1)[:, :most]
    top = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, axis=1), axis=1), axis=1)
    return top[np.arange(most) < counts[:, None]]


def _blurred(truth: Floats, quality: float, noise: np.random.Generator) -> Floats:
    """Scores whose correlation with a truth of variance 1 is `quality`."""
    return quality * truth + math.sqrt(1 - quality**2) * noise.normal(size=truth.shape)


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
    for users in _blocks(served, item_count, context):
        appeal = world.appeal(users)
        scores = _blurred(appeal / appeal.std(axis=1, keepdims=True), quality, noise)
        start, end = np.searchsorted(seen_user, [users[0], users[-1] + 1])
        seen = start + np.flatnonzero(np.isin(seen_user[start:end], users))
        scores[np.searchsorted(users, seen_user[seen]), seen_item[seen]] = -np.inf
        items.append(_best(scores, lengths[users]))
    groups = Groups.of_sizes(lengths[served])
    return pa.table({"user": groups.spread(served), "item": np.concatenate(items), "rank": groups.places() + 1})


def _vectors(factors: Floats) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(factors.ravel(), FACTORS)


def _items(world: World, random: np.random.Generator) -> pa.Table:
    """The table of items. An item's categories are its strongest factor, and its second if that is strong too."""
    second, first = np.argsort(world.item_factors, axis=1)[:, -2:].T
    items = np.arange(len(first))
    names = np.array([[one if one == other else f"{one}|{other}" for other in CATEGORIES] for one in CATEGORIES])
    categories = names[first, np.where(world.item_factors[items, second] > 0.5, second, first)]
    prices = random.lognormal(2.5, 0.6, len(items)).round(2)
    return pa.table({"item": items, "categories": categories, "value": prices, "factors": _vectors(world.item_factors)})


def _users(world: World, sizes: Integers) -> pa.Table:
    """The table of users, whose `activity` is the third in which their number of rows falls."""
    level = np.searchsorted(np.quantile(sizes, [1 / 3, 2 / 3]), sizes)
    activity = np.array(["light", "medium", "heavy"])[level]
    return pa.table({"user": np.arange(len(sizes)), "activity": activity, "factors": _vectors(world.user_factors)})
