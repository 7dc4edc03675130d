"""Each test and interval, against SciPy, statsmodels, a slow refit or arithmetic by hand."""

from math import sqrt

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.multivariate import test_mvmean as hotelling
from statsmodels.stats.power import TTestPower

from tests.server.offline.systems import hits_at, noise, own_scores, rated, shifted


def rmse(rating, predicted):
    return sqrt(np.mean((rating - predicted) ** 2))


def auc(label, predicted):
    positive, negative = predicted[label == 1], predicted[label == 0]
    return np.mean(positive[:, None] > negative)


def pearson(rating, predicted):
    return np.corrcoef(rating, predicted)[0, 1]


def outcomes(users, seed=0):
    random = np.random.default_rng(seed)
    user = np.arange(users).repeat(random.integers(1, 9, users))
    label = random.integers(0, 2, len(user))
    old, new = (weight * label + random.normal(size=len(user)) for weight in (0.5, 0.8))
    return user, np.arange(len(user)), label, old, new


@pytest.mark.parametrize("confidence", [0.95, 0.8])
def test_paired_t_is_that_of_scipy(gauge, confidence):
    old, new = np.random.default_rng(0).exponential(size=(2, 35))
    (found,) = gauge.compare(**own_scores(old=old, new=new), method="paired_t", confidence=confidence).differences
    peer = stats.ttest_rel(new, old)
    assert (found.test, found.degrees_of_freedom, found.p_value) == ("paired_t", 34, approx(peer.pvalue))
    assert (found.low, found.high) == approx(tuple(peer.confidence_interval(confidence)))
    assert found.effect_size == approx((new - old).mean() / (new - old).std(ddof=1))
    assert found.relative.value == approx(new.mean() / old.mean() - 1)


def test_bounded_scores_get_half_a_user_more_at_each_extreme(gauge):
    """The differences are 1, 1, 0, 0 and -1/2: their sum is 3/2, and that of their squares 9/4."""
    (found,) = gauge.compare(**hits_at(old=[0, 0, 1, 0, 1], new=[1, 1, 1, 0, 2]), metrics="mrr@3").differences
    centre = 1.5 / 6
    error = sqrt(((2.25 + 1) / 6 - centre**2) / 5)
    assert (found.test, found.value) == ("padded_t", approx(0.3))
    assert (found.low, found.high) == approx((centre - 2.776445 * error, 1))
    assert found.p_value == approx(2 * stats.t.sf(centre / error, 4))
    assert (found.wins, found.ties, found.losses) == (2, 2, 1)


def test_the_padding_is_at_what_a_user_could_really_score(gauge):
    """With one held-out item, precision@3 is a third of the hit rate."""
    systems = hits_at(old=[0, 0, 1, 0, 1] * 4, new=[1, 1, 1, 0, 0] * 4)
    precision, hit_rate = gauge.compare(**systems, metrics=["precision@3", "hit_rate@3"]).differences
    assert (3 * precision.low, 3 * precision.high) == approx((hit_rate.low, hit_rate.high))


@pytest.mark.parametrize(
    ("metric", "slowly", "within"), [("rmse", rmse, 1e-9), ("pearson", pearson, 1e-9), ("auc", auc, 2e-3)]
)
def test_a_pooled_difference_matches_refitting_without_each_user(gauge, metric, slowly, within):
    """AUC is left out to first order, so it only comes close."""
    user, item, label, old, new = outcomes(80)

    def difference(rows):
        return slowly(label[rows], new[rows]) - slowly(label[rows], old[rows])

    without = np.array([difference(user != each) for each in range(80)])
    squares = (without - without.mean()) ** 2
    error = sqrt(squares.sum() * 79 / 80)
    freedom = min(2 * squares.sum() ** 2 / ((squares**2).sum() - squares.sum() ** 2 / 80), 79)
    (found,) = gauge.compare(**rated(user, item, label, old=old, new=new), metrics=metric).differences
    assert (found.value, found.users) == (approx(difference(user >= 0)), 80)
    assert (found.standard_error, found.high - found.value) == approx(
        (error, stats.t.ppf(0.975, freedom) * error), within
    )
    assert found.p_value == approx(2 * stats.t.sf(abs(found.value) / error, freedom), 10 * within)


def test_the_interval_of_a_relative_change_is_the_jackknife_of_the_log_ratio(gauge):
    random = np.random.default_rng(1)
    old, new = random.uniform(1, 3, 400), random.uniform(1, 4, 400)
    (found,) = gauge.compare(**own_scores(old=old, new=new)).differences
    margin = stats.t.ppf(0.975, 399) * stats.sem(new / new.mean() - old / old.mean())
    expected = new.mean() / old.mean() * np.exp([-margin, margin]) - 1
    assert (found.relative.low, found.relative.high) == approx(tuple(expected), 1e-3)


def exact_p_value(old, new, statistic=lambda a, b, axis: np.mean(a - b, axis)):
    return stats.permutation_test((new, old), statistic, permutation_type="samples", n_resamples=np.inf).pvalue


@pytest.mark.parametrize("decimals", [1, 9])
def test_randomisation_of_few_users_is_exact_even_with_ties(gauge, decimals):
    old, new = np.random.default_rng(2).random((2, 12)).round(decimals)
    (found,) = gauge.compare(**own_scores(old=old, new=new), method="randomisation").differences
    assert (found.test, found.p_value) == ("randomisation_exact", approx(exact_p_value(old, new)))


def test_randomisation_of_rmse_swaps_whole_users(gauge):
    user, item, label, old, new = outcomes(10)
    before, after = (np.bincount(user, (label - each) ** 2) / len(user) for each in (old, new))
    expected = exact_p_value(before, after, lambda a, b, axis: np.sqrt(a.sum(axis)) - np.sqrt(b.sum(axis)))
    result = gauge.compare(**rated(user, item, label, old=old, new=new), metrics="rmse", method="randomisation")
    assert result.differences[0].p_value == approx(expected)


def test_users_who_tie_do_not_count_against_exactness(gauge):
    systems = hits_at(old=[0] * 100, new=[1] * 6 + [0] * 94)
    (found,) = gauge.compare(**systems, metrics="mrr@3", method="randomisation").differences
    assert (found.test, found.p_value) == ("randomisation_exact", 2 / 2**6)


def test_random_swaps_approach_the_exact_p_value_and_follow_the_seed(gauge):
    """Differences of +1 and -1 make it the binomial test."""
    systems = own_scores(old=[0] * 200, new=[1] * 110 + [-1] * 90)
    first, again, other = (
        gauge.compare(**systems, method="randomisation", resamples=100_000, seed=seed).differences[0].p_value
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert (first, other) == approx((stats.binomtest(110, 200).pvalue,) * 2, abs=0.005)


def test_random_swaps_never_give_a_p_value_of_zero(gauge):
    (found,) = gauge.compare(**shifted(5), method="randomisation", resamples=999).differences
    assert (found.test, found.p_value) == ("randomisation", 1 / 1000)


@pytest.mark.parametrize(("adjustment", "peer"), [(None, "holm"), ("benjamini_hochberg", "fdr_bh")])
def test_adjustments_are_those_of_statsmodels_over_every_metric_and_pair(gauge, adjustment, peer):
    random = np.random.default_rng(3)
    scores = {
        name: {"user": range(40), "x": random.normal(at / 4, 1, 40), "y": random.normal(size=40)}
        for at, name in enumerate("abcd")
    }
    found = gauge.compare(scores=scores, metrics=["x", "y"], all_pairs=True, adjustment=adjustment).differences
    assert len(found) == 12
    assert [d.p_adjusted for d in found] == approx(multipletests([d.p_value for d in found], method=peer)[1].tolist())


def test_the_omnibus_test_is_that_of_hotelling(gauge):
    values = np.random.default_rng(4).normal([[0], [0.2], [0.5], [0]], size=(4, 30))
    found = gauge.compare(**own_scores(**dict(zip("abcd", values, strict=True)))).omnibus["score"]
    peer = hotelling((values[1:] - values[0]).T)
    assert (found.test, found.statistic, found.p_value) == ("hotelling", approx(peer.statistic), approx(peer.pvalue))


@pytest.mark.parametrize("unit", [1e-200, 1, 1e90])
def test_a_copy_of_a_system_adds_nothing_to_the_omnibus_test_in_any_unit(gauge, unit):
    old, new = noise(30, 1), noise(30, 2) + 0.5
    found = gauge.compare(**own_scores(old=old * unit, copy=old * unit, new=new * unit)).omnibus["score"]
    assert found.p_value == approx(stats.ttest_rel(new, old).pvalue)


def test_two_systems_need_no_omnibus_test(gauge):
    assert gauge.compare(**shifted(0)).omnibus == {}


def test_agreement_is_kendalls_tau_b_from_worst_to_best(gauge):
    gain, cost = [1, 2, 2, 4, 5], [9, 7, 8, 1, 3]
    scores = {
        name: {"user": [1, 2], "gain": [a, a + 1], "cost": [b, b + 2], "flat": [0, 1]}
        for name, a, b in zip("abcde", gain, cost, strict=True)
    }
    found = gauge.compare(scores=scores, metrics=["gain", "cost", "flat"], lower_is_better="cost").agreement
    tau = stats.kendalltau(gain, -np.array(cost)).statistic
    assert found == {("gain", "cost"): approx(tau), ("gain", "flat"): None, ("cost", "flat"): None}


@pytest.mark.parametrize("users", [5, 100])
def test_the_detectable_difference_has_a_power_of_four_in_five(gauge, users):
    (found,) = gauge.compare(**shifted(0, users), method="paired_t").differences
    assert TTestPower().power(found.detectable, users, 0.05) == approx(0.8, abs=0.01)


@pytest.mark.parametrize("users", [5, 100])
def test_the_users_needed_give_the_threshold_that_power(gauge, users):
    (found,) = gauge.compare(**shifted(0, users), threshold=0.1).differences
    assert found.users_needed == approx(TTestPower().solve_power(0.1, alpha=0.05, power=0.8), abs=3)


@pytest.mark.parametrize(("ratio", "share"), [(None, 1 / 4), (0.5, 0.5)])
def test_one_score_per_fold_gets_the_correction_of_nadeau_and_bengio(gauge, ratio, share):
    """The differences are 1, 2, 3, 4 and 5, with a variance of 2.5. Folds are matched by name."""
    old, new = {"fold": list("abcde"), "x": [5, 3, 4, 1, 2]}, {"fold": list("edcba"), "x": [7, 5, 7, 5, 6]}
    result = gauge.compare(scores={"old": old, "new": new}, metrics="x", test_train_ratio=ratio, threshold=1)
    (found,), error = result.differences, sqrt(2.5 * (1 / 5 + share))
    assert (found.test, found.value, found.users_needed) == ("nadeau_bengio", 3, None)
    assert (found.low, found.p_value) == approx((3 - 2.776445 * error, 2 * stats.t.sf(3 / error, 4)), abs=1e-6)
    assert result.systems["old"]["x"].standard_error == approx(error)
    assert [(each.code, each.severity) for each in result.findings] == [("dependent_folds", "warning")]


@pytest.mark.parametrize(("offset", "users"), [(1e9, 500_000), (1.7e12, 1000)])
def test_scores_far_from_zero_are_compared_as_those_near_it(gauge, offset, users):
    # Whole numbers, so that the offset adds no rounding.
    a, b, c = np.random.default_rng(3).integers(0, 4, (3, users)).astype(float)
    result = gauge.compare(**own_scores(a=a + offset, b=b + offset, c=c + offset), method="paired_t")
    difference = result.differences[0]
    assert difference.p_value == approx(stats.ttest_rel(b, a).pvalue, abs=0.01)
    assert (difference.wins, difference.losses) == ((b > a).sum(), (b < a).sum())
    assert difference.relative.low is not None
    own = result.systems["a"]["score"]
    assert own.high - own.low == approx(2 * 1.96 * stats.sem(a), rel=0.02)
    assert result.omnibus["score"].p_value == approx(hotelling(np.c_[b - a, c - a]).pvalue, abs=0.01)


def test_the_omnibus_test_sees_a_small_difference_beside_a_noisy_one(gauge):
    a, small, noisy = np.random.default_rng(4).normal(size=(3, 100))
    b, c = a + 1e-7 * (small + 0.3), a + noisy
    result = gauge.compare(**own_scores(a=a, b=b, c=c))
    assert result.omnibus["score"].p_value == approx(hotelling(np.c_[1e7 * (b - a), c - a]).pvalue)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_omnibus_test_never_overlooks_a_constant_difference(gauge, offset):
    a, b = offset + np.random.default_rng(5).integers(0, 9, (2, 50))
    for c in (a + 1, b + 1):
        omnibus = gauge.compare(**own_scores(a=a, b=b, c=c)).omnibus["score"]
        assert omnibus.p_value is None and "same amount" in omnibus.reason
