"""Simulated experiments in which rows rise and fall together. `effect` is what variant B adds."""

import numpy as np

DAY, START = 86_400, 1_767_225_600  # 2026-01-01.


def ids(random, count):
    return random.choice(10**7, count, replace=False)


def stores(random, count=24, effect=0.0, share_of_b=0.5, typical_users=30):
    """Randomised stores of very uneven sizes, each with a level of its own, and a row for each user."""
    store = np.repeat(np.arange(count), np.ceil(random.lognormal(np.log(typical_users), 0.8, count)).astype(int))
    random.shuffle(store)
    is_b = random.permutation(np.arange(count) < share_of_b * count)[store]
    lasting, users = random.normal(0, 1, count)[store], len(store)
    habit = lasting + random.normal(0, 1.5, users)
    y = 20 + habit + random.normal(0, 0.4, count)[store] + random.normal(0, 1.5, users) + effect * is_b
    return {
        "user": ids(random, users),
        "group": np.where(is_b, "B", "A"),
        "store": ids(random, count)[store],
        "region": random.choice(["north", "south", "east", "west"], count)[store],
        "earlier": 20 + habit + random.normal(0, 0.5, users),
        "y": y,
        "bought": (y > 23).astype(float),
    }


def switchback(random, periods=56, effect=0.0, rides=1500):
    """Each period has one variant, by the toss of a coin. Demand drifts and has a daily cycle, and riders return."""
    drift = np.zeros(periods)
    for at, shock in enumerate(random.normal(0, 0.6, periods)):
        drift[at] = 0.7 * drift[at - 1] + shock
    level = drift + np.sin(np.arange(periods) * np.pi / 2)
    period = random.choice(periods, rides, p=np.exp(level / 2) / np.exp(level / 2).sum())
    rider, is_b = random.choice(300, rides, p=random.dirichlet(np.ones(300))), (random.random(periods) < 0.5)[period]
    return {
        "user": ids(random, 300)[rider],
        "group": np.where(is_b, "B", "A"),
        "period": period + 100,
        "timestamp": 1_772_000_000 + period * 21_600 + random.integers(0, 21_600, rides),
        "y": 12 + level[period] + random.normal(0, 1, 300)[rider] + random.normal(0, 2, rides) + effect * is_b,
    }


def requests(random, users=400, effect=0.0, share_of_b=0.5):
    """Randomised users, each with a speed of their own and an uneven number of requests. `effect` is a share."""
    user = np.repeat(np.arange(users), np.ceil(random.lognormal(1.8, 0.9, users)).astype(int))
    random.shuffle(user)
    is_b = (random.random(users) < share_of_b)[user]
    ms = np.exp(5 + random.normal(0, 0.5, users)[user] + random.normal(0, 0.4, len(user))) * (1 + effect * is_b)
    return {"user": ids(random, users)[user], "group": np.where(is_b, "B", "A"), "ms": ms}


def with_devices(random, world, effect_on_tv=0.0):
    """The stores' users on three devices. Each store has its own mix of them, and its own level on each."""
    store = np.unique(world["store"], return_inverse=True)[1]
    mixes = random.dirichlet([10, 6, 4], store.max() + 1).cumsum(axis=1)
    device = (random.random((len(store), 1)) > mixes[store, :2]).sum(axis=1)
    y = world["y"] + random.normal(0, 0.7, mixes.shape)[store, device]
    y += effect_on_tv * (device == 2) * (world["group"] == "B")
    return world | {"device": np.array(["phone", "desktop", "tv"])[device], "y": y}


def purchases(random, count=24, lifts=0.0, typical_users=20, days=9):
    """Randomised stores, each with a level and a trend of its own, and a row for each user's each day.

    `lifts` is the share that B adds, on all days since a user came or on each.
    """
    users = stores(random, count, typical_users=typical_users)
    store = np.unique(users["store"], return_inverse=True)[1]
    came, ages = random.integers(0, 3 * DAY, len(store)), np.arange(days)
    levels = np.exp(random.normal(1, 0.15, (count, 1)) + random.normal(0, 0.12, (count, 1)) * ages)
    y = random.poisson(levels[store] * (1 + (users["group"] == "B")[:, None] * lifts))
    times = came[:, None] + ages * DAY
    user, age = np.nonzero(times < days * DAY)
    rows = {name: users[name][user] for name in ("user", "group", "store")}
    return rows | {"timestamp": START + times[user, age], "y": y[user, age]}
