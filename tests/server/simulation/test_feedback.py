"""Simulated feedback has the biases and the truth that it says it has."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import recgauge
from recgauge_server.context import CallContext
from recgauge_server.simulation import drawing, ratings
from recgauge_server.simulation.world import World

KEY = ["user", "item", "position"]


@pytest.fixture(scope="module", params=[0, 1, 2])
def made(gauge, request):
    return gauge.simulate_feedback(seed=request.param)


def weighted(made, policy):
    """The log, with each row's weight under a policy."""
    log = pd.DataFrame(made.log).merge(pd.DataFrame(made.policies[policy]), on=KEY, how="left")
    return log.assign(weight=log["probability"].fillna(0) / log["propensity"])


def errors(made, table, predictor):
    rows = pd.DataFrame(table).merge(pd.DataFrame(made.predictions[predictor]), how="left", validate="1:1")
    return (rows["prediction"] - rows["rating"]).to_numpy()


def test_true_values_are_the_sum_over_every_request_item_and_position(gauge):
    made = gauge.simulate_feedback(users=9, items=5, k=2, requests_per_user=4, exploration=0.4, seed=3)
    world = World.draw(np.random.default_rng(3), 9, 5, is_binary=True)
    requests = pd.DataFrame(made.log).groupby("user")["request"].nunique()
    for name, policy in {"logged": made.logging_policy, **made.policies}.items():
        clicks = 0
        for user, item, position, probability in pd.DataFrame(policy).itertuples(index=False):
            taste = world.user_factors[user] @ world.item_factors[item]
            affinity = 0.8 * taste + 0.48 * world.merit[item] + 0.36 * world.leniency[user]
            clicks += requests[user] * probability / position / (1 + math.exp(1.5 - affinity))
        assert made.true_value(name, per_request=True) == approx(clicks / requests.sum(), rel=1e-12)
        assert made.true_value(name) == approx(clicks / len(made.log["click"]), rel=1e-12)


def test_items_are_shown_as_often_as_the_logging_policy_says(gauge):
    made = gauge.simulate_feedback(users=2, items=4, k=2, requests_per_user=20_000, exploration=0.6)
    log, policy = pd.DataFrame(made.log), pd.DataFrame(made.logging_policy).set_index(KEY)["probability"]
    shares = log.groupby(["user", "position"])["item"].value_counts(normalize=True).reorder_levels(KEY)
    assert shares[policy.index].to_numpy() == approx(policy.to_numpy(), abs=0.02)
    assert log.join(policy, on=KEY).eval("propensity == probability").all()
    assert not log.duplicated(["request", "item"]).any()


def test_positions_are_seen_as_often_as_stated(gauge):
    made = gauge.simulate_feedback(exploration=1)
    rates = pd.DataFrame(made.log).groupby("position")["click"].mean()
    assert list(rates / rates[1]) == approx(list(made.positions["seen"]), abs=0.03)


def test_without_exploration_the_logging_policy_is_one_list_for_each_user(gauge):
    made = gauge.simulate_feedback(users=10, exploration=0)
    assert list(made.logging_policy["probability"]) == [1] * 30
    assert set(made.log["propensity"]) == {1}


def test_lists_and_tables_are_the_same_policies(made):
    for name, lists in made.recommendations.items():
        as_table = pd.DataFrame(lists).rename(columns={"rank": "position"}).assign(probability=1.0)
        pd.testing.assert_frame_equal(as_table, pd.DataFrame(made.policies[name]))


def test_plain_metrics_prefer_the_copy_of_the_old_system(gauge, made):
    clicked = pd.DataFrame(made.log).query("click == 1")[["user", "item"]].drop_duplicates()
    compared = gauge.compare(test=clicked, recommendations=made.recommendations, metrics="ndcg@3", control="copy")
    assert compared.differences[0].verdict == "worse"


def test_weighting_by_propensities_finds_the_truly_better_policy(made):
    assert made.true_value("logged") == approx(made.log["click"].mean(), abs=0.005)
    assert made.true_value("better") > made.true_value("copy") + 0.07
    for name in ("copy", "better"):
        log = weighted(made, name)
        assert np.average(log["click"], weights=log["weight"]) == approx(made.true_value(name), abs=0.03)
        assert log["weight"].sum() ** 2 / (log["weight"] ** 2).sum() > 1500


def test_true_errors_are_those_of_every_rating(monkeypatch):
    monkeypatch.setattr(drawing, "_SCORES_AT_ONCE", 100)  # Several blocks of users.
    world = World.draw(np.random.default_rng(0), 40, 12, is_binary=False)
    some = ratings.draw_ratings(world, ratings.propensities(12), 0, CallContext())
    every = ratings.draw_ratings(world, np.ones(5), 0, CallContext())
    all_ratings = every.chosen.to_pandas().drop(columns="propensity")
    assert len(all_ratings) == 40 * 12
    assert len(some.chosen.to_pandas().merge(all_ratings)) == len(some.chosen) < 200
    for truth in some.true_errors.to_pylist():
        error = all_ratings.merge(every.predictions[truth["predictor"]].to_pandas()).eval("prediction - rating")
        assert (truth["rmse"], truth["mae"]) == approx((math.sqrt((error**2).mean()), error.abs().mean()))


def test_chosen_ratings_pick_the_wrong_predictor_and_propensities_the_right_one(made):
    plain = {name: np.sqrt(np.mean(errors(made, made.ratings, name) ** 2)) for name in made.predictions}
    assert plain["optimist"] < plain["realist"] - 0.07
    assert made.true_error("realist") < made.true_error("optimist") - 0.07
    weights = 1 / made.ratings["propensity"]
    assert weights.sum() == approx(2000 * 20, rel=0.04)
    for name in made.predictions:
        truth = made.true_error(name, "mae")
        assert np.average(abs(errors(made, made.ratings, name)), weights=weights) == approx(truth, abs=0.035)
        assert abs(errors(made, made.random_ratings, name)).mean() == approx(truth, abs=0.06)


def test_the_command_writes_the_tables_of_the_same_seed(gauge, cli, tmp_path):
    flags = "--feedback --users 30 --items 70 -k 2 --requests-per-user 3 --exploration 0.5 --seed 4"
    cli("simulate", "--out", tmp_path, *flags.split(), check=True)
    made = gauge.simulate_feedback(users=30, items=70, k=2, requests_per_user=3, exploration=0.5, seed=4)
    tables = {"log": made.log, "policies_copy": made.policies["copy"], "true_errors": made.true_errors}
    for name, table in tables.items():
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"{name}.csv"), pd.DataFrame(table))
    assert "Add --feedback" in cli("simulate", "--out", tmp_path, "--exploration", 0.5).stderr
    assert "takes only" in cli("simulate", "--out", tmp_path, "--feedback", "--experiment").stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"users": 1}, "at least 2"),
        ({"items": 1}, "at least 2"),
        ({"k": 21}, "from 1 to the 20 items"),
        ({"requests_per_user": math.inf}, "requests_per_user is inf"),
        ({"exploration": math.nan}, "from 0 to 1"),
        ({"items": 10**6}, "max-simulated-rows"),
        ({"users": 2, "items": 10**6, "requests_per_user": 10**6}, "max-simulated-scores"),
    ],
)
def test_options_out_of_range_are_refused(gauge, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.simulate_feedback(**options)


def test_the_off_policy_estimate_prefers_the_truly_better_policy(gauge, made):
    compared = gauge.compare_policies(
        made.log, policies=made.policies, logger=made.logging_policy, metrics="click", control="copy"
    )
    assert {each.system: each.verdict for each in compared.differences}["better"] == "better"
    for name in made.policies:
        assert compared.systems[name]["click"].value == approx(made.true_value(name), abs=0.03)
    assert [finding.code for finding in compared.findings if finding.severity != "note"] == []
