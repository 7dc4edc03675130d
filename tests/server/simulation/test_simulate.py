"""What the simulator says of its data."""

import grpc
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from recgauge.v1.simulate_pb2 import SimulateRequest

QUALITIES = {"noise": 0, "weak": 0.5, "strong": 0.9, "truth": 1}


@pytest.fixture(scope="module")
def made(gauge):
    return gauge.simulate(models=QUALITIES)


def pairs(table):
    return set(zip(table["user"].tolist(), table["item"].tolist(), strict=True))


def test_the_seed_decides_the_data_and_a_further_model_changes_nothing(gauge, made):
    again = gauge.simulate(models={"weak": 0.5})
    np.testing.assert_equal(again.interactions, made.interactions)
    np.testing.assert_equal(again.recommendations["weak"], made.recommendations["weak"])
    np.testing.assert_equal(again.predictions["weak"], made.predictions["weak"])
    assert pairs(gauge.simulate(seed=1).interactions) != pairs(made.interactions)


def test_activity_is_uneven_and_popularity_has_a_long_tail(made):
    activity, popularity = (np.sort(np.bincount(made.interactions[role])) for role in ("user", "item"))
    assert (len(activity), activity.mean()) == (1000, approx(20, rel=0.02))
    assert activity[900] > 5 * activity[100] > 0
    assert popularity[-50:].sum() > 0.3 * popularity.sum()
    assert len(pairs(made.interactions)) == activity.sum()
    levels = pd.Series(np.bincount(made.interactions["user"])).groupby(made.users["activity"])
    assert levels.max()["light"] < levels.min()["medium"] <= levels.max()["medium"] < levels.min()["heavy"]


def test_users_take_up_and_like_what_suits_their_factors(made):
    users, items = (np.stack(table["factors"]) for table in (made.users, made.items))
    taste = (users @ items.T)[made.interactions["user"], made.interactions["item"]]
    assert taste.mean() > (users @ items.T).mean() + 0.5
    assert np.corrcoef(taste, made.interactions["preference"])[0, 1] > 0.5
    assert (made.items["value"] > 0).all()
    assert len({name for names in made.items["categories"] for name in names.split("|")}) == 8


def test_test_is_the_last_fifth(made):
    assert made.train["timestamp"].max() < made.test["timestamp"].min()
    assert pairs(made.train) | pairs(made.test) == pairs(made.interactions)
    assert len(made.test["user"]) == approx(len(made.interactions["user"]) / 5, abs=2)


@pytest.mark.parametrize(("outcome", "values"), [("rating", {1, 2, 3, 4, 5}), ("binary", {0, 1})])
def test_preference_is_the_expected_outcome(gauge, outcome, values):
    rows = pd.DataFrame(gauge.simulate(outcome=outcome).interactions)
    errors = (rows["rating"] - rows["preference"]).groupby(pd.qcut(rows["preference"], 5))
    assert set(rows["rating"]) == values
    assert (errors.mean().abs() < 4 * errors.sem()).all()


def test_a_better_model_scores_better(gauge, made):
    results = [
        gauge.evaluate(
            test=made.test,
            recommendations=made.recommendations[name],
            predictions=made.predictions[name],
            metrics=["ndcg@10", "rmse"],
        )
        for name in QUALITIES
    ]
    assert (np.diff([result["ndcg@10"].value for result in results]) > 0).all()
    assert (np.diff([result["rmse"].value for result in results]) < 0).all()
    assert made.predictions["truth"]["prediction"] == approx(made.test["preference"])


@pytest.mark.parametrize("name", ["weak", "strong"])
def test_quality_is_about_the_correlation_with_the_truth(made, name):
    correlation = np.corrcoef(made.predictions[name]["prediction"], made.test["preference"])[0, 1]
    assert correlation == approx(QUALITIES[name], abs=0.06)


def test_each_test_user_gets_k_distinct_unseen_items(made):
    lists = made.recommendations["strong"]
    assert set(lists["user"]) == set(made.test["user"])
    assert len(pairs(lists) - pairs(made.train)) == len(lists["user"]) == 10 * len(set(made.test["user"]))


def test_the_smallest_world_has_lists_no_longer_than_its_catalog(gauge):
    made = gauge.simulate(users=2, items=2, rows_per_user=1, k=10**9)
    assert (len(made.train["user"]), sorted(made.recommendations["weak"]["item"])) == (1, [0, 1])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"users": 2**31 - 1}, "--max-simulated-rows"),
        ({"users": 100_000, "items": 100_000}, "--max-simulated-scores"),
        ({"users": 0}, "users must be"),
        ({"items": 10}, "rows_per_user is 20"),
        ({"rows_per_user": float("nan")}, "rows_per_user is nan"),
        ({"k": 0}, "k must be"),
        ({"outcome": "stars"}, '"rating" or "binary"'),
        ({"models": {"a": 1.5}}, "from 0 to 1"),
    ],
)
def test_a_simulation_that_cannot_be_made_says_why(stub, fields, words):
    with pytest.raises(grpc.RpcError) as caught:
        stub.Simulate(SimulateRequest(**fields))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert words in caught.value.details()


def test_the_command_writes_the_same_data_and_never_over_a_file(gauge, cli, tmp_path):
    arguments = ("simulate", "--out", tmp_path, "--users=50", "--model=new=0.8", "--seed=3")
    assert "synthetic" in cli(*arguments).stdout
    made = gauge.simulate(users=50, models={"new": 0.8}, seed=3)
    for name, table in {"interactions": made.interactions, "recommendations_new": made.recommendations["new"]}.items():
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"{name}.csv"), pd.DataFrame(table))
    assert cli(*arguments).returncode == 2
