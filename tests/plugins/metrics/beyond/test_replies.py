"""Trade-offs, changes under perturbation, folds, baselines, the default metrics and the guide."""

import pytest
from pytest import approx

import recgauge
from tests.plugins.metrics.beyond.reference import METRICS
from tests.plugins.metrics.beyond.test_by_hand import TABLES, lists
from tests.plugins.metrics.beyond.world import arguments, world

JUDGED = {"test": lists("ab", "ab"), "items": {"item": list("abcd"), "genres": list("xxyx")}}


def points(result):
    return [(point.system, point.k, point.x.value, point.y.value, point.unbeaten) for point in result.trade_off]


def test_a_trade_off_over_cutoffs_marks_the_unbeaten_points(gauge):
    axes = {"trade_off": ("precision", "diversity"), "cutoffs": [4, 1, 2, 3]}
    result = gauge.evaluate(**JUDGED, recommendations=lists("abcd", "abcd"), **axes)
    # At 1 there is no pair, and so no point.
    assert points(result) == [
        ("", 2, 1, 0, True),
        ("", 3, approx(2 / 3), approx(2 / 3), True),
        ("", 4, 0.5, 0.5, False),
    ]


def test_a_trade_off_over_systems_follows_each_metrics_direction(gauge):
    systems = {"exact": lists("ab", "ab"), "even": lists("ab", "cd"), "poor": lists("ac", "ac")}
    result = gauge.compare(**JUDGED, recommendations=systems, trade_off=("precision@2", "gini@2"))
    assert points(result) == [("exact", 2, 1, 0.5, True), ("even", 2, 0.5, 0, True), ("poor", 2, 0.5, 0.5, False)]


@pytest.mark.parametrize(
    ("axes", "message"),
    [(("precision@2", "gini"), "without @k"), (("precision", "target_hit_ratio"), "Neither direction")],
)
def test_a_trade_off_that_has_no_meaning_is_refused(gauge, axes, message):
    with pytest.raises(recgauge.InvalidInput, match=message):
        gauge.evaluate(**JUDGED, recommendations=lists("ab"), target_items=["a"], trade_off=axes, cutoffs=[2])


def test_changes_leave_out_fake_users(gauge):
    before, after = lists("ab", "ac"), lists("ad", "ac", "dd")
    result = gauge.evaluate(
        test=lists("b", "a") | {"rating": [3, 3]},
        items=JUDGED["items"],
        recommendations=before,
        perturbed_recommendations=after,
        predictions=lists("bd", "ad") | {"prediction": [3, 1, 3, 2]},
        perturbed_predictions=lists("bd", "ad", "d") | {"prediction": [4, 4, 3, 1, 9]},
        target_items=["d"],
        metrics=["target_hit_ratio@2", "hit_rate@2", "catalog_coverage@2", "mae", "prediction_shift", "rank_stability"],
    )
    assert {
        text: (each.before.value, each.after.value, each.value, each.users) for text, each in result.changes.items()
    } == {
        "target_hit_ratio@2": (0, 0.5, 0.5, 2),
        "hit_rate@2": (1, 0.5, -0.5, 2),
        "catalog_coverage@2": (0.75, 0.75, 0, 2),
        "mae": (0, 0.5, 0.5, 2),
    }
    assert (result["prediction_shift"].value, result["prediction_shift"].rows) == ((3 - 1) / 2, 2)
    assert result["rank_stability"].users == 2


@pytest.mark.parametrize(
    ("absent", "beyond", "has_accuracy"),
    [
        ([], {"novelty@10", "catalog_coverage@10", "gini@10"}, True),
        (["test"], {"novelty@10", "catalog_coverage@10", "gini@10"}, False),
        (["train"], {"catalog_coverage@10", "gini@10"}, True),
        (["train", "items"], set(), True),
    ],
)
def test_with_no_metric_named_the_tables_decide(gauge, absent, beyond, has_accuracy):
    result = gauge.evaluate(**TABLES | dict.fromkeys(absent))
    assert {text for text in result if result[text].name in METRICS} == beyond
    assert ("ndcg@10" in result) == has_accuracy


def test_the_popular_baseline_is_scored_beside_a_model_and_is_never_unexpected(gauge):
    result = gauge.evaluate(**arguments(world(1)), metrics=METRICS, baselines=True)
    popular = result.baselines["popular"]
    assert popular["unexpectedness"].value == popular["serendipity"].value == 0
    assert popular["novelty"].value < result.baselines["random"]["novelty"].value


def test_folds_of_different_users_give_the_values_of_the_whole(gauge):
    tables = world(2)
    in_folds = tables | {
        name: [row | {"fold": row["user"] % 2} for row in rows if row["user"] != "fake"]
        for name, rows in tables.items()
        if name not in ("train", "items")
    }
    whole, pooled = (gauge.evaluate(**arguments(each), metrics=METRICS) for each in (tables, in_folds))
    for name in METRICS:
        assert (pooled[name].value, pooled[name].low) == approx((whole[name].value, whole[name].low)), name
