"""Workload J: an experiment's assignments and events, and our way of analysing them."""

from typing import Any

import numpy as np
import pandas as pd

import recgauge

METRICS = {"revenue": "revenue", "click_rate": "ratio(click, view)", "cuped": "mean(revenue, cuped=before)"}
_DAY = 86_400 * 10**6


def assignments_and_events(users: int = 2_000_000, events: int = 20_000_000) -> dict[str, pd.DataFrame]:
    """Users who come over 14 days, and their events from a week before to a week after, in no order.

    Ids are scattered up to a billion, users differ widely in activity, and one in twenty who acts was never assigned.
    """
    random, start = np.random.default_rng(7), np.datetime64("2026-02-01", "us")
    ids = random.choice(10**9, users + users // 20, replace=False)
    assignments = {
        "user_id": ids[:users],
        "variant": pd.Categorical.from_codes(random.integers(0, 2, users), ["A", "B"]),
        "timestamp": start + random.integers(0, 14 * _DAY, users).astype("m8[us]"),
    }
    activity = random.gamma(0.8, size=len(ids))
    kind = random.choice(3, events, p=[0.7, 0.25, 0.05])
    log = {
        "user_id": random.permutation(np.repeat(ids, random.multinomial(events, activity / activity.sum()))),
        "timestamp": start + random.integers(-7 * _DAY, 20 * _DAY, events).astype("m8[us]"),
        "event": pd.Categorical.from_codes(kind, ["view", "click", "purchase"]),
        "revenue": np.where(kind == 2, random.lognormal(3, 1, events).round(2), 0.0),
    }
    return {"assignments": pd.DataFrame(assignments), "events": pd.DataFrame(log)}


def two_tables(gauge: recgauge.Client, tables: dict[str, Any]) -> dict[str, float]:
    """Each metric's difference and p-value, by the textbook test that tea-tasting uses too."""
    result = gauge.compare_experiment(
        **tables, window="7d", metrics=list(METRICS.values()), control="A", assignment="random", method="welch"
    )
    differences = dict(zip(METRICS, result.differences, strict=True))
    return {name: each.value for name, each in differences.items()} | {
        f"p of {name}": each.p_value for name, each in differences.items()
    }
