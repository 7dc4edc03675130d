"""Asks for the metrics of the released example plugin and of released_plugin.py, with values worked by hand."""

from math import sqrt

import pytest
from pytest import approx
from tables import ITEMS, LISTS, OTHER_LISTS, PREDICTIONS, SHIFTED_PREDICTIONS, TEST, TRAIN

import recgauge

# Metrics of ranked lists average over the four test users, and metrics of lists alone over the three with a list.
EXPECTED = {
    "double_hit_rate@3": 1 / 4,
    "watch_time(cap=100)@3": (50 + 100 + 40) / 4,
    "my_recall@3": 3 / 6,
    # A metric with no better direction skips a user who has no list.
    "my_gain(scale=2)@3": 2 * (5 + 3 + 4) / 3,
    "my_gain(of=ideal, no_list=skip)@1": (5 + 4 + 2) / 3,
    "my_top_pick@3": 1 / 4,
    "my_cost@2": (1.5 + 4.5 + 7.5) / 3,
    "my_served": 3 / 4,
    "my_predicted": 5 / 6,
    "my_coverage@3": 5 / 6,
    # The six items are shown 0, 1, 1, 2, 2 and 3 times. The sum of (2i - 7) times the ith count is 19.
    "my_gini@3": 19 / (6 * 9),
    "my_popularity@3": (1 + 1 + 4) / 4 / 3,
    "my_history": (2 + 2 + 1) / 3,
    "my_description(part=categories)@3": (4 + 3 + 4) / 3,
    "my_description(part=vectors)@3": (6 + 8 + 10) / 3,
    "my_description(part=audiences)@3": (1 + 1 + 4) / 3,
    "my_description(part=length)@1": (1 + 1 + 2) / 3,
    "my_expected@3": (3 + 3 + 0) / 3,
    "my_unmoved@3": (1 + 3 + 0) / 3,
    "my_targets@3": (1 + 1 + 0) / 3,
    "my_rmse": sqrt(6 / 5) / 4,
    "my_user_mae": (0.5 + 1 + 1) / 3,
    "my_binned_bias": (3 + 1) / 5,
    "my_auc": 5.5 / 6,
    "my_correlation": 5 / sqrt(10 * 5.2),
    "my_correlation(ranked=true)": 7 / sqrt(10 * 9.5),
    "my_concordance": 7 / 10,
    # From the most confident row to the least, the losses are 0, 0, 1, 1 and 2.
    "my_risk": (0 + 0 + 1 / 3 + 2 / 4 + 4 / 5) / 5,
    "my_shift": 0.5,
}


@pytest.fixture(scope="module", params=["in memory", "in partitions"])
def result(request, gauge, root):
    return gauge.evaluate(
        metrics=list(EXPECTED),
        test=TEST if request.param == "in memory" else recgauge.Location(root / "test"),
        train=TRAIN,
        items=ITEMS,
        recommendations=LISTS,
        predictions=PREDICTIONS,
        baseline=OTHER_LISTS,
        perturbed_recommendations=OTHER_LISTS,
        perturbed_predictions=SHIFTED_PREDICTIONS,
        target_items=["a"],
    )


def test_every_input_and_kind_of_evidence_gives_its_value(result):
    assert {metric: each.value for metric, each in result.items()} == approx(EXPECTED)


def test_counts_resolved_options_and_curves_reach_the_reply(result):
    assert result["my_rmse"].details["exact"] == 2
    assert float(result["my_rmse"].options["span"]) == 4
    assert result["my_binned_bias"].curves["bias"].y == approx((3 / 4, -1))
    assert result["my_rmse"].plugin == "released-plugin 1.0.0"


def test_a_plugins_metric_is_compared(gauge):
    result = gauge.compare(test=TEST, recommendations={"old": LISTS, "new": OTHER_LISTS}, metrics="my_recall@3")
    assert result.differences[0].value == approx(5 / 6 - 3 / 6)


def test_a_plugins_convention_sets_defaults(gauge):
    result = gauge.evaluate(test=TEST, recommendations=LISTS, metrics="my_gain@3", convention="mine")
    assert result["my_gain@3"].value == approx(2 * (5 + 3 + 4) / 3)


def test_a_plugins_caution_turns_on_a_check(gauge):
    predictions = {"user": [1, 2, 3], "item": [1, 1, 1], "rating": [0, 1, 1], "prediction": [0.2, 0.7, 0.6]}
    result = gauge.evaluate(predictions=predictions, metrics="my_rmse")
    assert "improper_score" in [each.code for each in result.findings]


def test_a_plugin_refuses_data_that_does_not_suit_it(gauge):
    with pytest.raises(recgauge.InvalidInput, match="my_gain needs ratings"):
        gauge.evaluate(test={"user": ["ann"], "item": ["a"]}, recommendations=LISTS, metrics="my_gain@3")
    with pytest.raises(recgauge.InvalidInput, match="is negative") as caught:
        gauge.evaluate(test=TEST, predictions={**PREDICTIONS, "prediction": [4, -3, 5, 2, 3]}, metrics="my_rmse")
    assert (caught.value.table, caught.value.column, caught.value.row) == ("predictions", "prediction", 2)
