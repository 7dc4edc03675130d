"""Logs of team-draft interleaving, from users who click on high places and on the ranker that they like."""

import numpy as np


def drafted(seed, users=400, edge=0.0, taste=0.0, coin=0.5, click_rate=0.2, rounds=3):
    """A log as a dict of columns.

    B's items draw `1 + edge` times the clicks of A's. `taste` spreads that between users, evenly in both directions.
    `coin` is the chance that B picks first in a round. A fifth of the rounds place one item that both rankers wanted.
    """
    random = np.random.default_rng(seed)
    owner = np.repeat(np.arange(users), np.ceil(random.lognormal(1, 1, users)).astype(int))
    shape = len(owner), rounds
    b_first, agreed = random.random(shape) < coin, random.random(shape) < 0.2
    side = np.stack([np.where(b_first, 1, -1), np.where(b_first, -1, 1)], axis=2) * ~agreed[:, :, None]
    placed = np.stack([np.ones(shape, bool), ~agreed], axis=2).reshape(len(owner), -1)
    request, side = np.nonzero(placed)[0], side.reshape(placed.shape)[placed]
    position, user = placed.cumsum(axis=1)[placed], owner[request]
    liking = np.exp(side * (np.log1p(edge) + taste * random.normal(size=users)[user]) / 2)
    click = random.random(len(user)) < click_rate * liking / position
    return {
        "user": 7919 * user + 13,
        "request": request,
        "position": position,
        "item": (31 * request + 7 * position) % 1009,
        "team": np.array(["A", "both", "B"])[side + 1],
        "click": click.astype(int),
        "minutes": click * random.lognormal(2, 1, len(user)).round(1),
    }
