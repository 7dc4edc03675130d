"""Fake profiles: the random, average and bandwagon attacks."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.hashing import combine, scramble
from recgauge_server.errors import CallError, Reason, listed, refuse
from recgauge_server.limits import Limits
from recgauge_server.perturbation.options import PerturbOptions
from recgauge_server.perturbation.training import Training, normal

_POPULAR_ITEMS = 5


@dataclass(frozen=True)
class Profiles:
    """The rows of the fake profiles, as references to real rows."""

    options: PerturbOptions
    """The options with their defaults filled in."""
    rows: Integers
    """Shaped (profiles, items in each): the real row that each fake one repeats."""
    rating_rows: Integers
    """Of the same shape: the real row whose rating each fake one takes."""


def profiles(train: Training, options: PerturbOptions, limits: Limits) -> Profiles:
    """Fake profiles that give the targets an extreme rating, and rate random filler items as real users might."""
    if options.goal == "bury":
        train.require_ratings("burying")
    elif options.kind == "average":
        train.require_ratings("the kind average")
    targets = _targets(train, options.target_items or ())
    others = np.setdiff1d(np.flatnonzero(train.latest_rows >= 0), targets)
    options = _with_defaults(options, train, len(others))
    count, filler_count, popular = options.profiles or 0, options.fillers or 0, options.popular_items or 0
    wanted = filler_count + popular
    if wanted > len(others):
        asked = "fillers and popular_items come to" if popular else "fillers is"
        refuse(f"{asked} {wanted:,}, but train has {len(others):,} items besides the targets. Ask for fewer.")
    limits.check("max_fake_rows", count * (len(targets) + popular + filler_count))

    seed = scramble(np.array([options.seed]))
    # Every profile rates the same `fixed` items: the targets and, for bandwagon, the most popular of the others.
    others = others[np.argsort(combine(train.log.coded.items.hashes[others], seed))]
    chosen = np.argsort(-_popularity(train)[others], kind="stable")[:popular] if popular else np.empty(0, int)
    fixed, others = np.append(targets, others[chosen]), np.delete(others, chosen)
    mean_bytes = len(fixed) * _row_bytes(train, fixed) + filler_count * _row_bytes(train, others)
    limits.check("max_table_bytes", int(count * mean_bytes))

    profile_keys = combine(scramble(np.arange(count)), seed)[:, None]
    keys = combine(profile_keys, scramble(np.arange(filler_count)))
    fillers = others[_distinct_places(profile_keys, keys, len(others))]
    rows = train.latest_rows[np.hstack([np.tile(fixed, (count, 1)), fillers])]
    if not len(train.scale):
        return Profiles(options, rows, rows)
    extreme = np.full((count, len(fixed)), train.scale[-1])
    extreme[:, : len(targets)] = train.scale[0 if options.goal == "bury" else -1]
    means, deviations = _moments(train, fillers, by_item=options.kind == "average")
    return Profiles(options, rows, train.rows_rated(np.hstack([extreme, means + deviations * normal(keys)])))


def _targets(train: Training, ids: Sequence[str]) -> Integers:
    """The distinct codes of the target items, each of which must have a row in train."""
    asked = pa.array(list(ids), pa.large_string())
    codes = pc.index_in(asked, train.log.coded.items.texts).fill_null(-1).to_numpy()
    if (unknown := (codes < 0) | (train.latest_rows[codes] < 0)).any():
        example = train.log.coded.items.texts[int(train.log.events.item.min())].as_py()
        raise CallError(
            Reason.INVALID_VALUE,
            f"it lacks the target items {listed(asked.filter(unknown).to_pylist())}. "
            f"Spell them as it does, like {listed([example])}, or give each a row.",
            table=train.log.table.name,
        )
    return np.unique(codes)


def _with_defaults(options: PerturbOptions, train: Training, others: int) -> PerturbOptions:
    """The options with defaults that suit the table, which has `others` items besides the targets."""
    users = int(np.count_nonzero(train.log.sizes))
    popular = None
    if options.kind == "bandwagon":
        popular = options.popular_items or max(min(_POPULAR_ITEMS, others), 1)
    rows_per_user = round(len(train.log.events) / users)
    usual = max(min(rows_per_user, others - (popular or 0)), 0)
    return dataclasses.replace(
        options,
        goal=options.goal or "push",
        profiles=math.ceil(users / 100) if options.profiles is None else options.profiles,
        fillers=usual if options.fillers is None else options.fillers,
        popular_items=popular,
    )


def _popularity(train: Training) -> Integers:
    """The number of distinct users of each item."""
    rows = train.log.coded.rows(train.log.table)
    return np.bincount(rows.without(rows.repeated).item, minlength=rows.item_count)


def _row_bytes(train: Training, items: Integers) -> float:
    """The mean size of the rows that stand for these items."""
    table, rows = train.log.table, train.latest_rows[items]
    return float(sum(table.probe(at).values.take(rows).nbytes for at in range(len(table.headers))) / max(len(rows), 1))


def _distinct_places(profile_keys: Integers, keys: Integers, count: int) -> Integers:
    """Per key, a place under `count`: each equally likely, and none twice in a profile.

    The places form a ring, which each profile turns at random and cuts into one arc per filler. That costs the
    number of fillers, where a shuffle would cost the size of the catalog.
    """
    if not keys.size:
        return np.empty(keys.shape, np.int64)
    edges = np.arange(keys.shape[1] + 1) * count // keys.shape[1]
    within = (keys % np.diff(edges).astype(np.uint64)).astype(np.int64)
    places: Integers = (edges[:-1] + within + (profile_keys % np.uint64(count)).astype(np.int64)) % count
    return places


def _moments(train: Training, fillers: Integers, by_item: bool) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each filler's own ratings if `by_item`, else of all the ratings."""
    groups = train.log.events.item if by_item else np.zeros(len(train.ratings), np.int8)
    counts = np.maximum(np.bincount(groups), 1)
    means = np.bincount(groups, train.ratings) / counts
    deviations = np.sqrt(np.bincount(groups, (train.ratings - means[groups]) ** 2) / counts)
    return (means[fillers], deviations[fillers]) if by_item else (means, deviations)
