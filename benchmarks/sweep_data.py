"""Seeded tables for the sweep. Each function takes the number of rows of its largest table.

Ids are scattered, users differ widely in activity, and a log has a column of text that most calls do not read.
"""

import numpy as np
import pandas as pd

from benchmarks import data, events, policies

Frames = dict[str, pd.DataFrame]

_LIST_LENGTH = 20
_START, _DAY = 1_700_000_000, 86_400


def _labels(random: np.random.Generator, rows: int, *names: str) -> pd.Categorical:
    return pd.Categorical.from_codes(random.integers(len(names), size=rows), names)


def _devices(random: np.random.Generator, rows: int) -> pd.Categorical:
    return _labels(random, rows, "phone", "desktop", "tv")


def _uneven(random: np.random.Generator, ids: np.ndarray, rows: int) -> np.ndarray:
    """One of the ids for each row, in no order. Some ids have many rows, and some have none."""
    activity = random.gamma(0.8, size=len(ids))
    return random.permutation(np.repeat(ids, random.multinomial(rows, activity / activity.sum())))


def _popular(random: np.random.Generator, count: int, shape: int | tuple[int, int]) -> np.ndarray:
    """Numbers under `count`, each about as likely as one over its size."""
    return (count ** random.random(shape)).astype(np.int64) - 1


def _lists(random: np.random.Generator, users: np.ndarray, k: int) -> pd.DataFrame:
    """A list for each entry of `users`. Each place draws from its own kth of the catalog, so no item comes twice."""
    share = (np.arange(k) + random.integers(k, size=(len(users), 1))) % k
    items = _popular(random, data.ITEMS // k, share.shape) * k + share
    ranks = np.tile(np.arange(1, k + 1), len(users))
    return pd.DataFrame({"user_id": users.repeat(k), "item_id": data.item_ids(items.ravel()), "rank": ranks})


def _interactions(random: np.random.Generator, users: np.ndarray, rows: int, days: range) -> pd.DataFrame:
    columns = {
        "user_id": _uneven(random, users, rows),
        "item_id": data.item_ids(_popular(random, data.ITEMS, rows)),
        "rating": random.integers(1, 6, rows),
        "timestamp": _START + random.integers(days.start * _DAY, days.stop * _DAY, rows),
        "device": _devices(random, rows),
    }
    return pd.DataFrame(columns)


def lists(rows: int) -> Frames:
    """Two systems' lists, with train, test and what is known of the users and items."""
    random, users = np.random.default_rng(0), data.user_ids(np.arange(rows // _LIST_LENGTH))
    test = _interactions(random, users, rows // 5, range(300, 360)).drop_duplicates(["user_id", "item_id"])
    genres = _labels(random, data.ITEMS, "Action", "Action|Comedy", "Comedy|Drama", "Drama", "Horror|Action")
    return {
        "train": _interactions(random, users, rows, range(300)),
        "test": test.assign(propensity=random.uniform(0.1, 1, len(test)).round(3)),
        "old": _lists(random, users, _LIST_LENGTH),
        "new": _lists(random, users, _LIST_LENGTH),
        "users": pd.DataFrame({"user_id": users, "country": _labels(random, len(users), "br", "de", "in", "us")}),
        "items": pd.DataFrame({"item_id": data.item_ids(np.arange(data.ITEMS)), "genres": genres}),
    }


def impressions(rows: int) -> Frames:
    """Lists of ten, several for most users, with what was clicked and which of two rankers supplied each item."""
    random, requests = np.random.default_rng(1), rows // 10
    shown = _lists(random, _uneven(random, data.user_ids(np.arange(rows // 50)), requests), 10)
    shown["request_id"] = data.scattered(np.arange(requests), 271_828_183).repeat(10)
    clicked = random.random(rows) < 0.3 / shown["rank"]
    first_of_round = random.integers(2, size=rows // 2)
    teams = pd.Categorical.from_codes(np.column_stack([first_of_round, 1 - first_of_round]).ravel(), ["A", "B"])
    served = shown.rename(columns={"rank": "position"}).assign(team=teams, click=clicked.astype(np.int64))
    return {
        "shown": shown,
        "clicked": shown[clicked].drop(columns="rank"),
        "served": served.assign(device=_devices(random, requests).repeat(10)),
    }


def predictions(rows: int) -> Frames:
    """Outcomes of 0 or 1 for distinct pairs, and two systems' probabilities for them."""
    random, users = np.random.default_rng(2), data.user_ids(np.arange(rows // 20))
    pairs = _lists(random, _uneven(random, users, rows // 10), 10)[["user_id", "item_id"]].drop_duplicates()
    chance = random.beta(2, 5, len(pairs))
    outcomes = pairs.assign(
        rating=(random.random(len(pairs)) < chance).astype(np.int64),
        weight=random.integers(1, 11, len(pairs)),
        device=_devices(random, len(pairs)),
    )
    return {
        "scored": outcomes.assign(prediction=chance.round(6)),
        "outcomes": outcomes,
        "old": pairs.assign(prediction=((chance + random.random(len(pairs))) / 2).round(6)),
        "new": pairs.assign(prediction=chance.round(6)),
    }


def scores(rows: int) -> Frames:
    """Two systems' own scores, with a row for each user."""
    return {name: table.round(6) for name, table in data.own_scores(rows).items()}


def experiment(rows: int) -> Frames:
    """An A/B test as a row for each user, and as a row for each visit, where whole stores were randomised."""
    random = np.random.default_rng(3)
    visitors = _uneven(random, data.user_ids(np.arange(rows // 10)), rows)
    stores = visitors % 500
    visits = {
        "user_id": visitors,
        "variant": pd.Categorical.from_codes(stores % 2, ["A", "B"]),
        "store": stores,
        "revenue": random.lognormal(1, 1, rows).round(2),
        "device": _devices(random, rows),
    }
    log = data.experiment_log(rows)["log"].round(2).assign(device=_devices(random, rows))
    return {"log": log, "visits": pd.DataFrame(visits)}


def assignments_and_events(rows: int) -> Frames:
    tables = events.assignments_and_events(rows // 10, rows)
    tables["assignments"]["device"] = _devices(np.random.default_rng(4), rows // 10)
    return tables


def logged(rows: int) -> Frames:
    """A log with propensities, a policy that is the same for everyone, and one that gives each user an item."""
    random, tables = np.random.default_rng(5), policies.log_and_policy(rows, rows // 10)
    users = tables["log"]["user_id"].unique()
    tables["log"]["device"] = _devices(random, rows)
    items = random.choice(tables["policy"]["item_id"], len(users))
    return {**tables, "personal": pd.DataFrame({"user_id": users, "item_id": items, "probability": 1.0})}
