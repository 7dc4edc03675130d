"""Intervals follow their formulas, written out slowly here, and are withheld with a reason when they cannot."""

import dataclasses
import math

import numpy as np
import pytest
from scipy import special, stats

from recgauge_server.statistics.estimating import estimate
from tests.server.statistics.shapes import SHAPES, UNIT, Rows, clustered_rows, ratio_of_sums, user_values

ROWS = clustered_rows(np.random.default_rng(21), 40)
CONFIDENCES = [0.8, 0.95, 0.99]

# The link, its inverse and its slope.
LINKS = {
    "jackknife": (lambda t: t, lambda z: z, lambda t: 1),
    "jackknife_log": (math.log, math.exp, lambda t: 1 / t),
    "jackknife_logit": (special.logit, special.expit, lambda t: 1 / (t * (1 - t))),
    "jackknife_atanh": (math.atanh, math.tanh, lambda t: 1 / (1 - t * t)),
}


def slow_jackknife(value, contributions, method, confidence):
    """The bounds, the standard error and the degrees of freedom."""
    users = len(contributions)
    centred = [d - sum(contributions) / users for d in contributions]
    q2, q4 = sum(d**2 for d in centred), sum(d**4 for d in centred)
    error = math.sqrt(q2 * (users - 1) / users)
    freedom = min(max(2 * q2**2 / (q4 - q2**2 / users), 2), users - 1)
    link, inverse, slope = LINKS[method]
    step = stats.t.ppf((1 + confidence) / 2, freedom) * error * slope(value)
    return inverse(link(value) - step), inverse(link(value) + step), error, freedom


def slow_pooled(reference, method, confidence):
    contributions = [reference(ROWS) - reference(ROWS[ROWS.user != user]) for user in range(40)]
    return slow_jackknife(reference(ROWS), contributions, method, confidence)


def figures(result):
    return result.low, result.high, result.error, result.degrees_of_freedom


@pytest.mark.parametrize("confidence", CONFIDENCES)
@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("mae", "jackknife_log"),
        ("log_loss", "jackknife_log"),
        ("f1", "jackknife_logit"),
        ("pearson", "jackknife_atanh"),
        ("kendall", "jackknife_atanh"),
    ],
)
def test_a_pooled_value_gets_a_t_interval_on_its_link_scale(name, method, confidence):
    result = estimate(SHAPES[name].sample(ROWS), confidence)
    assert result.method == method
    assert figures(result) == pytest.approx(slow_pooled(SHAPES[name].reference, method, confidence), rel=1e-9)


def test_rmse_takes_the_roots_of_the_interval_of_mse():
    low, high, *_ = slow_pooled(lambda rows: (rows.error**2).mean(), "jackknife_log", 0.95)
    result = estimate(SHAPES["rmse"].sample(ROWS), 0.95)
    assert (result.low, result.high) == pytest.approx((math.sqrt(low), math.sqrt(high)), rel=1e-9)


def test_auc_sums_delongs_placements_by_user():
    rows = dataclasses.replace(ROWS, probability=ROWS.probability.round(1))
    positive, negative = rows[rows.label], rows[~rows.label]
    wins = (np.sign(positive.probability[:, None] - negative.probability) + 1) / 2
    area = wins.mean()
    contributions = [
        (wins.mean(axis=1) - area)[positive.user == user].sum() / (positive.user != user).sum()
        + (wins.mean(axis=0) - area)[negative.user == user].sum() / (negative.user != user).sum()
        for user in range(40)
    ]
    expected = slow_jackknife(area, contributions, "jackknife_logit", 0.95)
    assert figures(estimate(SHAPES["auc"].sample(rows), 0.95)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("values", [[1, 4, 2, 8, 5, 7], [0.1, 0.2] * 20 + [50]], ids=["even", "one dominates"])
def test_an_unbounded_mean_gets_a_plain_t_interval(values):
    mean = sum(values) / len(values)
    expected = slow_jackknife(mean, [(x - mean) / (len(values) - 1) for x in values], "jackknife", 0.95)
    result = estimate(user_values(values), 0.95)
    assert figures(result) == pytest.approx(expected, rel=1e-9)
    assert result.error == pytest.approx(stats.sem(values))


def test_contributions_of_equal_size_have_all_the_degrees_of_freedom():
    assert estimate(user_values([1, 3] * 5), 0.95).degrees_of_freedom == 9


@pytest.mark.parametrize("confidence", CONFIDENCES)
def test_a_bounded_mean_gets_the_padded_beta_interval(confidence):
    scores = [0, 0, 0.5, 0.63, 0, 1, 0, 0.3]
    padded = len(scores) + 1
    m = (sum(scores) + 0.5) / padded
    v = ((sum(x * x for x in scores) + 0.5) / padded - m * m) / (padded + 1)
    k = m * (1 - m) / v - 1
    result = estimate(user_values(scores, UNIT), confidence)
    assert (result.method, result.value) == ("padded_beta", pytest.approx(sum(scores) / len(scores)))
    assert (result.low, result.high) == pytest.approx(stats.beta.interval(confidence, m * k, (1 - m) * k))


@pytest.mark.parametrize("best", [1.0, 0.1])
def test_hits_and_misses_get_the_jeffreys_interval_scaled_by_the_best_possible_score(best):
    result = estimate(user_values([best] * 3 + [0] * 47, UNIT, np.full(50, best)), 0.95)
    assert (result.low, result.high) == pytest.approx(best * np.array(stats.beta.interval(0.95, 3.5, 47.5)))


def test_all_misses_or_all_hits_get_an_interval_stretched_to_the_value():
    misses, hits = (estimate(user_values([score] * 20, UNIT), 0.95) for score in (0, 1))
    reach = stats.beta.ppf(0.975, 0.5, 20.5)
    assert (misses.low, misses.high, hits.low, hits.high) == pytest.approx((0, reach, 1 - reach, 1))


def few_rows(user, rating, predicted):
    rating, predicted = np.array(rating, np.float64), np.array(predicted, np.float64)
    return Rows(np.array(user), np.zeros(len(user), int), rating, predicted, rating > 0, predicted)


@pytest.mark.parametrize(
    ("name", "rows", "value", "reason"),
    [
        ("mae", few_rows([0, 0], [1, 2], [2, 4]), 1.5, "fewer than two users"),
        ("mae", few_rows([0, 1, 1, 2], [0] * 4, [0.1] * 4), 0.1, "no variation between users"),
        ("rmse", few_rows([0, 1, 2], [1, 2, 3], [1, 2, 3]), 0, "no variation between users"),
        ("auc", few_rows([0, 1, 2, 3], [0, 0, 1, 1], [1, 2, 3, 4]), 1, "no variation between users"),
        ("auc", few_rows([0, 1, 2], [0, 1, 0], [1, 2, 3]), 0.5, "the value rests on one user"),
        ("pearson", few_rows([0, 1, 2], [1, 1, 4], [1, 2, 3]), math.sqrt(0.75), "the value rests on one user"),
        ("spearman", few_rows([0, 1, 2], [1, 1, 4], [1, 2, 3]), math.sqrt(0.75), "the value rests on one user"),
        ("spearman", few_rows(range(7), range(7), range(7)), 1, "no variation between users"),
    ],
)
def test_a_value_without_an_honest_interval_says_why(name, rows, value, reason):
    result = estimate(SHAPES[name].sample(rows), 0.95)
    assert (result.value, result.low, result.high, result.reason) == (pytest.approx(value), None, None, reason)
    assert reason in result.display


@pytest.mark.parametrize("name", ["auc", "pearson", "spearman", "kendall"])
@pytest.mark.parametrize("average", ["global", "user", "item"])
def test_one_class_or_no_variation_leaves_the_value_undefined(name, average):
    result = estimate(SHAPES[name].sample(few_rows([0, 0, 1, 1], [1] * 4, [1, 2, 3, 4]), average), 0.95)
    assert (result.value, result.low, result.high) == (None, None, None)
    assert "not defined" in result.reason


def test_no_users_leave_the_value_undefined():
    assert estimate(user_values([]), 0.95).display == "undefined: nobody could be scored"


def test_a_ratio_whose_denominator_is_one_users_has_no_interval():
    result = estimate(ratio_of_sums(np.array([1.0, 0, 0]), np.array([2.0, 0, 0])), 0.95)
    assert (result.value, result.low, result.reason) == (0.5, None, "the value rests on one user")
