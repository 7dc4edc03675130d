"""Two models whose chances of a hit are set for each slice."""

import numpy as np
import pandas as pd

COLUMNS = ["user_activity", "item_popularity", "items.genres", "test.device"]
GENRES = ["Action", "Comedy", "Drama", "Horror", "Romance", "War"]
DEVICES = ["desktop", "phone", "tv", "watch"]


def planted(seed, chance, users=600):
    """The arguments of `compare`. `chance(rows)` gives the new model's chance of a hit for each test row.

    The old model's is in the column `old`. It is higher for popular items, and each user has luck with each model.
    """
    rng = np.random.default_rng(seed)
    user_ids, item_ids = rng.choice(10**6, users, replace=False), rng.choice(10**5, 200, replace=False)
    appeal = 1 / np.arange(5, 205) / (1 / np.arange(5, 205)).sum()

    def interactions(mean):
        user = np.repeat(np.arange(users), np.ceil(rng.lognormal(mean, 0.6, users)).astype(int).clip(max=10))
        return pd.DataFrame({"user": user, "item": rng.choice(200, len(user), p=appeal)}).drop_duplicates()

    train, rows = interactions(1.2), interactions(0.7)
    rows = rows[~rows.set_index(["user", "item"]).index.isin(train.set_index(["user", "item"]).index)]
    genres = np.array(["|".join(rng.choice(GENRES, rng.integers(1, 3), replace=False)) for _ in item_ids])
    devices = rng.choice(DEVICES, users, p=[0.6, 0.27, 0.12, 0.01])
    rows = rows.assign(device=devices[rows.user], genres=genres[rows.item], old=0.25 + 0.35 * (rows.item < 25))

    def named(table):
        return table.assign(user=user_ids[table.user], item=item_ids[table.item])

    def lists(chances):
        hits = named(rows[rng.random(len(rows)) < chances * rng.uniform(0.4, 1.6, users)[rows.user]])
        return pd.concat([hits[["user", "item"]], pd.DataFrame({"user": user_ids, "item": 10**5})])

    return {
        "train": named(train),
        "test": named(rows)[["user", "item", "device"]],
        "items": pd.DataFrame({"item": item_ids, "genres": genres}),
        "recommendations": {"old": lists(rows.old), "new": lists(chance(rows))},
        "metrics": "recall@10",
        "segment_by": COLUMNS,
    }
