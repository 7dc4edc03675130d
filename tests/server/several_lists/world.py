"""A seeded world in which users have several requests, and the same world with each request posing as a user.

The second form is what the slow references of the metrics take. Tables are lists of rows.
"""

from random import Random
from statistics import fmean

from recgauge.v1.metric_pb2 import CUTOFF_NONE
from tests.plugins.metrics.beyond import world as one_list_each

BY_LIST = ("test", "recommendations", "perturbed_recommendations", "predictions", "perturbed_predictions")


def world(seed, users=9, lists=36, timed=True):
    """Users are unevenly active, and each one's requests are numbered from 1. Times tie, and rows are in no order."""
    random, tables = Random(seed), one_list_each.world(seed, users=lists)
    people = random.sample(range(10**9), users)
    owners = random.choices(people[:-1], [1 / place for place in range(1, users)], k=lists)
    ids = {key: {"user": owner, "request": owners[: key + 1].count(owner)} for key, owner in enumerate(owners)}
    ids["fake"] = {"user": 7, "request": 1}
    for name in BY_LIST:
        tables[name] = [row | ids[row["user"]] for row in tables[name]]
    # The first user is not in train.
    tables["train"] = [row | {"user": people[1 + row["user"] % (users - 1)]} for row in tables["train"][: 4 * users]]
    if timed:
        for name in ("train", "test"):
            tables[name] = [row | {"timestamp": 1_700_000_000 + random.randint(0, 9)} for row in tables[name]]
    return {name: random.sample(rows, len(rows)) for name, rows in tables.items()}


def households(tables):
    """The table `users`, with about two users to a home."""
    users = sorted({row["user"] for name in BY_LIST for row in tables[name]})
    return {"user": users, "home": [f"home {place % (len(users) // 2)}" for place in range(len(users))]}


def key_of(row):
    return f"{row['user']}/{row['request']}"


def _history(tables, key):
    user = key.split("/")[0]
    train, test = ([row for row in tables[name] if str(row["user"]) == user] for name in ("train", "test"))
    times = [row["timestamp"] for row in test if key_of(row) == key and "timestamp" in row]
    if not times:
        return train
    tested_then = {row["item"] for row in test if row["timestamp"] == min(times)}
    earlier = [row for row in train + test if row["timestamp"] < min(times)]
    return earlier + [row for row in train if row["timestamp"] == min(times) and row["item"] not in tested_then]


def flattened(tables):
    """The tables with each list as a user, and a table `history` of what each list's user had seen by then."""
    keys = {key_of(row) for name in BY_LIST for row in tables[name]}
    flat = {name: [row | {"user": key_of(row)} for row in tables[name]] for name in BY_LIST}
    for name in ("recommendations", "perturbed_recommendations"):
        flat[name].sort(key=lambda row: row["rank"])
    return tables | flat | {"history": [row | {"user": key} for key in keys for row in _history(tables, key)]}


def means_by_user(per_list):
    """Each user's mean, from values by `key_of`."""
    values = {}
    for key, value in per_list.items():
        values.setdefault(key.split("/")[0], []).append(value)
    return {user: fmean(own) for user, own in values.items()}


def every_metric(gauge):
    """A text for each metric that can score this world, whose predictions are not probabilities."""
    texts = []
    for info in gauge.list_metrics().metrics:
        options = "(positive=4)" if any(option.name == "positive" for option in info.options) else ""
        if info.name not in ("log_likelihood", "log_loss", "brier", "calibration_error", "watch_time"):
            texts.append(info.name + options + ("" if info.cutoff == CUTOFF_NONE else "@4"))
    return texts
