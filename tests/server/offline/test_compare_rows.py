"""Who and what the systems are compared on."""

from math import sqrt

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from tests.server.offline.systems import fired, hits_at, noise, rated, rows_of


def test_skipping_hard_pairs_wins_nothing(gauge):
    systems = rated(list("uvw"), list("abc"), [4, 3, 1], old=[4, 4, 3], new=[4, 4, 3])
    systems["predictions"]["new"] = rows_of(systems["predictions"]["new"], [0, 1])
    result = gauge.compare(**systems, metrics="rmse")
    assert (result.differences[0].value, result.systems["old"]["rmse"].value) == (0, approx(sqrt(1 / 2)))
    assert fired(result)["unequal_coverage"].figures == approx(
        {"shared": 2 / 3, "share of old": 1, "share of new": 2 / 3}
    )


def gappy(*gaps):
    """Errors of a + 1 times the row's number, where system a predicts."""
    row = np.arange(200)
    predictions = {f"s{at}": np.where(np.isin(row, gap), np.nan, (at + 1) * row) for at, gap in enumerate(gaps)}
    return rated(row // 4, row, 0 * row, **predictions)


@pytest.mark.parametrize("columns", [None, ["user"], []], ids=["by ids", "by place, with users", "by place"])
def test_every_system_is_scored_on_the_rows_that_all_predicted(gauge, columns):
    systems = gappy(range(10), range(5, 20), range(190, 200))
    if columns is not None:
        test = systems.pop("test")
        for name, table in systems["predictions"].items():
            systems["predictions"][name] = {"rating": test["rating"]} | {c: table[c] for c in ["prediction", *columns]}
    result = gauge.compare(**systems, metrics="mae")
    mean = np.arange(20, 190).mean()
    assert [(each["mae"].value, each["mae"].rows) for each in result.systems.values()] == [
        (approx(factor * mean), 170) for factor in (1, 2, 3)
    ]
    assert [each.value for each in result.differences] == approx([mean, 2 * mean])


@pytest.mark.parametrize(("gaps", "fires"), [(([], [0, 1]), False), (([], [0, 1, 2]), True), ((range(50),) * 2, False)])
def test_coverage_is_unequal_past_one_row_in_a_hundred(gauge, gaps, fires):
    result = gauge.compare(**gappy(*gaps), metrics="mae")
    assert "unequal_coverage" in (fired(result) if fires else result.passed)


def test_a_user_without_a_list_scores_zero_or_is_skipped_for_all(gauge):
    systems = hits_at(old=[1, 2, 2, 1], new=[1, 1, 1, 1])
    lists = systems["recommendations"]
    lists["old"], lists["new"] = rows_of(lists["old"], slice(3, None)), rows_of(lists["new"], slice(9))
    zeroed, skipped = (gauge.compare(**systems, metrics=metric) for metric in ("mrr@3", "mrr(no_list=skip)@3"))
    assert [(each.differences[0].value, each.differences[0].users) for each in (zeroed, skipped)] == [
        (1 / 4, 4),
        (1 / 2, 2),
    ]
    assert "unequal_coverage" in zeroed.passed
    assert fired(skipped)["unequal_coverage"].figures == {"shared": 1 / 2, "share of old": 3 / 4, "share of new": 3 / 4}


def test_a_user_whose_score_is_undefined_for_one_system_is_left_out_for_all(gauge):
    systems = rated(list("uuvvww"), list("ababab"), [1, 2] * 3, old=[1, 2, 2, 1, 1, 2], new=[1, 2, 1, 2, 3, 3])
    result = gauge.compare(**systems, metrics="pearson(average=user)")
    assert (result.differences[0].value, result.differences[0].users) == (approx(1), 2)
    assert result.systems["old"]["pearson(average=user)"].value == approx(0)


def test_a_difference_by_item_leaves_each_user_out_of_each_system_apart(gauge):
    random = np.random.default_rng(0)
    user, item = np.nonzero(random.random((24, 30)) < 0.15)
    actual, *called = random.random((3, len(user))) < 0.4

    def f1(yes, kept):
        """By item, NaN where every row is a true negative."""
        with np.errstate(invalid="ignore"):
            return 2 * np.bincount(item, kept & yes & actual) / np.bincount(item, kept * (1 * yes + actual))

    shared = ~np.isnan(f1(called[0], True) + f1(called[1], True))
    old, new = (np.array([np.nanmean(f1(yes, user != out)[shared]) for out in np.unique(user)]) for yes in called)
    systems = rated(user, item, 1 * actual, old=1 * called[0], new=1 * called[1])
    (difference,) = gauge.compare(**systems, metrics="binary_f1(average=item)").differences
    assert difference.standard_error == approx(sqrt((new - old).var() * (len(new) - 1)))


def test_own_scores_are_matched_by_user(gauge):
    old, new = {"user": list("abcd"), "x": [9, 1, 2, 3]}, {"user": list("edcb"), "x": [9, 6, 4, 2]}
    result = gauge.compare(scores={"old": old, "new": new}, metrics="x")
    assert (result.differences[0].value, result.differences[0].users) == (2, 3)
    assert fired(result)["unequal_coverage"].figures == {"shared": 3 / 5, "share of old": 4 / 5, "share of new": 4 / 5}


def test_own_scores_in_folds_are_pooled_by_user(gauge):
    old, new = np.random.default_rng(0).random((2, 3, 40))
    keys = {"user": np.tile(np.arange(40), 3), "fold": np.arange(3).repeat(40)}
    scores = {"old": {**keys, "x": old.ravel()}, "new": {**keys, "x": new.ravel()}}
    result = gauge.compare(scores=scores, metrics="x", method="paired_t")
    assert result.differences[0].p_value == approx(stats.ttest_rel(new.mean(axis=0), old.mean(axis=0)).pvalue)
    assert fired(result)["dependent_folds"].figures == {"folds_per_user": 3}
    apart = {name: {**table, "user": np.arange(120)} for name, table in scores.items()}
    assert "dependent_folds" in gauge.compare(scores=apart, metrics="x").passed


@pytest.mark.parametrize("shares_users", [True, False])
def test_predictions_in_folds_give_what_they_give_in_one_piece(gauge, shares_users):
    row = np.arange(200)
    whole = rated(row // 5, row, noise(200, 1), old=noise(200, 2), new=noise(200, 3))
    fold = {"fold": row % 5 if shares_users else row // 50}
    predictions = {name: table | fold for name, table in whole["predictions"].items()}
    result = gauge.compare(test=whole["test"] | fold, predictions=predictions, metrics="rmse")
    (found,), (expected,) = result.differences, gauge.compare(**whole, metrics="rmse").differences
    assert (found.value, found.low, found.users) == approx((expected.value, expected.low, 40))
    assert "dependent_folds" in (fired(result) if shares_users else result.passed)


@pytest.mark.parametrize("method", ["closed_form", "randomisation"])
def test_row_order_changes_nothing(gauge, method):
    world = gauge.simulate(users=80, items=40, outcome="binary", models={"a": 0.7, "b": 0.75, "c": 0.8})

    def numbers(seed):
        random = np.random.default_rng(seed)

        def shuffled(table):
            order = random.permutation(len(table["user"]))
            return rows_of({name: column for name, column in table.items() if name != "factors"}, order)

        result = gauge.compare(
            test=shuffled(world.test),
            users=shuffled(world.users),
            recommendations={name: shuffled(table) for name, table in world.recommendations.items()},
            predictions={name: shuffled(table) for name, table in world.predictions.items()},
            metrics=["ndcg@5", "rmse", "auc"],
            segment_by="activity",
            method=method,
        )
        estimates = [each for difference in result.differences for each in (difference, *difference.views)]
        return [number for each in estimates for number in (each.value, each.low, each.high, each.p_value)]

    assert numbers(1) == approx(numbers(2), rel=1e-9)


def test_all_pairs_start_with_the_control(gauge):
    result = gauge.compare(**hits_at(a=[1, 1], b=[2, 2], c=[0, 0]), metrics="mrr@3", control="b", all_pairs=True)
    found = [(each.system, each.control, each.value) for each in result.differences]
    assert found == [("a", "b", 1 / 2), ("c", "b", -1 / 2), ("c", "a", -1)]
    assert (result.options["control"], result.options["all_pairs"], result.options["adjustment"]) == (
        "b",
        "true",
        "holm",
    )
