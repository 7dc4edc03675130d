"""Worked examples, awkward input, and what a call is told when something is missing."""

from math import log2

import pytest
from pytest import approx

import recgauge
from tests.plugins.metrics.beyond.reference import METRICS
from tests.plugins.metrics.beyond.world import arguments, world


def lists(*each):
    """A list of one-letter items for each of the users 0, 1, ..."""
    return {"user": [user for user, items in enumerate(each) for _ in items], "item": list("".join(each))}


# Of four users, 4 have a, 2 have b and 1 has c. Nobody has d or e.
TABLES = {
    "train": lists("abc", "ab", "a", "a"),
    "recommendations": lists("", "", "bc", "bd"),
    "test": lists("", "e", "c", "bd") | {"value": [1, 2, 3, 4]},
    "items": {"item": list("abcde"), "genres": ["x", "x|y", "y", "z", "z"], "price": [1, 10, 100, None, 5]},
}


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ("user_coverage", 2 / 3),
        ("catalog_coverage", 3 / 5),
        ("catalog_coverage@1", 1 / 5),
        ("gini", (2 * 1 + 2 * 2 + 4 * 1) / (5 * 4)),
        ("entropy", 1.5),
        ("long_tail_share(head=0.4)", 1 / 2),
        ("novelty", (1 + 2) / 2),
        ("average_popularity", (1.5 + 1) / 2),
        ("unexpectedness@2", (0 + 1 / 2) / 2),
        ("serendipity@2", (0 + 0 + 1 / 2) / 3),
        ("rank_serendipity", (1 / 5 / 2 + (1 / 5 + 4 / 5) / 2) / 2),
        ("diversity", (1 - 0.5**0.5 + 1) / 2),
        ("diversity(distance=jaccard)", (1 / 2 + 1) / 2),
        ("diversity(distance=hamming)", (1 + 3) / 2),
        ("category_coverage", (2 + 3) / 2),
        ("personalization", 1 / 2),
        ("miscalibration", -log2(0.99 / 4 + 0.01)),
        ("utility", (0 + 100 + 10) / 3),
        ("utility(discount=reciprocal,value_from=test)", (0 + 2 / 2 + 3 + 4 / 2) / 3),
    ],
)
def test_list_metrics_match_a_worked_example(gauge, metric, value):
    assert gauge.evaluate(**TABLES, metrics=[metric])[metric].value == approx(value)


def test_repeated_and_new_items_match_a_worked_example(gauge):
    tables = {
        "train": lists("abc", "a", "d"),
        "test": lists("abe", "bc", "d"),
        "recommendations": lists("aec", "b", "ab"),
    }
    result = gauge.evaluate(**tables, metrics=["repeat_recall", "explore_recall", "repeat_share", "explore_share"])
    assert [each.value for each in result.values()] == approx([(1 / 2 + 0) / 2, (1 + 1 / 2) / 2, 2 / 9, 7 / 9])
    assert [each.users for each in result.values()] == [2, 2, 3, 3]


def test_what_has_no_value_or_is_outside_the_catalog_is_counted(gauge):
    assert gauge.evaluate(**TABLES, metrics=["utility"])["utility"].details["hits_without_value"] == 1
    result = gauge.evaluate(**TABLES | {"items": None}, metrics=["catalog_coverage"])["catalog_coverage"]
    assert (result.value, result.details["slots_left_out"]) == (approx(2 / 3), 1)


def test_lists_wholly_outside_the_catalog_cover_none_of_it(gauge):
    result = gauge.evaluate(
        recommendations=lists("x", "y"), items=TABLES["items"], metrics=["catalog_coverage", "gini", "entropy"]
    )
    assert [each.value for each in result.values()] == [0, None, None]


def test_the_curve_of_exposure_runs_from_the_most_shown_item_to_the_whole_catalog(gauge):
    curve = gauge.evaluate(**TABLES, metrics=["gini"])["gini"].curves["exposure"]
    assert (curve.x, curve.y) == (approx((0, 0.2, 0.4, 0.6, 1)), approx((0, 0.5, 0.75, 1, 1)))


def test_a_user_with_no_baseline_list_is_skipped_and_counted(gauge):
    result = gauge.evaluate(recommendations=lists("ab", "ab"), baseline=lists("ca"), metrics=["unexpectedness@2"])
    (found,) = result.values()
    assert (found.value, found.users_skipped, found.details["users_without_baseline"]) == (0.5, 1, 1)


def test_exclude_seen_applies_to_the_baseline_too(gauge):
    same, text = lists("abc"), "unexpectedness(exclude_seen=true)@2"
    assert gauge.evaluate(recommendations=same, baseline=same, train=lists("a"), metrics=[text])[text].value == 0


PREDICTIONS = {
    "rating": [3, 3, 3, 3],
    "prediction": [3, 4, 6, 1],
    "low": [3, 2, 5, 0],
    "high": [4, 6, 7, 2],
    "confidence": [9, 5, 5, 1],
}


def test_confidence_metrics_match_a_worked_example(gauge):
    metrics = ["interval_coverage", "interval_width", "interval_score(level=0.8)", "risk_coverage"]
    result = gauge.evaluate(predictions=PREDICTIONS, metrics=metrics)
    risks = [0, 2 / 2, 4 / 3, 6 / 4]
    assert [each.value for each in result.values()] == approx([1 / 2, 9 / 4, (9 + 10 * 3) / 4, sum(risks) / 4])
    assert result["risk_coverage"].curves["risk_coverage"].y == approx(risks)


def test_an_interval_that_ends_before_it_starts_is_refused(gauge):
    with pytest.raises(recgauge.InvalidInput, match='predictions, column "low", row 3: 8 is above'):
        gauge.evaluate(predictions=PREDICTIONS | {"low": [3, 2, 8, 0]}, metrics=["interval_width"])


@pytest.mark.parametrize(
    ("before", "after", "stability"),
    [("abcdefg", "abcdefg", 1), ("aab", "aab", 1), ("abc", "xyz", 0), ("ab", "ba", 0.9), ("ab", "ac", 0.1 + 0.9 / 2)],
)
def test_rank_stability_matches_worked_examples(gauge, before, after, stability):
    tables = {"recommendations": lists(before), "perturbed_recommendations": lists(after)}
    assert gauge.evaluate(**tables, metrics=["rank_stability"])["rank_stability"].value == stability


@pytest.mark.parametrize("users", [0, 1, 2])
def test_too_few_users_give_a_reason_and_no_failure(gauge, users):
    tables = world(0)
    for name in ("recommendations", "predictions"):
        tables[name] = [row for row in tables[name] if 0 < row["user"] <= users]
    sent = arguments(tables)
    if not users:
        sent["predictions"] = {name: [] for name in ("user", "item", "prediction", "low", "high", "confidence")}
    for name, result in gauge.evaluate(**sent, metrics=METRICS).items():
        assert result.low is not None or result.reason, name


@pytest.mark.parametrize(
    ("metric", "absent", "message"),
    [
        ("novelty", ["train"], 'train: "novelty" needs this table.* user and item'),
        ("gini", ["train", "items"], "train: the catalog, for want of `items`.* user and item"),
        ("serendipity", ["train"], "train: the primitive recommender, for want of `baseline`.* user and item"),
        ("diversity", ["train", "items"], 'items: "diversity" needs this table.* categories'),
        ("diversity(source=cooccurrence)", ["train"], "train: .* user and item"),
        ("miscalibration", ["items"], "items: .* categories"),
        ("utility", ["items"], "items: .* value"),
        ("user_coverage", ["test"], "test: .* user and item"),
        ("prediction_coverage", ["predictions"], "predictions: .* prediction"),
        ("rank_stability", ["perturbed_recommendations"], "perturbed_recommendations: .* rank or score"),
        ("prediction_shift", ["perturbed_predictions"], "perturbed_predictions: .* prediction"),
        ("target_hit_ratio", ["target_items"], "needs target_items"),
    ],
)
def test_a_missing_table_is_named_with_its_columns(gauge, metric, absent, message):
    with pytest.raises(recgauge.InvalidInput, match=message):
        gauge.evaluate(**arguments(world(0)) | dict.fromkeys(absent), metrics=[metric])


@pytest.mark.parametrize(("metric", "column"), [("interval_score", "low"), ("risk_coverage", "confidence")])
def test_a_missing_column_of_predictions_is_named(gauge, metric, column):
    with pytest.raises(recgauge.InvalidInput, match=f'predictions, column "{column}": there is no such column'):
        gauge.evaluate(predictions={"rating": [1], "prediction": [1]}, metrics=[metric])
