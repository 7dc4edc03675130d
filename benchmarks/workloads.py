"""What is timed. The peers' side of each workload is the function of the same `task` in peers.py."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import recgauge
from benchmarks import data

Tables = dict[str, Any]
Values = dict[str, float]


@dataclass(frozen=True)
class Workload:
    title: str
    tables: Callable[[], dict[str, pd.DataFrame]]
    ours: Callable[[recgauge.Client, Tables], Values]
    peer: str
    task: str
    tolerance: float = 1e-9


def ranking(gauge: recgauge.Client, tables: Tables) -> Values:
    metrics = [f"{name}@{k}" for name in ("precision", "recall", "ndcg", "map", "mrr", "hit_rate") for k in (10, 100)]
    result = gauge.evaluate(**tables, metrics=metrics, convention="rectools")
    assert all(result[metric].low is not None for metric in metrics)
    return {metric: result[metric].value for metric in metrics}


def with_text_ids() -> dict[str, pd.DataFrame]:
    return {
        name: table.assign(user_id="u" + table.user_id.astype(str), item_id="i" + table.item_id.astype(str))
        for name, table in data.lists_and_test().items()
    }


def shuffled_with_scores() -> dict[str, pd.DataFrame]:
    tables = data.lists_and_test()
    lists = tables["recommendations"]
    lists["score"] = (np.random.default_rng(1).random(len(lists)) - lists.pop("rank")) / 100
    return {name: table.sample(frac=1, random_state=0, ignore_index=True) for name, table in tables.items()}


WORKLOADS = {
    "A": Workload("100,000 users x 100, twelve metrics", data.lists_and_test, ranking, "RecTools", "ranking"),
    "A2": Workload("A with text ids", with_text_ids, ranking, "RecTools", "ranking"),
    "A3": Workload("A shuffled, with scores", shuffled_with_scores, ranking, "RecTools", "ranking"),
}
