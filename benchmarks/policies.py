"""Workload K: a log with propensities and a policy to value on it, and our way of doing so."""

from typing import Any

import numpy as np
import pandas as pd

import recgauge


def log_and_policy(rows: int = 1_000_000, users: int = 100_000, items: int = 80) -> dict[str, pd.DataFrame]:
    """Users of uneven activity, in no order. As in the Open Bandit Dataset, the policies are the same for everyone."""
    random = np.random.default_rng(11)
    user_ids, item_ids = random.choice(10**9, users, replace=False), random.choice(10**9, items, replace=False)
    logger, policy = random.dirichlet(np.full(items, 3.0), 2)
    rates, activity = random.beta(2, 40, items), random.gamma(0.8, size=users)
    item = random.choice(items, rows, p=logger)
    log = {
        "user_id": random.choice(user_ids, rows, p=activity / activity.sum()),
        "item_id": item_ids[item],
        "propensity": logger[item],
        "click": (random.random(rows) < rates[item]).astype(np.int64),
    }
    predicted = rates * random.lognormal(0, 0.3, items)
    return {
        "log": pd.DataFrame(log),
        "policy": pd.DataFrame({"item_id": item_ids, "probability": policy, "predicted_reward": predicted}),
    }


def off_policy(gauge: recgauge.Client, tables: dict[str, Any]) -> dict[str, float]:
    result = gauge.compare_policies(tables["log"], policies={"new": tables["policy"]}, metrics="click")
    found = {name: result.estimators["new"]["click"][name] for name in ("ips", "snips", "dr")}
    assert all(each.low is not None for each in found.values())
    return {name: each.value for name, each in found.items()}
