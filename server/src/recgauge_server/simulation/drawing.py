"""Draws items and scores at random, a block of users at a time."""

import hashlib
from collections.abc import Iterator

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.context import CallContext

_SCORES_AT_ONCE = 2**20


def noise_of(model: str, seed: int) -> np.random.Generator:
    """A model's own random numbers. They are seeded by its name, so that adding a model changes no other."""
    return np.random.default_rng([seed, *hashlib.sha256(model.encode()).digest()])


def blocks(users: Integers, items: int, context: CallContext) -> Iterator[Integers]:
    """The users in blocks whose scores for every item take little memory."""
    step = max(1, _SCORES_AT_ONCE // items)
    for start in range(0, len(users), step):
        context.checkpoint()
        yield users[start : start + step]


def best(scores: Floats, counts: Integers) -> Integers:
    """The columns of each row's highest `counts` scores, best first, end to end."""
    most = int(counts.max())
    top = np.argpartition(-scores, most - 1, axis=1)[:, :most]
    top = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, axis=1), axis=1), axis=1)
    return top[np.arange(most) < counts[:, None]]


def blurred(truth: Floats, quality: float | Floats, noise: np.random.Generator) -> Floats:
    """Scores whose correlation with a truth of variance 1 is `quality`."""
    scores: Floats = quality * truth + np.sqrt(1 - quality**2) * noise.normal(size=truth.shape)
    return scores
