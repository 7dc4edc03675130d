"""Small systems to compare."""

import numpy as np


def own_scores(**columns):
    """The arguments for systems that each send one score per user."""
    tables = {name: {"user": np.arange(len(values)), "score": np.array(values)} for name, values in columns.items()}
    return {"scores": tables, "metrics": "score"}


def noise(users, seed=0):
    """With a mean of exactly 0 and a deviation of exactly 1."""
    values = np.random.default_rng(seed).normal(size=users)
    return (values - values.mean()) / values.std(ddof=1)


def shifted(shift, users=100):
    """Two systems whose differences have this mean and a deviation of 1: at 100 users, a standard error of 0.1."""
    old = 10 + noise(users, 1)
    return own_scores(old=old, new=old + shift + noise(users))


def hits_at(**ranks):
    """Each user holds out one item, which a system lists at the given rank of three, or at 0 not at all."""
    users = np.arange(len(next(iter(ranks.values()))))
    user, rank = users.repeat(3), np.tile([1, 2, 3], len(users))
    lists = {
        name: {"user": user, "item": np.where(np.array(at)[user] == rank, 0, rank), "rank": rank}
        for name, at in ranks.items()
    }
    return {"test": {"user": users, "item": 0 * users}, "recommendations": lists}


def rated(user, item, rating, **predictions):
    tables = {name: {"user": user, "item": item, "prediction": values} for name, values in predictions.items()}
    return {"test": {"user": user, "item": item, "rating": rating}, "predictions": tables}


def rows_of(table, rows):
    return {name: np.asarray(values)[rows] for name, values in table.items()}


def fired(result):
    return {finding.code: finding for finding in result.findings}
