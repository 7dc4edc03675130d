"""Small logs with repeated pairs, tied timestamps and uneven users."""

import numpy as np


def table(user, item, **columns):
    """A text such as "uuv" is a column of one-letter ids."""
    return {"user": list(user), "item": list(item), **columns}


def awkward(seed, rows=240):
    random = np.random.default_rng(seed)
    return {
        "user": (40 * random.random(rows) ** 2.5).astype(int),
        "item": (50 * random.random(rows) ** 2.5).astype(int),
        "rating": random.integers(1, 4, rows),
        "timestamp": random.integers(30, size=rows),
    }


def take(log, rows):
    return {name: np.asarray(values)[rows] for name, values in log.items()}


def records(log, rows=slice(None)):
    return sorted(zip(*(values.tolist() for values in take(log, rows).values()), strict=True))


def by_user(log):
    """Each user's row numbers."""
    return {user: np.flatnonzero(log["user"] == user) for user in set(log["user"].tolist())}


def findings(result):
    return {finding.code: finding for finding in result.findings}
