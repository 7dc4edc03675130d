"""A comparison's memory follows its tables, and not the product of users, systems, runs and metrics."""

import numpy as np
import pytest

import recgauge
from tests.servers import running_server

pytestmark = pytest.mark.slow

USERS = 60_000
IDS = np.arange(USERS) * 7 + 1000
TEST = {"user": IDS, "item": IDS % 100, "rating": np.full(USERS, 4.0)}


@pytest.fixture(scope="module")
def capped():
    with running_server("--max-call-memory=150000000") as server, recgauge.Client(server.address) as client:
        yield client


def with_hits(hits):
    """A list of one item for each of 60 users, of which so many are hits."""
    return {"user": IDS[:60], "item": np.where(np.arange(60) < hits, IDS[:60] % 100, 100)}


def values(comparison, metric):
    return [results[metric].value for results in comparison.systems.values()]


def test_many_small_systems_on_several_metrics(capped):
    lists = {f"s{hits:02}": with_hits(hits) for hits in range(1, 51)}
    comparison = capped.compare(test=TEST, recommendations=lists, metrics=["ndcg@1", "recall@5"], worst=1)
    assert values(comparison, "recall@5") == pytest.approx(np.arange(1, 51) / USERS)


def test_many_metrics(capped):
    lists = {"a": with_hits(10), "b": with_hits(20)}
    comparison = capped.compare(test=TEST, recommendations=lists, metrics=[f"precision@{k}" for k in range(1, 61)])
    assert values(comparison, "precision@60") == pytest.approx(np.array([10, 20]) / 60 / USERS)


def test_many_small_predictors(capped):
    predictions = {f"s{at:02}": {**with_hits(60), "prediction": np.full(60, 4 - at / 100)} for at in range(50)}
    users = np.arange(2 * USERS) * 7 + 1000
    test = {"user": users, "item": users % 100, "rating": np.full(len(users), 4.0)}
    comparison = capped.compare(test=test, predictions=predictions, metrics="mae")
    assert values(comparison, "mae") == pytest.approx(np.arange(50) / 100)


def test_lists_runs_and_segments(capped):
    def runs(hits):
        both = [with_hits(hits), with_hits(hits + 2)]
        columns = {name: np.concatenate([run[name] for run in both]) for name in ("user", "item")}
        return {**columns, "visit": columns["user"], "seed": np.repeat([1, 2], 60)}

    comparison = capped.compare(
        test={**TEST, "visit": IDS},
        recommendations={f"s{hits:02}": runs(hits) for hits in range(20)},
        users={"user": IDS, "plan": IDS % 3},
        metrics="recall@1",
        list_by="visit",
        replicate_by="seed",
        segment_by="plan",
    )
    assert values(comparison, "recall@1") == pytest.approx((np.arange(20) + 1) / USERS)


def test_packed_evidence_gives_what_each_metric_gives_alone(capped):
    """Together the metrics pass the size at which evidence is packed, and alone none does."""
    random = np.random.default_rng(0)
    users = IDS[:4000]
    test = {"user": users, "item": random.integers(8, size=4000), "fold": random.integers(2, size=4000)}
    lists = {}
    for name in "abcde":
        served = random.choice(users, 3000, replace=False)
        lists[name] = {"user": served.repeat(2), "item": random.integers(8, size=6000)}
    request = {"test": test, "recommendations": lists, "items": {"item": np.arange(9)}}
    request |= {"users": {"user": users, "plan": users % 3}, "segment_by": "plan"}
    checked = ["ndcg@2", "recall(no_list=skip)@1", "gini@2"]
    together = capped.compare(**request, metrics=[*checked, *(f"precision@{k}" for k in range(1, 12))])
    for metric in checked:
        alone = capped.compare(**request, metrics=metric)
        assert values(together, metric) == values(alone, metric)
        found = [
            [(each.value, each.p_value) for each in one.differences if each.metric == metric]
            for one in (together, alone)
        ]
        assert found[0] == found[1] and len(found[0]) == 4
