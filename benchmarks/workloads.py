"""The timed workloads. The peers' side of each workload is the function of the same `task` in peers.py."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import recgauge
from benchmarks import data, events, policies

Tables = dict[str, Any]
Values = dict[str, float]


@dataclass(frozen=True)
class Workload:
    """One job, with its tables, our way of doing it, and the peer that it is timed against."""

    title: str
    tables: Callable[[], dict[str, pd.DataFrame]]
    ours: Callable[[recgauge.Client, Tables], Values]
    peer: str
    task: str
    target: float
    """How many times faster we aim to be, over the wire."""
    tolerance: float = 1e-9
    venv: str = "peers"
    """The folder of .venvs in which the peer is installed."""


def _values(result: recgauge.Evaluation) -> Values:
    assert all(each.low is not None for each in result.values())
    return {metric: each.value for metric, each in result.items()}


def ranking(
    gauge: recgauge.Client, tables: Tables, cutoffs: tuple[int, ...] = (10, 100), list_by: str | None = None
) -> Values:
    metrics = [f"{name}@{k}" for name in ("precision", "recall", "ndcg", "map", "mrr", "hit_rate") for k in cutoffs]
    return _values(gauge.evaluate(**tables, metrics=metrics, convention="rectools", list_by=list_by))


def ranking_by_request(gauge: recgauge.Client, tables: Tables) -> Values:
    return ranking(gauge, tables, (5, 10), list_by="request_id")


def from_vectors(gauge: recgauge.Client, tables: Tables) -> Values:
    model = recgauge.Embeddings(users=tables["user_vectors"], items=tables["item_vectors"])
    return ranking(gauge, {"train": tables["train"], "test": tables["test"], "recommendations": model})


def beyond_accuracy(gauge: recgauge.Client, tables: Tables) -> Values:
    metrics = ["novelty@10", "rank_serendipity@10", "diversity(distance=hamming)@10", "catalog_coverage@10"]
    return _values(gauge.evaluate(**tables, metrics=metrics, convention="rectools"))


def randomisation(gauge: recgauge.Client, tables: Tables) -> Values:
    result = gauge.compare(scores=tables, metrics="ndcg", control="old", method="randomisation", resamples=10_000)
    return {"p_value": result.differences[0].p_value}


def leave_last(gauge: recgauge.Client, tables: Tables) -> Values:
    (fold,) = gauge.split(tables["interactions"], "leave_last").folds
    return {
        "train_rows": len(fold.train_rows),
        "test_rows": len(fold.test_rows),
        "test_total": int(fold.test_rows.sum()),
    }


def predictions(gauge: recgauge.Client, tables: Tables) -> Values:
    return _values(gauge.evaluate(**tables, metrics=["rmse", "mae", "auc"]))


def experiment(gauge: recgauge.Client, tables: Tables) -> Values:
    metrics = {"mean": "revenue", "ratio": "ratio(orders, sessions)", "cuped": "mean(revenue, cuped=revenue_before)"}
    result = gauge.compare_experiment(tables["log"], metrics=list(metrics.values()), control="0", assignment="random")
    return {name: difference.value for name, difference in zip(metrics, result.differences, strict=True)}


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
    "A": Workload(
        "Ranking: 100,000 users x 100, twelve metrics", data.lists_and_test, ranking, "RecTools", "ranking", 15
    ),
    "A2": Workload("Ranking with text ids", with_text_ids, ranking, "RecTools", "ranking", 10),
    "A3": Workload("Ranking with shuffled rows and scores", shuffled_with_scores, ranking, "RecTools", "ranking", 10),
    "B": Workload(
        "Four metrics beyond accuracy", data.with_train_and_features, beyond_accuracy, "RecTools", "beyond_accuracy", 20
    ),
    # Two sets of 10,000 random swaps agree to within 0.007, one standard error.
    "C": Workload("Randomisation test", data.own_scores, randomisation, "ranx", "randomisation", 100, tolerance=0.02),
    "D": Workload("Leave-last-out, 10 million rows", data.shuffled_log, leave_last, "RePlay", "leave_last", 3),
    "E": Workload(
        "RMSE, MAE and AUC, 10 million rows", data.probabilities, predictions, "scikit-learn", "predictions", 4
    ),
    "G": Workload("A/B log of 5 million users", data.experiment_log, experiment, "tea-tasting", "experiment", 1),
    # implicit scores in single precision, so a few near ties fall the other way.
    "H": Workload(
        "Embeddings: 20,000 users x 50,000 items",
        data.vectors_and_log,
        from_vectors,
        "implicit and RecTools",
        "from_vectors",
        2,
        tolerance=1e-5,
    ),
    "I": Workload(
        "A million lists of 10, from 100,000 users",
        data.requests_and_test,
        ranking_by_request,
        "RecTools",
        "ranking_by_request",
        10,
    ),
    "J": Workload(
        "2 million assignments and 20 million events",
        events.assignments_and_events,
        events.two_tables,
        "polars and tea-tasting",
        "two_tables",
        1,
        tolerance=1e-6,
    ),
    "K": Workload(
        "IPS, SNIPS and DR with intervals; a million rows, 80 actions",
        policies.log_and_policy,
        policies.off_policy,
        "Open Bandit Pipeline",
        "off_policy",
        15,
        venv="obp",
    ),
}
