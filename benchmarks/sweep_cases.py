"""The calls of the sweep: each RPC and design, with the tables that it takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import recgauge
from benchmarks import data, events, sweep_data
from recgauge import Client

WAYS = ("frame", "CSV", "location")
_SENT = ("frame", "CSV")
SPLIT_FOLDER = "split"
"""Where the split of a location is written, under the server's output root."""


@dataclass(frozen=True)
class Case:
    """One call. `run` takes the client and then the tables that `takes` names."""

    tables: Callable[[int], sweep_data.Frames]
    takes: Sequence[str]
    run: Callable[..., object]
    ways: Sequence[str] = WAYS


@dataclass(frozen=True)
class Simulated:
    """A call that takes no table. `run` takes the client and about how many rows to make."""

    run: Callable[[Client, int], object]


def _call(method: Callable[..., object], tables: Callable[[int], sweep_data.Frames], takes: dict, **options) -> Case:
    """A call of a client's method. `takes` gives the name of the table for each of its arguments that is one."""

    def run(gauge: Client, *given: Any) -> object:
        return method(gauge, **dict(zip(takes, given, strict=True)), **options)

    return Case(tables, list(takes.values()), run)


def _lists(*others: str, **options: Any) -> Case:
    takes = {"test": "test", "recommendations": "new", **{name: name for name in others}}
    return _call(Client.evaluate, sweep_data.lists, takes, **{"metrics": _RANKING, **options})


def _predictions(**options: Any) -> Case:
    return _call(Client.evaluate, sweep_data.predictions, {"predictions": "scored"}, metrics=_ERRORS, **options)


def _experiment(table: str, **options: Any) -> Case:
    return _call(Client.compare_experiment, sweep_data.experiment, {"log": table}, assignment="random", **options)


def _events(method: Callable[..., object], **options: Any) -> Case:
    takes = {"assignments": "assignments", "events": "events"}
    return _call(method, sweep_data.assignments_and_events, takes, window="7d", **options)


def _policies(policy: str, **options: Any) -> Case:
    def run(gauge: Client, log: Any, table: Any) -> object:
        return gauge.compare_policies(log, policies={"new": table}, metrics="click", **options)

    return Case(sweep_data.logged, ["log", policy], run)


def _split(strategy: str, **options: Any) -> Case:
    def run(gauge: Client, log: Any) -> object:
        where = {"out": SPLIT_FOLDER} if isinstance(log, recgauge.Location) else {}
        return gauge.split(log, strategy, **where, **options)

    return Case(sweep_data.lists, ["train"], run)


def _perturb(kind: str, **options: Any) -> Case:
    return Case(sweep_data.lists, ["train"], lambda gauge, train: gauge.perturb(train, kind, **options), _SENT)


def _compare_lists(gauge: Client, test: Any, old: Any, new: Any) -> object:
    return gauge.compare(test=test, recommendations={"old": old, "new": new}, metrics=_RANKING)


def _compare_predictions(gauge: Client, test: Any, old: Any, new: Any) -> object:
    return gauge.compare(test=test, predictions={"old": old, "new": new}, metrics=_ERRORS)


def _compare_scores(gauge: Client, old: Any, new: Any) -> object:
    return gauge.compare(scores={"old": old, "new": new}, metrics="ndcg")


def _upload_and_download(gauge: Client, table: Any) -> object:
    return gauge.download(gauge.upload(table))


_RANKING = ["ndcg@10", "recall@20", "mrr@10"]
_ERRORS = ["rmse", "log_loss", "auc"]
_BEYOND_ACCURACY = ["novelty@10", "diversity@10", "serendipity@10", "catalog_coverage@10", "gini@10"]
_OUTCOMES = ["revenue", "ratio(orders, sessions)", "mean(revenue, cuped=revenue_before)"]
_TARGET_ITEMS = data.item_ids(np.array([500])).tolist()

CASES: dict[str, Case | Simulated] = {
    "lists": _lists(),
    "lists-audited": _lists("train"),
    "lists-segments": _lists("train", "users", segment_by=["country", "test.device", "item_popularity"]),
    "lists-beyond-accuracy": _lists("train", "items", metrics=_BEYOND_ACCURACY),
    "lists-weights": _lists(metrics="dcg@20", propensity_by="propensity"),
    "lists-baselines": _lists("train", baselines=True),
    "lists-by-request": _call(
        Client.evaluate,
        sweep_data.impressions,
        {"test": "clicked", "recommendations": "shown"},
        metrics="ndcg@10",
        list_by="request_id",
    ),
    "predictions": _predictions(),
    "predictions-weights": _predictions(weight_by="weight"),
    "compare-lists": Case(sweep_data.lists, ["test", "old", "new"], _compare_lists),
    "compare-predictions": Case(sweep_data.predictions, ["outcomes", "old", "new"], _compare_predictions),
    "compare-scores": Case(sweep_data.scores, ["old", "new"], _compare_scores),
    "experiment-log": _experiment("log", metrics=_OUTCOMES),
    "experiment-segments": _experiment("log", metrics=["revenue", "median(revenue)"], segment_by="device"),
    "experiment-clusters": _experiment("visits", metrics="revenue", cluster_by="store"),
    "experiment-events": _events(Client.compare_experiment, metrics=list(events.METRICS.values()), assignment="random"),
    "interleaving": _call(Client.compare_interleaved, sweep_data.impressions, {"log": "served"}, metrics="click"),
    "plan-history": _call(
        Client.plan_experiment, sweep_data.experiment, {"history": "log"}, metrics=_OUTCOMES, relative_difference=0.01
    ),
    "plan-events": _events(Client.plan_experiment, metrics="revenue", relative_difference=0.01),
    "policies": _policies("policy"),
    "policies-personal": _policies("personal", segment_by="device"),
    "split-random": _split("random"),
    "split-user-stratified": _split("user_stratified"),
    "split-k-fold": _split("k_fold", folds=2),
    "split-leave-last": _split("leave_last"),
    "split-temporal": _split("temporal"),
    "split-rolling": _split("rolling", folds=2),
    "split-new-users": _split("new_users"),
    "split-prequential": _split("prequential", n=3),
    "perturb-profiles": _perturb("average", target_items=_TARGET_ITEMS),
    "perturb-noise": _perturb("noise", noise=0.5),
    "perturb-drop": _perturb("drop", fraction=0.1),
    "upload": Case(sweep_data.lists, ["train"], Client.upload, _SENT),
    "upload-and-download": Case(sweep_data.lists, ["train"], _upload_and_download, _SENT),
    "simulate": Simulated(lambda gauge, rows: gauge.simulate(users=rows // 50, items=200, rows_per_user=50)),
    "simulate-experiment": Simulated(lambda gauge, rows: gauge.simulate_experiment(users=rows // 40)),
    "simulate-feedback": Simulated(lambda gauge, rows: gauge.simulate_feedback(users=rows // 250)),
}
