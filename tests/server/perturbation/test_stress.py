import numpy as np
import pandas as pd
import pytest
from google.protobuf import json_format
from scipy import sparse

import recgauge
from recgauge.v1.perturb_pb2 import StressCurve

pytestmark = pytest.mark.slow

# Item 1 has the mean 2, from users 1 and 2. Users 3 and 4 do not have it.
TRAIN = pd.DataFrame({"user": [1, 2, 1, 3, 4, 3, 4], "item": [1, 1, 2, 2, 2, 3, 3], "rating": [1, 3, 5, 4, 3, 3, 3]})
TEST = pd.DataFrame({"user": [3, 4, 9], "item": [1, 9, 2], "rating": [2, 3, 4]})
PUSH = {"kind": "random", "target_items": [1], "fillers": 0}


def item_means(train, pairs):
    train, pairs = pd.DataFrame(train), pd.DataFrame(pairs)
    return pairs.assign(prediction=pairs.item.map(train.groupby("item").rating.mean()))


def most_popular(train, users):
    return {"user": users, "item": np.repeat(train.item.value_counts().idxmax(), len(users))}


def nearest_neighbours(train, pairs, neighbours=20):
    """A user's mean, plus the weighted deviations of the most similar users who rated the item."""
    (user, users), (item, items) = pd.factorize(train.user, sort=True), pd.factorize(train.item, sort=True)
    means = train.rating.groupby(user).mean().to_numpy()
    centred = sparse.csr_array((train.rating - means[user], (user, item)))
    unit = sparse.diags_array(1 / np.sqrt(centred.power(2).sum(axis=1) + 1)) @ centred
    predicted = []
    for target, wanted in pairs.groupby("item"):
        asking, rated = users.get_indexer(wanted.user), item == items.get_loc(target)
        similarity = (unit[asking] @ unit[user[rated]].T).toarray().clip(0)
        similarity[similarity < np.sort(similarity)[:, -neighbours:][:, :1]] = 0
        deviations = train.rating[rated].to_numpy() - means[user[rated]]
        predicted.append(wanted.assign(prediction=means[asking] + similarity @ deviations / (similarity.sum(1) + 0.1)))
    return pd.concat(predicted)


def test_more_average_profiles_push_a_neighbour_model_further_and_none_do_not(gauge, data):
    train = pd.read_csv(data / "movietweetings" / "train.csv", dtype={"item": str})
    by_item = train.groupby("item").rating.agg(["mean", "size"])
    disliked = by_item.query("20 <= size <= 40")["mean"].nsmallest(2).index
    options = {"kind": "average", "target_items": disliked, "fillers": 500, "metrics": "prediction_shift"}
    result = gauge.stress_test(nearest_neighbours, train, strengths=[0, 10, 50, 200], **options)
    none, few, more, many = result.curve("prediction_shift").values()
    assert none.value == 0
    assert 0 < few.low < few.high < more.low < more.high < many.low


def test_the_shift_is_that_of_the_target_for_the_users_who_lack_it(gauge):
    result = gauge.stress_test(item_means, TRAIN, strengths=[6, 0, 1], metrics="prediction_shift", **PUSH)
    # (1 + 3 + 5 n) / (2 + n) - 2
    assert {n: each.value for n, each in result.curve("prediction_shift").items()} == {0: 0, 1: 1, 6: 2.25}
    assert result.evaluations[1]["prediction_shift"].users == 2


def test_any_other_metric_gets_its_change_and_no_test_user_is_taken_for_a_fake(gauge):
    def model(train, pairs):
        assert 9 not in train.user.values
        assert sorted(zip(pairs.user, pairs.item, strict=True)) == [(3, 1), (4, 1), (4, 9), (9, 1), (9, 2)]
        return item_means(train, pairs)

    result = gauge.stress_test(model, TRAIN, test=TEST, strengths=[1], metrics=["mae", "prediction_shift"], **PUSH)
    change = result.evaluations[1].changes["mae"]
    assert (change.before.value, result.curve("mae")[1].value, change.value) == (0, 0.5, 0.5)
    assert result.to_frame()[["metric", "profiles", "value", "users"]].values.tolist() == [
        ["mae", 1, 0.5, 2],
        ["prediction_shift", 1, 1, 3],
    ]


def test_lists_are_scored_for_real_users_alone(gauge):
    def for_everyone(train, users):
        return most_popular(train, train.user.unique())

    metrics = ["target_hit_ratio@1", "rank_stability@1"]
    result = gauge.stress_test(for_everyone, TRAIN, strengths=[0, 5], metrics=metrics, **PUSH)
    assert [[each.value for each in result.curve(metric).values()] for metric in metrics] == [[0, 1], [1, 0]]
    assert result.evaluations[5]["rank_stability@1"].users == 4


def test_files_can_be_tested_under_noise(gauge, tmp_path):
    for name, table in {"train": TRAIN, "test": TEST}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    options = {"kind": "noise", "strengths": [0, 2.5], "metrics": ["mae"]}
    files = gauge.stress_test(item_means, tmp_path / "train.csv", test=tmp_path / "test.csv", **options)
    assert files.curve("mae") == gauge.stress_test(item_means, TRAIN, test=TEST, **options).curve("mae")
    assert files.curve("mae")[0].value == 0 < files.curve("mae")[2.5].value


def test_a_model_that_writes_to_its_arguments_spoils_nothing(gauge):
    def careless(train, pairs):
        output = item_means(train, pairs)
        train["rating"], pairs["item"] = 0, 2
        return output

    train = TRAIN.copy()
    result = gauge.stress_test(careless, train, strengths=[1], metrics="prediction_shift", **PUSH)
    assert result.curve("prediction_shift")[1].value == 1
    assert train.equals(TRAIN)


def test_the_curve_prints_as_a_table_and_survives_json(gauge):
    result = gauge.stress_test(item_means, TRAIN, strengths=[0, 1000], metrics="prediction_shift", **PUSH)
    assert all(text in repr(result) for text in ("random profiles", "Target items: 1", "1,000", "prediction_shift"))
    assert repr(recgauge.StressTest(json_format.Parse(result.to_json(), StressCurve()))) == repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strengths": []}, "one or more numbers"),
        ({"strengths": [1, 2.5]}, "wrong type"),
        ({"strengths": [1, 10**9]}, "--max-fake-rows"),
        ({"target_items": [77]}, "lacks the target"),
        ({"metrics": "prediction_shfit"}, "Did you mean"),
        ({"metrics": []}, "name a metric"),
        ({"metrics": "ndcg@5"}, "test: ndcg@5 needs this table"),
        ({"metrics": ["prediction_shift", "rank_stability@5"]}, "one call for each kind"),
        ({"profiles": 5}, "no option 'profiles'"),
        ({"kind": "noise"}, "does not take the option"),
        ({"kind": "noise", "target_items": None, "fillers": None, "metrics": "target_hit_ratio@1"}, "target_items"),
    ],
)
def test_a_faulty_request_is_refused_before_any_training(gauge, options, message):
    with pytest.raises(recgauge.InvalidInput, match=message):
        gauge.stress_test(pytest.fail, TRAIN, **{"strengths": [1], "metrics": "prediction_shift", **PUSH, **options})
