"""What a training loop needs: plain numbers, cut-offs, its own scores, and any name for a system."""

import math

import pytest
import scipy.stats

import recgauge

TABLES = {
    "test": {"user": [9, 2, 5], "item": ["a", "b", "c"]},
    "recommendations": {9: ["a", "b"], 2: ["a", "b"], 5: ["a", "b"]},
}


def test_results_become_plain_numbers_with_plain_names(gauge):
    result = gauge.evaluate(**TABLES, metrics=["recall@2", "map(denominator=relevant)@1"])
    recall, logged = result["recall@2"], result.to_scalars("valid/")
    assert float(recall) == pytest.approx(2 / 3)
    assert [logged[f"valid/recall_at_2{end}"] for end in ("", "_low", "_high")] == [
        recall.value,
        recall.low,
        recall.high,
    ]
    assert logged["valid/map_denominator_relevant_at_1"] == pytest.approx(1 / 3)


def test_an_undefined_value_is_nan_and_is_not_logged(gauge):
    result = gauge.evaluate(predictions={"rating": [1, 2, 3], "prediction": [2, 2, 2]}, metrics="pearson")
    assert math.isnan(float(result["pearson"]))
    assert result.to_scalars() == {}


def test_two_numbers_never_share_a_name(gauge):
    result = gauge.evaluate(scores={"user": [1, 2, 3], "a": [1, 2, 4], "a_low": [7, 8, 9]}, metrics=["a", "a_low"])
    with pytest.raises(recgauge.InvalidInput, match="both be called 'a_low'"):
        result.to_scalars()


def test_cutoffs_apply_to_the_metrics_that_have_none(gauge):
    result = gauge.evaluate(**TABLES, metrics=["recall", "mrr@2"], cutoffs=[2, 1])
    expected = {"recall@1": 1 / 3, "recall@2": 2 / 3, "mrr@2": 0.5}
    assert {name: each.value for name, each in result.items()} == pytest.approx(expected)
    assert {each.k for each in gauge.evaluate(**TABLES, cutoffs=[1, 2]).values()} - {None} == {1, 2}


@pytest.mark.parametrize(("metric", "cutoffs", "words"), [("mrr@2", [1], "without its @k"), ("mrr", [0], "from 1")])
def test_cutoffs_that_cannot_apply_are_refused(gauge, metric, cutoffs, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.evaluate(**TABLES, metrics=metric, cutoffs=cutoffs)


def test_own_scores_get_a_t_interval(gauge):
    stars = [1, 2, 3, 4, 5] * 20
    result = gauge.evaluate(scores={"user": range(7, 707, 7), "stars": stars}, metrics="stars", per_user=True)
    own = result["stars"]
    assert (own.value, own.users, own.per_user["14"]) == (3, 100, 2)
    assert (own.low, own.high) == pytest.approx(scipy.stats.ttest_1samp(stars, 0).confidence_interval(), abs=0.005)
    assert "stars" in repr(result)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"scores": {"user": [1, 2], "a": [1, 2]}}, "name their columns"),
        ({"scores": {"fold": [1, 2], "a": [1, 2]}, "metrics": "a"}, "for each user and fold"),
        ({"scores": {"user": [1, 2], "a": [1, 2]}, "metrics": "a", **TABLES}, "no use beside scores"),
    ],
)
def test_scores_that_cannot_be_summarised_are_refused(gauge, arguments, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.evaluate(**arguments)


def test_a_system_may_have_the_name_of_a_baseline(gauge):
    users = range(3, 123, 3)
    train = {user: {f"own {user}": 3} for user in users} | {user: {"hit": 5} for user in (200, 201, 202)}
    comparison = gauge.compare(
        train=train,
        test={user: {"hit": 5} for user in users},
        recommendations={"popular": {user: ["miss"] if user > 3 else ["hit"] for user in users}},
        baselines=True,
        metrics="recall@1",
    )
    values = [comparison.systems[name]["recall@1"].value for name in ("popular", "popular (baseline)")]
    assert values == pytest.approx([1 / 40, 1])
    assert "loses_to_baseline" in [finding.code for finding in comparison.findings]
    predicted = {"bias": {user: {"hit": 4} for user in users}}
    test = {user: {"hit": 5} for user in users}
    systems = gauge.compare(train=train, test=test, predictions=predicted, baselines=True, metrics="mae").systems
    assert systems["bias"]["mae"].value == 1 != systems["bias (baseline)"]["mae"].value
