"""Seeded synthetic tables: 50,000 items with Zipf popularity, and no repeated pairs.

Ids are whole numbers scattered up to a billion, so none can serve as a position, and users come in no order of id.
"""

import numpy as np
import pandas as pd

ITEMS = 50_000
_PRIME = 999_999_929


def distinct_items(random: np.random.Generator, users: int, each: int) -> np.ndarray:
    """A (users, each) array of items drawn by popularity, with no item twice for one user."""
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


def scattered(numbers: np.ndarray, multiplier: int) -> np.ndarray:
    """An id for each number under a billion. Different numbers get different ids, in no order."""
    ids = (numbers.astype(np.int64) * multiplier + 1) % _PRIME
    for _ in range(2):  # Cubing permutes the remainders of this prime, and leaves no even steps for a hash to exploit.
        ids = (ids * ids % _PRIME * ids + multiplier) % _PRIME
    return ids


def user_ids(numbers: np.ndarray) -> np.ndarray:
    return scattered(numbers, 618_033_989)


def item_ids(numbers: np.ndarray) -> np.ndarray:
    return scattered(np.arange(ITEMS), 414_213_562)[numbers]


def pairs(items: np.ndarray) -> pd.DataFrame:
    """A table of user and item, from an array with one row of items' numbers for each user."""
    users, each = items.shape
    return pd.DataFrame({"user_id": np.repeat(user_ids(np.arange(users)), each), "item_id": item_ids(items.ravel())})


def lists_and_test(users: int = 100_000, k: int = 100, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Top-k lists, and about ten test items for each user."""
    random = np.random.default_rng(seed)
    recommendations = pairs(distinct_items(random, users, k))
    recommendations["rank"] = np.tile(np.arange(1, k + 1), users)
    test = pairs(distinct_items(random, users, 19))
    test = test[(np.arange(19) < random.integers(1, 20, (users, 1))).ravel()].reset_index(drop=True)
    return {"recommendations": recommendations, "test": test}


def requests_and_test(users: int = 100_000) -> dict[str, pd.DataFrame]:
    """The rows of `lists_and_test` as ten requests of ten for each user."""
    random, tables = np.random.default_rng(6), lists_and_test(users)
    lists, test = tables["recommendations"], tables["test"]
    requests = random.choice(10**9, 10 * users, replace=False)
    lists["request_id"], lists["rank"] = requests.repeat(10), np.arange(len(lists)) % 10 + 1
    user = pd.factorize(test["user_id"])[0]
    test["request_id"] = requests[10 * user + random.integers(10, size=len(test))]
    return tables


def with_train_and_features() -> dict[str, pd.DataFrame]:
    """Top-10 lists, five million train rows, and twenty 0/1 features for every item."""
    random = np.random.default_rng(2)
    features = {f"f{number}": random.integers(2, size=ITEMS) for number in range(20)}
    items = pd.DataFrame({"item_id": item_ids(np.arange(ITEMS)), **features})
    return {**lists_and_test(k=10), "train": pairs(distinct_items(random, 100_000, 50)), "items": items}


def own_scores(users: int = 100_000) -> dict[str, pd.DataFrame]:
    """Two systems' scores for the same users. They differ for every user, and only a little on average."""
    random = np.random.default_rng(3)
    old = random.beta(2, 8, users)
    scores = {"old": old, "new": old + random.normal(0.0002, 0.05, users)}
    return {
        name: pd.DataFrame({"user_id": user_ids(np.arange(users)), "ndcg": values}) for name, values in scores.items()
    }


def shuffled_log(users: int = 100_000) -> dict[str, pd.DataFrame]:
    """A hundred rows for each user, with no two at one moment."""
    random = np.random.default_rng(4)
    log = pairs(distinct_items(random, users, 100))
    log["timestamp"] = 1_700_000_000 + 3 * random.permutation(len(log))
    return {"interactions": log.sample(frac=1, random_state=0, ignore_index=True)}


def probabilities(users: int = 100_000) -> dict[str, pd.DataFrame]:
    """A hundred 0/1 outcomes for each user, with their predicted probabilities."""
    random = np.random.default_rng(5)
    table = pairs(distinct_items(random, users, 100))
    chance = random.beta(2, 5, len(table))
    return {
        "predictions": table.assign(rating=(random.random(len(table)) < chance).astype(np.int64), prediction=chance)
    }


def experiment_log(users: int = 5_000_000) -> dict[str, pd.DataFrame]:
    """An A/B test with a row for each user, in no order and with scattered ids."""
    random = np.random.default_rng(7)
    is_treated, eagerness = random.random(users) < 0.5, random.gamma(2, 0.5, users)
    sessions = 1 + random.poisson(eagerness)
    orders = random.binomial(sessions, np.where(is_treated, 0.255, 0.25))
    log = {
        "user_id": random.choice(10**9, users, replace=False),
        "variant": is_treated.astype(np.int64),
        "sessions": sessions,
        "orders": orders,
        "revenue": orders * eagerness * random.lognormal(2, 0.5, users),
        "revenue_before": eagerness * random.lognormal(1.5, 0.5, users),
    }
    return {"log": pd.DataFrame(log)}


def vectors_and_log(users: int = 20_000, factors: int = 64) -> dict[str, pd.DataFrame]:
    """Vectors whose lengths follow popularity, and 50 train and 10 test items for each user, with scattered ids."""
    random = np.random.default_rng(6)
    of_users, of_items = (random.choice(10**9, count, replace=False) for count in (users, ITEMS))
    lengths = np.arange(1, ITEMS + 1)[:, None] ** -0.1
    user_vectors, item_vectors = random.normal(size=(users, factors)), random.normal(size=(ITEMS, factors)) * lengths
    drawn = of_items[distinct_items(random, users, 60)]
    tables = {
        name: pd.DataFrame({"user_id": of_users.repeat(items.shape[1]), "item_id": items.ravel()})
        for name, items in (("train", drawn[:, :50]), ("test", drawn[:, 50:]))
    }
    for side, ids, vectors in (("user", of_users, user_vectors), ("item", of_items, item_vectors)):
        tables[f"{side}_vectors"] = (
            pd.DataFrame(vectors.astype(np.float32)).add_prefix("f").assign(**{f"{side}_id": ids})
        )
    return tables
