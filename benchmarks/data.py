"""Seeded synthetic tables: 50,000 items with Zipf popularity, int64 ids, and no repeated pairs."""

import numpy as np
import pandas as pd

ITEMS = 50_000


def distinct_items(random: np.random.Generator, users: int, each: int) -> np.ndarray:
    """A (users, each) array of items drawn by popularity, with no item twice in a row."""
    cumulative = np.cumsum(1 / np.arange(1, ITEMS + 1))
    blocks = []
    for first in range(0, users, 5_000):
        shape = (min(5_000, users - first), 2 * each + 40)
        drawn = np.searchsorted(cumulative, random.random(shape) * cumulative[-1])
        order = np.argsort(drawn, axis=1, kind="stable")
        ranked = np.take_along_axis(drawn, order, axis=1)
        repeated = np.zeros(shape, bool)
        np.put_along_axis(repeated, order[:, 1:], ranked[:, 1:] == ranked[:, :-1], axis=1)
        kept = np.argsort(repeated, axis=1, kind="stable")[:, :each]
        assert not np.take_along_axis(repeated, kept, axis=1).any()
        blocks.append(np.take_along_axis(drawn, kept, axis=1))
    return np.concatenate(blocks).astype(np.int64)


def pairs(items: np.ndarray) -> pd.DataFrame:
    users, each = items.shape
    return pd.DataFrame({"user_id": np.repeat(np.arange(users), each), "item_id": items.ravel()})


def lists_and_test(users: int = 100_000, k: int = 100, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Top-k lists, and about ten test items for each user."""
    random = np.random.default_rng(seed)
    recommendations = pairs(distinct_items(random, users, k))
    recommendations["rank"] = np.tile(np.arange(1, k + 1), users)
    test = pairs(distinct_items(random, users, 19))
    test = test[(np.arange(19) < random.integers(1, 20, (users, 1))).ravel()].reset_index(drop=True)
    return {"recommendations": recommendations, "test": test}
