"""Edge cases of the metrics of predictions, worked by hand."""

from math import log, sqrt

import pytest
from pytest import approx

import recgauge


@pytest.fixture
def measure(gauge):
    """The result for rows that are all one user's."""

    def of_one_user(metric, ratings, predictions):
        table = {"user": ["u"] * len(ratings), "rating": ratings, "prediction": predictions}
        return gauge.evaluate(predictions=table, metrics=[metric])[metric]

    return of_one_user


def test_rmse_takes_its_root_within_each_user_or_item(gauge):
    table = {"user": list("uuv"), "item": list("aba"), "rating": [0, 0, 0], "prediction": [1, 7, 1]}
    expected = {"rmse": sqrt(17), "rmse(average=user)": (5 + 1) / 2, "rmse(average=item)": (1 + 7) / 2}
    result = gauge.evaluate(predictions=table, metrics=list(expected))
    assert {text: result[text].value for text in expected} == approx(expected)


def test_the_observed_scale_includes_unpredicted_rows_and_is_stated(measure):
    result = measure("nmae", [1, 3, 5], [2, 3, None])
    assert (result.value, result.options["min"], result.options["max"]) == (approx(0.5 / 4), "1", "5")


def test_one_end_of_the_scale_may_be_given_alone(measure):
    assert measure("nrmse(min=0)", [1, 5], [3, 3]).value == approx(2 / 5)


@pytest.mark.parametrize("metric", ["nmae", "nrmse(min=5,max=1)"])
def test_a_scale_without_width_is_refused(measure, metric):
    with pytest.raises(recgauge.InvalidInput, match="no width"):
        measure(metric, [3, 3], [2, 4])


def test_exact_match_rounds_halves_up(measure):
    assert measure("exact_match", [3, 4, 3, 1], [2.5, 3.5, 3.5, 1.49]).value == approx(3 / 4)


def test_exact_match_rounds_to_half_stars_where_the_ratings_have_them(measure):
    result = measure("exact_match", [3.5, 4, 4], [3.6, 4.2, 4.3])
    assert (result.value, result.options["step"]) == (approx(2 / 3), "0.5")


def test_a_confident_mistake_costs_the_log_of_epsilon_on_either_side(measure):
    result = measure("log_loss", [1, 0, 1], [0, 1, 0.5])
    assert result.value == approx((-2 * log(1e-15) + log(2)) / 3, rel=1e-12)
    assert result.details["rows_clipped"] == 2


@pytest.mark.parametrize(
    ("name", "value"), [("log_likelihood", log(0.9 * 0.1 * 0.9) / 3), ("brier", (0.01 + 0.81 + 0.01) / 3)]
)
def test_only_rows_beyond_epsilon_count_as_clipped(measure, name, value):
    result = measure(f"{name}(epsilon=0.1)", [0, 0, 1], [0.05, 0.95, 0.9])
    assert (result.value, result.details["rows_clipped"]) == (approx(value), 2)


def test_auc_counts_ties_half_and_draws_them_as_a_slope(measure):
    result = measure("auc(positive=8)", [9, 8, 7, 2], [30, 20, 20, -10])
    assert result.value == approx(3.5 / 4)
    assert list(result.curves["roc"].x) == approx([0, 0, 0.5, 1])
    assert list(result.curves["roc"].y) == approx([0, 0.5, 1, 1])


def test_the_reliability_curve_has_a_point_for_each_bin_that_holds_a_row(measure):
    result = measure("calibration_error(bins=4)", [0, 1, 1, 1, 0], [0.1, 0.2, 0.75, 1, 0.95])
    assert result.value == approx((abs(0.3 - 1) + abs(2.7 - 2)) / 5)
    assert list(result.curves["reliability"].x) == approx([0.15, 0.9])
    assert list(result.curves["reliability"].y) == approx([1 / 2, 2 / 3])


@pytest.mark.parametrize(
    ("metric", "value"),
    [("accuracy", 5 / 10), ("binary_precision", 1 / 3), ("binary_recall", 1 / 4), ("binary_f1", 2 / 7)],
)
def test_a_prediction_at_the_threshold_means_yes_and_the_confusion_is_counted(measure, metric, value):
    result = measure(metric, [1, 0, 0, 1, 1, 1, 0, 0, 0, 0], [0.5, 0.5, 0.9] + [0.4] * 7)
    counts = {"true_positives": 1, "false_positives": 2, "false_negatives": 3, "true_negatives": 4}
    assert result.value == approx(value)
    assert counts.items() <= result.details.items()


@pytest.mark.parametrize(
    ("metric", "value"), [("spearman", 2.25 / 4.5), ("kendall", (3 - 1) / 5), ("ndpm", (1 + 0.5) / 5)]
)
def test_agreement_of_order_with_a_tie_on_each_side(measure, metric, value):
    assert measure(metric, [1, 2, 2, 3], [2, 1, 2, 3]).value == approx(value)


def test_a_constant_prediction_has_an_ndpm_of_a_half(measure):
    assert measure("ndpm", [1, 2, 3], [4, 4, 4]).value == approx(0.5)


@pytest.mark.parametrize("metric", ["pearson", "spearman", "kendall", "ndpm", "auc", "binary_precision", "binary_f1"])
def test_an_undefined_metric_has_a_reason_and_no_value(measure, metric):
    result = measure(metric, [0, 0, 0], [0.1, 0.2, 0.3])
    assert result.value is None
    assert "not defined" in result.reason


@pytest.mark.parametrize(
    ("metric", "ratings", "predictions", "column"),
    [
        ("log_likelihood", [0, 1], [0.5, 1.2], "prediction"),
        ("log_loss", [0, 1], [0.5, -0.1], "prediction"),
        ("brier", [0, 1], [0.5, 1.0000001], "prediction"),
        ("calibration_error", [0, 1], [0.5, 4], "prediction"),
        ("mse", [0, 1], [0.5, 1e200], "prediction"),
        ("auc", [1, 4], [0.5, 0.5], "rating"),
        ("accuracy", [1, -1], [0.5, 0.5], "rating"),
        ("nmae(min=1,max=5)", [5, 8], [4, 4], "rating"),
        ("exact_match(step=1)", [3, 3.5], [3, 3], "rating"),
        ("exact_match", [3, 3.14159], [3, 3], "rating"),
    ],
)
def test_a_value_that_the_metric_cannot_take_is_refused_by_its_place(measure, metric, ratings, predictions, column):
    with pytest.raises(recgauge.InvalidInput) as refusal:
        measure(metric, ratings, predictions)
    assert (refusal.value.table, refusal.value.column, refusal.value.row) == ("predictions", column, 2)
