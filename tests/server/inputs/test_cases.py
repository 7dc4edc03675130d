"""Kinds of input on which evaluators are known to go wrong. A text such as "uuv" is a column of one-letter ids."""

from math import log2, sqrt

import pytest
from pytest import approx

import recgauge


def table(user, item, **columns):
    return {"user": list(user), "item": list(item), **columns}


@pytest.fixture
def check(gauge):
    """Evaluates the metrics named in `values`, and requires those values and at least those findings."""

    def evaluate(values, findings=(), **tables):
        result = gauge.evaluate(**tables, metrics=list(values))
        assert {text: result[text].value for text in values} == approx(values, abs=1e-9)
        assert set(findings) <= {finding.code for finding in result.findings}
        return result

    return evaluate


def test_predictions_and_ratings_need_no_ids(check):
    check(
        {"mae": 6.3 / 6, "rmse": sqrt(11.47 / 6)},
        predictions={"prediction": [2.3, 4.2, 4.8, 2.1, 3.5, 3.8], "rating": [2, 3, 5, 4, 1, 4]},
    )


def test_scores_are_compared_in_double_precision(check):
    check({"mrr@2": 1}, test=table("u", "a"), recommendations=table("uu", "ba", score=[0.700000001, 0.700000002]))


def test_negative_scores_rank_like_any_others(check):
    lists = table("uuu", "cab", score=[-3, -0.2, -1.5])
    check({"mrr@3": 1 / 2, "recall@2": 1}, test=table("u", "b"), recommendations=lists)


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_missing_score_is_refused(gauge, missing):
    lists = table("uuu", "abc", score=[0.9, missing, 0.4])
    with pytest.raises(recgauge.InvalidInput, match="score") as refusal:
        gauge.evaluate(test=table("u", "b"), recommendations=lists, metrics=["mrr@3"])
    assert (refusal.value.table, refusal.value.column, refusal.value.row) == ("recommendations", "score", 2)


def test_ranks_may_start_at_zero(check):
    lists = table("uuu", "abc", rank=[0, 1, 2])
    check({"ndcg@3": 1 / log2(3), "mrr@3": 1 / 2}, test=table("u", "b"), recommendations=lists)


def test_repeated_test_rows_are_one_relevant_item(check):
    check(
        {"precision@2": 1 / 2, "recall@2": 1 / 2},
        ["duplicate_test_rows"],
        test=table("uuuu", "aaab"),
        recommendations=table("uu", "ax", rank=[1, 2]),
    )


def test_a_repeated_recommendation_counts_once(check):
    check(
        {"recall@3": 1 / 2, "ndcg@3": 1 / (1 + 1 / log2(3))},
        ["duplicate_recommendations"],
        test=table("uu", "ab"),
        recommendations=table("uuu", "aax", rank=[1, 2, 3]),
    )


def test_an_integer_id_matches_its_text(check):
    check({"hit_rate@1": 1}, test=table([7], [42]), recommendations=table(["7"], ["42"], rank=[1]))


def test_leading_zeros_make_another_id(check):
    check({"hit_rate@1": 0}, ["no_id_overlap"], test=table([7], ["0042"]), recommendations=table([7], [42], rank=[1]))


def test_an_id_in_the_trillions_needs_no_more_memory(check):
    huge = 4_000_000_000_000
    lists = table([1, 1, huge, huge], [5, 6, 5, 6], rank=[1, 2, 1, 2])
    check({"mrr@2": 3 / 4}, test=table([1, huge], [5, 6]), recommendations=lists)


def test_a_user_with_nothing_relevant_is_skipped(check):
    result = check(
        {"ndcg@2": (1 + 1 / log2(3)) / 2},
        test=table("uvw", "aba", relevance=[1, 1, 0]),
        recommendations=table("uuvvww", "ababab", rank=[1, 2] * 3),
    )
    assert (result["ndcg@2"].users, result["ndcg@2"].users_skipped) == (2, 1)


def test_a_user_with_no_list_scores_zero(check):
    result = check(
        {"hit_rate@1": 1 / 4},
        ["users_without_recommendations"],
        test=table("uvwx", "aaaa"),
        recommendations=table("u", "a", rank=[1]),
    )
    assert (result["hit_rate@1"].users, result["hit_rate@1"].users_zeroed) == (4, 3)


def test_the_ideal_list_is_cut_at_k_and_not_at_the_length_of_the_list(check):
    check({"ndcg@2": 1 / (1 + 1 / log2(3))}, test=table("uuuuu", "abcde"), recommendations=table("u", "a", rank=[1]))


def test_precision_of_a_short_list_is_still_over_k(check):
    check({"precision@5": 1 / 5}, test=table("uu", "ab"), recommendations=table("uuu", "axy", rank=[1, 2, 3]))


def test_map_offers_both_usual_denominators(check):
    check(
        {"map@3": (1 + 2 / 3) / 3, "map(denominator=relevant)@3": (1 + 2 / 3) / 5},
        test=table("uuuuu", "abcde"),
        recommendations=table("uuu", "axb", rank=[1, 2, 3]),
    )


def test_gains_keep_their_fractions(check):
    check(
        {"ndcg(gain=linear)@2": (0.5 + 4.5 / log2(3)) / (4.5 + 0.5 / log2(3))},
        test=table("uu", "ab", relevance=[0.5, 4.5]),
        recommendations=table("uu", "ab", rank=[1, 2]),
    )


def test_a_user_with_one_class_has_no_auc(check):
    result = check(
        {"auc": 6.5 / 8, "auc(average=user)": 3.5 / 4},
        predictions=table("uuuuvv", "abcdab", rating=[1, 0, 1, 0, 1, 1], prediction=[0.9, 0.6, 0.6, 0.2, 0.3, 0.8]),
    )
    assert result["auc(average=user)"].users_skipped == 1


def test_mae_of_probabilities_is_called_improper(check):
    check({"mae": 0.3}, ["improper_score"], predictions={"rating": [1, 0, 1, 0], "prediction": [0.8, 0.3, 0.6, 0.3]})


def test_seen_items_can_be_dropped_before_the_cut(check):
    check(
        {"precision@2": 0, "precision(exclude_seen=true)@2": 1 / 2},
        train=table("uu", "ab"),
        test=table("u", "c"),
        recommendations=table("uuuu", "abcd", rank=[1, 2, 3, 4]),
    )


def test_a_test_pair_that_was_trained_on_is_still_a_hit(check):
    check({"hit_rate@1": 1}, train=table("uu", "ab"), test=table("u", "a"), recommendations=table("u", "a", rank=[1]))
