"""Seeded tables with weights: uneven users, scattered ids, tied scores and an extra column."""

import numpy as np
import pandas as pd


def rated(seed=0, users=150):
    """Test rows, each with a rating, a click, a whole `count` from 0, a `weight`, and two systems' predictions."""
    random = np.random.default_rng(seed)
    sizes = np.minimum(1 + random.lognormal(1.8, 0.7, users).astype(int), 40)
    user = np.repeat(np.arange(users) * 7919 + 11, sizes)
    item = np.concatenate([random.choice(40, size, replace=False) for size in sizes]) * 31 + 5
    taste = np.repeat(random.normal(0, 0.6, users), sizes) + random.normal(0, 1, len(user))

    def chance(noise):
        return (1 / (1 + np.exp(-taste - random.normal(0, noise, len(user))))).round(2).clip(0.013, 0.987)

    table = {
        "user": user,
        "item": item,
        "stars": np.clip(np.rint(3 + taste), 1, 5),
        "clicked": (taste + random.logistic(size=len(user)) > 0).astype(int),
        "count": random.integers(0, 5, len(user)),
        "weight": random.lognormal(0, 0.8, len(user)),
        "device": random.choice(["tv", "phone"], len(user)),
        "old": chance(1.5),
        "new": chance(0.5),
    }
    return pd.DataFrame(table).sample(frac=1, random_state=seed).reset_index(drop=True)


def listed(seed=0, users=150, items=12):
    """Every item's grade and two systems' scores for every user, with a `count` and a `weight` for each user."""
    random = np.random.default_rng(seed)
    grade = random.choice(4, (users, items), p=[0.6, 0.2, 0.1, 0.1])
    grade[np.arange(users), random.integers(items, size=users)] = 2
    table = {
        "user": np.repeat(np.arange(users) * 7919 + 11, items),
        "item": np.tile(np.arange(items) * 31 + 5, users),
        "relevance": grade.ravel(),
        "count": np.repeat(random.integers(0, 5, users), items),
        "weight": np.repeat(random.lognormal(0, 0.8, users), items),
        "old": (grade + random.normal(0, 3, grade.shape)).ravel(),
        "new": (grade + random.normal(0, 1, grade.shape)).ravel(),
    }
    return pd.DataFrame(table)


def output(table, system, role, *more):
    """One system's predictions or scores, as a table of its own."""
    return table[["user", "item", *more]].assign(**{role: table[system]})
