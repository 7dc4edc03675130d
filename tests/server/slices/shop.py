"""A small shop's tables, with something to slice by in each of them."""

import numpy as np
import pandas as pd

GENRES = ["Comedy", "Drama", "Horror", "Science Fiction"]
SIZES = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)
DEVICES = pd.CategoricalDtype(["watch", "phone", "desktop"], ordered=True)


def shop(seed=0, users=90, requests=1, folds=1):
    """The tables by name. Users are uneven, some are not in train, and some have no list or no prediction."""
    rng = np.random.default_rng(seed)
    user_ids, item_ids = rng.choice(10**6, users, replace=False), rng.choice(10**4, 40, replace=False)
    appeal = 1 / np.arange(2, 42) / (1 / np.arange(2, 42)).sum()
    train, test, lists = [], [], {"old": [], "new": []}
    for fold in range(folds):
        for user in user_ids:
            had = rng.choice(item_ids[:36], rng.integers(0, 12), replace=False, p=appeal[:36] / appeal[:36].sum())
            train += [(fold, user, item, rng.integers(1, 6)) for item in had]
            for request in range(rng.integers(1, requests + 1)):
                for item in rng.choice(item_ids, rng.integers(0, 7), replace=False, p=appeal):
                    moment = pd.Timestamp("2024-12-26") + pd.Timedelta(hours=int(rng.integers(0, 24 * 12)))
                    test.append((fold, user, request, item, rng.integers(1, 6), rng.choice(DEVICES.categories), moment))
                for own in lists.values() if rng.random() < 0.9 else []:
                    shown = rng.choice(item_ids, 8, replace=False, p=appeal)
                    own += [(fold, user, request, item, rank + 1) for rank, item in enumerate(shown)]
    ids = ["fold", "user", "request", "item"]
    tables = {name: pd.DataFrame(rows, columns=[*ids, "rank"]) for name, rows in lists.items()}
    tables["train"] = pd.DataFrame(train, columns=["fold", "user", "item", "rating"])
    tables["test"] = pd.DataFrame(test, columns=[*ids, "rating", "device", "timestamp"]).astype({"device": DEVICES})
    guesses = tables["test"][ids].assign(prediction=tables["test"].rating + rng.normal(0, 1, len(test)))
    tables["predictions"] = guesses.sample(frac=0.9, random_state=seed)
    genres = ["|".join(rng.choice(GENRES, rng.integers(0, 4), replace=False)) for _ in range(37)]
    sizes = pd.Categorical(rng.choice(SIZES.categories, 37), dtype=SIZES)
    tables["items"] = pd.DataFrame({"item": item_ids[2:39], "genres": genres, "size": sizes})
    if folds == 1:
        tables = {name: table.drop(columns="fold", errors="ignore") for name, table in tables.items()}
    return tables


def counted(tables, role):
    """For each test row: how often its user, or its item, is in the train rows of its fold."""
    keys = [name for name in ("fold", role) if name in tables["test"]]
    counts = tables["train"].groupby(keys).size().rename("count").reset_index()
    return tables["test"].merge(counts, how="left", on=keys)["count"].fillna(0).to_numpy()


def rows_in(tables, column, segment, bins=None):
    """Whether each test row is in this segment, worked out with pandas."""
    test = tables["test"]
    if column in ("user_activity", "item_popularity"):
        counts, (least, most) = counted(tables, column[:4]), bins[segment]
        return (counts >= least) & (counts <= (np.inf if most is None else most))
    if column.startswith("items."):
        cells = test.item.map(tables["items"].set_index("item")[column[6:]].astype(str)).fillna("")
        return cells.map(lambda cell: segment in cell.split("|"))
    values = {
        "day": test.timestamp.dt.date,
        "week": test.timestamp.map(lambda moment: "{}-W{:02}".format(*moment.isocalendar())),
        "month": test.timestamp.dt.to_period("M"),
        "fold": test.get("fold"),
        "test.device": test.device,
    }
    return values[column].astype(str) == segment
