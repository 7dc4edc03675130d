"""The stories of docs/weights.md, against the truth that the simulation knows."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_self_selected_ratings_pick_the_wrong_predictor_and_propensities_the_right_one(gauge, seed):
    made = gauge.simulate_feedback(seed=seed)
    tables = {"test": made.ratings, "predictions": made.predictions, "metrics": "rmse", "control": "optimist"}
    truth = made.true_error("realist") - made.true_error("optimist")
    assert truth < 0

    plain = gauge.compare(**tables)
    assert plain.differences[0].verdict == "worse"
    assert "--propensity-by" in next(each.message for each in plain.findings if each.code == "unread_column")

    (weighted,) = gauge.compare(**tables, propensity_by="propensity").differences
    assert weighted.verdict == "better"
    assert weighted.low < truth < weighted.high

    (estimated,) = gauge.compare(**tables, random_sample=made.random_ratings).differences
    assert estimated.verdict == "better"
    assert estimated.low < truth < estimated.high


def test_propensities_recover_the_precision_on_all_ratings_though_many_users_rated_nothing(gauge):
    random, users = np.random.default_rng(4), 20_000
    everything = pd.DataFrame({"user": np.repeat(np.arange(users) * 13, 4), "item": np.tile([7, 3, 9, 5], users)})
    everything = everything.assign(rank=np.tile([1, 2, 3, 4], users), p=np.tile([0.3, 0.05, 0.2, 0.1], users))
    liked = everything[random.random(len(everything)) < 0.4]
    test = liked.loc[random.random(len(liked)) < liked["p"], ["user", "item", "p"]]
    lists = everything[["user", "item", "rank"]]
    result = gauge.evaluate(test=test, recommendations=lists, propensity_by="p", metrics="precision@2")["precision@2"]
    assert result.low < 0.4 < result.high < result.low + 0.06
