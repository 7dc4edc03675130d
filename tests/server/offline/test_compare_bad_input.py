"""Bad input is refused with its place and cure. Degenerate input gets a true answer, or an absent field and why."""

import sys

import grpc
import numpy as np
import pytest
from pytest import approx

import recgauge
from recgauge.v1 import compare_pb2
from tests.server.offline.systems import hits_at, noise, own_scores, rated, shifted

LISTS = {**hits_at(old=[1, 2], new=[2, 0]), "metrics": "mrr@3"}
TRAIN = {"user": [0, 1], "item": [7, 8], "rating": [1, 2]}
BOTH = {**LISTS, **rated([0, 1], [0, 0], [1, 2], old=[1, 1], new=[2, 2]), "metrics": ["mrr@3", "rmse"]}


def twice(kind, table, other=None, **options):
    return {kind: {"old": table, "new": other or table}, "metrics": "x" if kind == "scores" else "mae", **options}


FOLDS = twice("scores", {"fold": [1, 2], "x": [1, 2]})
REFUSALS = {
    "two systems or more": own_scores(alone=[1, 2]),
    'The control "odl" is not among "old", "new". Did you mean "old"': {**LISTS, "control": "odl"},
    'scores "new", column "score", row 1: "high" is not a number': own_scores(old=[1], new=["high"]),
    'scores "new", column "score", row 2: the value is missing or NaN': own_scores(old=[1, 2], new=[1, np.nan]),
    "row 2: inf is infinite": own_scores(old=[1, 2], new=[1, np.inf]),
    "row 2: .* has an earlier row": twice("scores", {"user": [1, 1], "x": [1, 2]}),
    "it is the user column": twice("scores", {"user": [1, 2], "x": [1, 2]}, metrics="user"),
    'column "value": there is no such': twice("scores", {"user": [1, 2], "price": [1, 2]}, metrics="value"),
    "share no user": twice("scores", {"user": ["01"], "x": [1]}, {"user": [1], "x": [1]}),
    'column "fold", row 2: the fold is missing': twice("scores", {"fold": ["a", None], "x": [1, 2]}),
    'scores "old", column "user": segments need': {**FOLDS, "users": {"user": [1], "a": [1]}, "segment_by": "a"},
    "have a method of their own": {**FOLDS, "method": "randomisation"},
    "only they take test_train_ratio": {**LISTS, "test_train_ratio": 0.25},
    "test_train_ratio must be above 0": {**FOLDS, "test_train_ratio": 0},
    "test: it has no use beside scores": {**FOLDS, "test": LISTS["test"]},
    "no convention": {**FOLDS, "convention": "ranx"},
    "another number of rows": twice(
        "predictions", {"rating": [1], "prediction": [1]}, {"rating": [1, 2], "prediction": [1, 1]}
    ),
    "other true ratings": twice(
        "predictions", {"rating": [1, 2], "prediction": [1, 1]}, {"rating": [2, 1], "prediction": [1, 1]}
    ),
    'predictions "old": "rmse" needs this table': {**LISTS, "metrics": "rmse"},
    "pass a table for each system": {**LISTS, "recommendations": [1, 2]},
    "a name of its own": own_scores(**{"": [1], "b": [2]}),
    "past the limit of 50 systems": own_scores(**{str(at): [1] for at in range(51)}),
    "A baseline is called": {
        **hits_at(**{"popular": [1], "popular (baseline)": [1]}),
        "metrics": "mrr@3",
        "train": TRAIN,
        "baselines": True,
    },
    'nothing to compare with "popular"': {**BOTH, "train": TRAIN, "baselines": True, "control": "popular"},
    "declares its own direction": {**LISTS, "lower_is_better": "mrr@3"},
    'thresholds names "mrr"': {**LISTS, "threshold": {"mrr": 0.1}},
    "so name the metric": {**LISTS, "metrics": None, "threshold": 0.1},
    "must be above 0": {**LISTS, "threshold": float("nan")},
    "adjustment is holm": {**LISTS, "adjustment": "sidak"},
    "method is one of": {**LISTS, "method": "wilcoxon"},
    "at least 100": {**LISTS, "method": "randomisation", "resamples": 0},
    "resamples in one test": {**LISTS, "method": "randomisation", "resamples": 10**9},
}


@pytest.mark.parametrize("words", REFUSALS)
def test_bad_input_is_refused(gauge, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.compare(**REFUSALS[words])


@pytest.mark.parametrize(
    "design", [None, {}, {"systems": [{"name": "a"}, {"name": "a"}]}, {"systems": [{"name": "a"}, {"name": "b"}]}]
)
def test_an_incomplete_message_is_an_invalid_argument(stub, design):
    with pytest.raises(grpc.RpcError) as refusal:
        stub.Compare(compare_pb2.CompareRequest(metrics=["rmse"], offline=design))
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("method", ["closed_form", "randomisation", "paired_t"])
@pytest.mark.parametrize("metric", ["mrr@2", "rmse"])
def test_identical_systems_differ_by_zero_with_a_p_value_of_one(gauge, metric, method):
    ratings = rated([0, 1, 2], [0, 0, 0], [1, 2, 4], old=[2, 2, 2], new=[2, 2, 2])
    systems = {**hits_at(old=[1, 2, 0], new=[1, 2, 0]), **ratings}
    (found,) = gauge.compare(**systems, metrics=metric, method=method).differences
    assert (found.value, found.p_value, found.verdict, found.ties) == (0, 1, "inconclusive", 3)


@pytest.mark.parametrize("old", [noise(40) + 5, 1000 * noise(40)], ids=["plain", "large with a mean of 0"])
def test_a_constant_difference_has_no_p_value_whatever_the_rounding(gauge, old):
    result = gauge.compare(**own_scores(old=old, new=old + 0.001, newer=old + 0.002))
    found = result.differences[0]
    assert (found.value, found.low, found.p_value, found.effect_size) == (approx(0.001), None, None, None)
    assert (found.verdict, found.wins) == ("inconclusive", 40)
    assert found.sentence.startswith("There is no verdict") and "the same amount" in found.sentence
    assert (result.omnibus["score"].p_value, "the same amount" in result.omnibus["score"].reason) == (None, True)


def test_randomisation_can_test_a_constant_difference(gauge):
    (found,) = gauge.compare(**own_scores(old=[1] * 8, new=[3] * 8), method="randomisation", threshold=1).differences
    assert (found.p_value, found.verdict) == (2 / 2**8, "better")
    assert "less than" not in found.sentence


@pytest.mark.parametrize("unit", ["user", "fold"])
def test_one_user_or_fold_gives_a_difference_and_no_p_value(gauge, unit):
    (found,) = gauge.compare(**twice("scores", {unit: [1], "x": [3]}, {unit: [1], "x": [7]})).differences
    assert (found.value, found.p_value, found.reason) == (4, None, f"fewer than two {unit}s")


def test_a_control_of_zero_has_no_relative_change(gauge):
    (found,) = gauge.compare(**hits_at(old=[0, 3] * 20, new=[1, 0] * 20), metrics="mrr@2").differences
    assert (found.verdict, found.relative.value, found.relative.reason) == (
        "better",
        None,
        "the control's value is not above 0",
    )


def test_a_p_value_that_underflows_is_an_upper_bound(gauge):
    (found,) = gauge.compare(**shifted(1000, 2000)).differences
    assert (found.p_value, found.verdict) == (sys.float_info.min, "better")


def test_systems_with_no_row_in_common_have_no_difference(gauge):
    result = gauge.compare(**rated([1, 2], [1, 1], [1, 2], old=[1, np.nan], new=[np.nan, 1]), metrics="rmse")
    (found,) = result.differences
    assert (found.value, found.p_value, found.wins, found.reason) == (None, None, None, "nobody could be scored")


def test_control_characters_in_names_reach_no_sentence(gauge):
    scores = {name: {"user": [1, 2], "x\x1b[2J": [1, at]} for at, name in enumerate(["a\x1b[2J", "b\n"])}
    assert gauge.compare(scores=scores, metrics="x\x1b[2J").differences[0].sentence.isprintable()


@pytest.mark.parametrize(("users", "method"), [(2, "closed_form"), (3, "randomisation"), (6, "paired_t")])
def test_tiny_test_sets_give_no_nan_and_a_reason_for_what_is_absent(gauge, users, method):
    world = gauge.simulate(users=users, items=12, rows_per_user=6, outcome="binary", seed=users)
    on_rows = ["binary_f1", "spearman", "kendall", "rmse", "log_loss", "auc", "calibration_error"]
    metrics = [f"{name}(average={average})" for name in on_rows for average in ("global", "user", "item")]
    result = gauge.compare(
        test=world.test,
        train=world.train,
        recommendations=world.recommendations,
        predictions=world.predictions,
        metrics=[*metrics, "ndcg@3", "dcg@3", "half_life_utility@3"],
        baselines=True,
        method=method,
        threshold=0.1,
    )
    assert '"NaN"' not in result.to_json() and "Infinity" not in result.to_json()
    assert all(each.reason for each in result.differences if each.low is None or each.p_value is None)
