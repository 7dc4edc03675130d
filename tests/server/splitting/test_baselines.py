"""The baselines, against slow references."""

from collections import Counter
from statistics import mean

import numpy as np
import pytest
from pytest import approx

import recgauge
from tests.server.splitting.samples import awkward, records, table, take


def reference_errors(train, test):
    """Each baseline's absolute error on each test row."""
    rows = [record[:3] for record in records(train)]
    ratings = [rating for *_, rating in rows]
    overall = mean(ratings)

    def damped(residuals):
        return sum(residuals) / (len(residuals) + 5)

    item_bias = {item: damped([r - overall for _, i, r in rows if i == item]) for _, item, _ in rows}
    errors = {"global_mean": [], "item_mean": [], "bias": []}
    for user, item, rating, _ in records(test):
        biased = (
            overall + item_bias.get(item, 0) + damped([r - overall - item_bias[i] for u, i, r in rows if u == user])
        )
        errors["global_mean"].append(abs(rating - overall))
        errors["item_mean"].append(abs(rating - mean([r for _, i, r in rows if i == item] or [overall])))
        errors["bias"].append(abs(rating - min(max(biased, min(ratings)), max(ratings))))
    return errors


def values(result, metric):
    return {name: results[metric].value for name, results in result.baselines.items()}


@pytest.mark.parametrize("seed", range(3))
def test_baselines_of_ratings_follow_their_formulas(gauge, seed):
    train, test = awkward(seed, 120), awkward(seed + 10, 80)
    result = gauge.evaluate(train=train, test=test, metrics="mae", baselines=True)
    assert values(result, "mae") == approx({name: mean(each) for name, each in reference_errors(train, test).items()})


def test_the_bias_model_stays_within_the_ratings_of_train(gauge):
    train = table([0] * 40 + [*range(1, 81)], [*range(1, 41)] + [0] * 40 + [99] * 40, rating=[5] * 80 + [1] * 40)
    result = gauge.evaluate(train=train, test=table([0], [0], rating=[5]), metrics="mae", baselines=True)
    assert values(result, "mae")["bias"] == 0


def test_baselines_predict_only_the_rows_that_the_model_did(gauge):
    train, test = awkward(0), {**awkward(1, 50), "item": np.arange(50)}
    served = take(test, test["user"] % 2 == 0)
    predictions = table(served["user"], served["item"], prediction=served["rating"] + 0.5)
    result = gauge.evaluate(train=train, test=test, predictions=predictions, metrics="mae", baselines=True)
    assert values(result, "mae") == approx({name: mean(each) for name, each in reference_errors(train, served).items()})
    assert {each["mae"].users for each in result.baselines.values()} == {result["mae"].users}


@pytest.mark.parametrize("repeats_normal", [False, True])
def test_popular_lists_rank_unseen_items_by_their_distinct_users(gauge, repeats_normal):
    random = np.random.default_rng(0)
    pairs = [(user, item) for item in range(12) for user in random.permutation(30)[: item + 1].tolist()]
    train, test = table(*zip(*pairs, *[pairs[0]] * 50, strict=True)), awkward(1)
    ranking, precisions = [item for item, _ in Counter(item for _, item in pairs).most_common()], []
    for user in set(test["user"]):
        served = [item for item in ranking if repeats_normal or (user, item) not in pairs][:3]
        precisions.append(len(set(served) & set(test["item"][test["user"] == user])) / 3)
    result = gauge.evaluate(
        train=train, test=test, metrics="precision@3", baselines=True, repeats_normal=repeats_normal
    )
    assert values(result, "precision@3")["popular"] == approx(mean(precisions))


@pytest.mark.parametrize("wanted", [1, 5, 10])
def test_random_lists_draw_evenly_from_the_unseen_items(gauge, wanted):
    users = range(3000)
    train = table([*users] + [-1] * 10, [0] * 3000 + [*range(1, 11)])
    result = gauge.evaluate(
        train=train, test=table(users, [wanted] * 3000), metrics=["recall@3", "recall@10"], baselines=True
    )
    assert values(result, "recall@3")["random"] == approx(0.3, abs=4 * np.sqrt(0.3 * 0.7 / 3000))
    assert values(result, "recall@10")["random"] == 1


@pytest.mark.parametrize(("metric", "users"), [("recall@1", 2), ("recall(no_list=skip)@1", 1)])
def test_baselines_of_lists_are_scored_on_the_users_that_the_model_is(gauge, metric, users):
    tables = {"train": table("xxy", "aba"), "test": table("uv", "ab"), "recommendations": table("u", "b")}
    result = gauge.evaluate(**tables, metrics=metric, baselines=True)
    assert {each[metric].users for each in (result, *result.baselines.values())} == {users}
    assert values(result, metric)["popular"] == 1 / users


def test_the_order_of_rows_does_not_move_a_baseline(gauge):
    train, test, metrics = awkward(0), awkward(1), ["ndcg@20", "rmse"]
    one, other = (
        gauge.evaluate(train=take(train, rows), test=take(test, rows), metrics=metrics, baselines=True).to_frame()
        for rows in (slice(None), slice(None, None, -1))
    )
    assert one["value"].tolist() == approx(other["value"].tolist())


def test_baselines_need_train(gauge):
    with pytest.raises(recgauge.InvalidInput, match="baselines needs this table"):
        gauge.evaluate(test=awkward(0), metrics="rmse", baselines=True)
