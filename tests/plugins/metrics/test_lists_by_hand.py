"""Edge cases of the list metrics, worked by hand."""

from math import log2

import pytest
from pytest import approx

import recgauge


@pytest.fixture
def score(gauge):
    """One user's score. Each letter is an item, and keywords are further columns of the test set."""

    def of_one_user(metric, listed, relevant, convention=None, **grades):
        test = {"user": ["u"] * len(relevant), "item": list(relevant), **grades}
        lists = {"user": ["u"] * len(listed), "item": list(listed)}
        return gauge.evaluate(test=test, recommendations=lists, metrics=[metric], convention=convention)[metric].value

    return of_one_user


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ("precision", 2 / 4),
        ("precision@5", 2 / 5),
        ("precision(denominator=length)@5", 2 / 4),
        ("recall@2", 1 / 3),
        ("recall(denominator=min_k_relevant)@2", 1 / 2),
        ("f1@5", 2 * 0.4 * (2 / 3) / (0.4 + 2 / 3)),
        ("r_precision", 1 / 3),
        ("r_precision@1", 0),
        ("hit_rate@1", 0),
        ("hit_rate@2", 1),
        ("mrr", 1 / 2),
        ("map", (1 / 2 + 2 / 4) / 3),
        ("map@2", (1 / 2) / 2),
        ("dcg", 1 / log2(3) + 1 / log2(5)),
        ("dcg(discount=log2_clipped)", 1 + 1 / 2),
        ("ndcg", (1 / log2(3) + 1 / log2(5)) / (1 + 1 / log2(3) + 1 / 2)),
        ("ndcg(denominator=k)@4", (1 / log2(3) + 1 / log2(5)) / (1 + 1 / log2(3) + 1 / 2 + 1 / log2(5))),
        ("rbp(p=0.5)", 1 / 4 + 1 / 16),
        ("half_life_utility(half_life=2)", (1 / 2 + 1 / 8) / (1 + 1 / 2 + 1 / 4)),
    ],
)
def test_hits_at_ranks_two_and_four_of_three_relevant_items(score, metric, value):
    assert score(metric, "xayb", "abc") == approx(value)


@pytest.mark.parametrize("metric", ["precision@3", "recall@3", "map@3", "ndcg@3", "f1@3", "r_precision"])
def test_an_item_listed_three_times_is_one_hit(score, metric):
    assert score(metric, "aaa", "abc") == score(metric, "axy", "abc") < 0.5


def test_r_precision_looks_past_the_cutoffs_of_the_other_metrics(gauge):
    result = gauge.evaluate(
        test={"user": [1] * 3, "item": list("abc")},
        recommendations={"user": [1] * 3, "item": list("xab")},
        metrics=["precision@1", "r_precision"],
    )
    assert result["r_precision"].value == approx(2 / 3)


def test_exponential_gain_is_two_to_the_grade_minus_one(score):
    assert score("dcg(gain=exponential)", "axb", "ab", relevance=[3, 2]) == approx(7 + 3 / 2)


def test_a_negative_grade_gains_nothing(score):
    assert score("ndcg(gain=linear)", "axb", "ab", rating=[-4, 2]) == approx(1 / 2)


def test_a_user_with_nothing_to_gain_scores_zero(score):
    assert score("ndcg(gain=linear)", "a", "a", rating=[0]) == 0


def test_ranx_takes_gains_from_relevance_but_never_from_ratings(score):
    assert score("ndcg@1", "a", "ab", "ranx", relevance=[1, 4]) == approx(1 / 4)
    assert score("ndcg@1", "a", "ab", "ranx", rating=[1, 4]) == approx(1)
    assert score("ndcg(gain_from=grade)@1", "a", "ab", "ranx", rating=[1, 4]) == approx(1 / 4)


def test_an_option_in_the_text_overrides_the_convention(score):
    assert score("map@1", "a", "ab", "rectools") == approx(1 / 2)
    assert score("map(denominator=min_k_relevant)@1", "a", "ab", "rectools") == approx(1)


def test_the_item_at_the_half_life_counts_half(score):
    assert score("half_life_utility", "wxyza", "a") == approx(1 / 2)


def test_the_best_half_life_list_goes_by_rating_and_not_by_relevance(score):
    grades = {"relevance": [2, 1], "rating": [3, 5]}
    assert score("half_life_utility(neutral=2)@1", "a", "ab", **grades) == approx(1 / 3)


def test_half_life_utility_is_a_ratio_of_totals_and_not_a_mean_of_ratios(gauge):
    result = gauge.evaluate(
        test={"user": [1, 2], "item": ["a", "a"], "rating": [4, 1]},
        recommendations={"user": [1], "item": ["a"]},
        metrics=["half_life_utility"],
    )
    assert result["half_life_utility"].value == approx(4 / 5)


def test_lift_index_weighs_hits_by_their_tenth_of_the_list(score):
    assert score("lift_index", "abcdefghijklmnopqrst", "bctz") == approx((1.0 + 0.9 + 0.1) / 3)


@pytest.mark.parametrize("listed", ["a", "abc", "abcdefg", "abcdefghijklm"])
def test_lift_index_of_evenly_spread_hits_is_the_same_at_any_length(score, listed):
    assert score("lift_index", listed, listed) == approx(0.55)


def test_lift_index_is_undefined_without_a_hit(score):
    assert score("lift_index", "xy", "a") is None


def test_a_list_emptied_of_seen_items_scores_zero_and_is_not_skipped(gauge):
    metrics = [f"{name}(exclude_seen=true)" for name in ("precision", "map", "ndcg")]
    result = gauge.evaluate(
        train={"user": [1], "item": ["b"]},
        test={"user": [1, 2], "item": ["a", "a"]},
        recommendations={"user": [1, 2], "item": ["b", "a"]},
        metrics=metrics,
        convention="lenskit",
    )
    assert [result[text].value for text in metrics] == approx([1 / 2] * 3)


def test_the_interval_stays_under_the_best_score_that_was_possible(gauge):
    table = {"user": [1, 2, 3], "item": ["a", "a", "a"]}
    best = {"precision@10": 1 / 10, "f1@10": 2 / 11, "rbp(p=0.8)@10": 1 / 5, "dcg@10": 1}
    result = gauge.evaluate(test=table, recommendations=table, metrics=list(best))
    for text, most in best.items():
        assert 0 < result[text].low < result[text].high == approx(most), text


def test_the_largest_cutoff_costs_nothing(gauge, score):
    k = 2**31 - 1
    assert score(f"f1@{k}", "a", "ab") == approx(2 / (k + 2), abs=0, rel=1e-9)
    assert score(f"ndcg@{k}", "xya", "a") == approx(1 / 2)


def test_an_ideal_list_of_billions_of_hits_is_refused(score):
    with pytest.raises(recgauge.InvalidInput, match="cut-off up to 1,000,000"):
        score("ndcg(denominator=k)@2000000000", "a", "a")


def test_exponential_gain_refuses_grades_that_would_overflow(score):
    with pytest.raises(recgauge.InvalidInput, match="gain=linear"):
        score("ndcg(gain=exponential)", "a", "ab", relevance=[1, 5000])


@pytest.mark.parametrize("metric", ["rbp(p=1)", "rbp(p=0)", "half_life_utility(half_life=1)"])
def test_an_option_for_which_the_formula_fails_is_refused(score, metric):
    with pytest.raises(recgauge.InvalidInput, match="must be a number above"):
        score(metric, "a", "a")
