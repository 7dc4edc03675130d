"""The same method gives the same numbers as SciPy, statsmodels and tea-tasting."""

import numpy as np
import pandas as pd
import pytest
import tea_tasting as tt
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway
from statsmodels.stats.power import NormalIndPower, TTestIndPower
from statsmodels.stats.proportion import proportion_confint, samplesize_proportions_2indep_onetail

from tests.server.experiments.logs import log_of

random = np.random.default_rng(5)
A, B, C = random.gamma(3, 2, 140), random.gamma(2, 3.6, 90), random.gamma(4, 1.7, 60)


def assert_as_scipy(difference, peer, confidence=0.95):
    assert (difference.low, difference.high) == approx(tuple(peer.confidence_interval(confidence)), rel=1e-9)
    assert (difference.p_value, difference.degrees_of_freedom) == approx((peer.pvalue, peer.df), rel=1e-9)


@pytest.mark.parametrize(
    ("metric", "change"),
    [
        ("y", lambda y: y),
        ("log(y)", np.log),
        ("log1p(y)", np.log1p),
        ("mean(y, cap_at=9)", lambda y: np.minimum(y, 9)),
        ("mean(y, cap=0.9)", lambda y: np.minimum(y, np.quantile([*A, *B], 0.9))),
    ],
)
def test_the_textbook_method_is_scipys_welch_test(run, metric, change):
    (difference,) = run(log_of(A=A, B=B), metric, method="welch", confidence=0.9).differences
    assert_as_scipy(difference, stats.ttest_ind(change(B), change(A), equal_var=False), 0.9)


def test_the_guard_leaves_the_error_of_equal_groups_as_it_is(run):
    (difference,) = run(log_of(A=A[:90], B=B)).differences
    peer = stats.ttest_ind(B, A[:90], equal_var=False)
    assert difference.value / difference.standard_error == approx(peer.statistic)
    assert difference.p_value == approx(peer.pvalue, rel=0.05)


def test_the_guard_is_students_error_when_the_small_group_looks_calmer(run):
    (difference,) = run(log_of(A=A, B=C / 3)).differences
    statistic = stats.ttest_ind(C / 3, A).statistic
    assert difference.value / difference.standard_error == approx(statistic)
    assert difference.effect_size == approx(statistic * np.sqrt(1 / 140 + 1 / 60))


def test_aggregates_give_scipys_test_from_statistics(run):
    table = {"group": ["A", "B"], "count": [140, 90], "mean": [A.mean(), B.mean()]}
    for spread in ({"variance": [A.var(ddof=1), B.var(ddof=1)]}, {"std": [A.std(ddof=1), B.std(ddof=1)]}):
        result = run(aggregates=table | spread)
        assert_as_scipy(result.differences[0], stats.ttest_ind(B, A, equal_var=False))
    assert result.options["unit"] == "aggregate"
    assert result.not_run["outlier_driven"] == "a log"


def test_mann_whitney_is_scipys_with_ties(run):
    (difference,) = run(log_of(A=A.round(), B=B.round()), "mann_whitney(y)").differences
    peer = stats.mannwhitneyu(B.round(), A.round(), method="asymptotic")
    assert (difference.value, difference.p_value) == approx((peer.statistic / (140 * 90) - 0.5, peer.pvalue))
    assert difference.test == "mann_whitney"


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_quantiles_bounds_are_scipys_order_statistics(run, share):
    metric = f"quantile(y, {share})"
    own = run(log_of(A=A, B=B), metric).systems["A"][metric]
    assert own.value == approx(np.quantile(A, share))
    assert (own.low, own.high) == approx(tuple(stats.quantile_test(A, p=share).confidence_interval(0.95)))


@pytest.mark.parametrize("metric", ["y", "median(y)", "mann_whitney(y)"])
@pytest.mark.parametrize("looks", [{}, {"always_valid": True, "planned_users": 230}])
def test_an_interval_reaches_zero_at_the_level_of_its_p_value(run, metric, looks):
    log = log_of(A=A, B=B + (2 if looks else 0.6))
    sides = set()
    for alpha in np.geomspace(1e-6, 0.4, 8):
        (difference,) = run(log, metric, confidence=1 - alpha, **looks).differences
        assert (difference.low > 0) == (difference.p_value < alpha)
        sides.add(difference.low > 0)
    assert sides == {True, False}


def test_the_always_valid_interval_is_3_04_errors_wide_at_the_planned_size(run):
    table = {"group": ["A", "B"], "count": [10**6] * 2, "mean": [0, 0], "variance": [1, 1]}
    (difference,) = run(aggregates=table, always_valid=True, planned_users=2 * 10**6).differences
    assert difference.high / difference.standard_error == approx(3.04, abs=0.005)


def test_three_groups_get_welchs_anova_and_holms_adjustment(run):
    result = run(log_of(A=A, B=B, C=C), method="welch", all_pairs=True)
    peer = anova_oneway([A, B, C], use_var="unequal")
    assert (result.omnibus["y"].statistic, result.omnibus["y"].p_value) == approx((peer.statistic, peer.pvalue))
    p_values = [stats.ttest_ind(*pair, equal_var=False).pvalue for pair in ((A, B), (A, C), (B, C))]
    assert [each.p_adjusted for each in result.differences] == approx(multipletests(p_values, method="holm")[1])


def test_a_groups_rate_has_the_jeffreys_interval(run):
    own = run(log_of(A=np.arange(200) < 7, B=np.arange(200) < 20)).systems["A"]["y"]
    assert (own.low, own.high) == approx(proportion_confint(7, 200, method="jeffreys"))


@pytest.fixture(scope="module")
def users():
    random = np.random.default_rng(6)
    keenness, group = random.gamma(2, 1, 900), np.arange(900) % 3 // 2
    views = 1 + random.poisson(5 * keenness)
    clicks = random.binomial(views, 0.2 + 0.05 * group)
    before = random.poisson(3 * keenness)
    return pd.DataFrame({"user": range(900), "variant": group, "views": views, "clicks": clicks, "before": before})


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("clicks", tt.Mean("clicks")),
        ("mean(clicks, cuped=before)", tt.Mean("clicks", "before")),
        ("ratio(clicks, views)", tt.RatioOfMeans("clicks", "views")),
        ("ratio(clicks, views, cuped=before)", tt.RatioOfMeans("clicks", "views", "before")),
    ],
)
def test_ratios_cuped_and_lifts_are_tea_tastings(run, users, metric, peer):
    theirs = tt.Experiment(metric=peer).analyze(users)["metric"]
    result = run(users, metric, method="welch")
    ours, lift = result.differences[0], result.differences[0].relative
    assert [each[metric].value for each in result.systems.values()] == approx([theirs.control, theirs.treatment])
    expected = (theirs.effect_size_ci_lower, theirs.effect_size_ci_upper, theirs.pvalue)
    assert (ours.low, ours.high, ours.p_value) == approx(expected)
    expected = (theirs.rel_effect_size, theirs.rel_effect_size_ci_lower, theirs.rel_effect_size_ci_upper)
    assert (lift.value, lift.low, lift.high) == approx(expected)


def test_a_guarded_ratio_has_the_error_of_leaving_each_user_out(run, users):
    own = users[users.variant == 1]
    left_out = [own.clicks.drop(user).sum() / own.views.drop(user).sum() for user in own.index]
    ratio = run(users, "ratio(clicks, views)").systems["1"]["ratio(clicks, views)"]
    assert ratio.standard_error == approx(np.sqrt((len(own) - 1) * np.var(left_out)))


@pytest.mark.parametrize("size", [0.05, 0.2, 0.8])
def test_a_plan_for_means_is_statsmodels(gauge, size):
    plan = gauge.plan_experiment(standard_deviation=3, difference=3 * size, power=0.9)
    assert plan.users_by_group["control"] == approx(TTestIndPower().solve_power(size, alpha=0.05, power=0.9), abs=1.1)
    assert gauge.plan_experiment(standard_deviation=3, users=plan.users, power=0.9).difference == approx(3 * size, 0.02)


def test_a_plan_for_rates_is_statsmodels(gauge):
    plan = gauge.plan_experiment(rate=0.05, relative_difference=0.1)
    assert plan.users / 2 == approx(samplesize_proportions_2indep_onetail(0.005, 0.05, 0.8), rel=0.001)
    assert gauge.plan_experiment(rate=0.05, users=plan.users).relative_difference == approx(0.1, rel=0.001)


def test_a_plan_pays_for_unequal_shares_and_for_more_comparisons(gauge):
    plan = gauge.plan_experiment(standard_deviation=1, difference=0.05, planned_shares={"A": 80, "B": 10, "C": 10})
    peer = NormalIndPower().solve_power(0.05, alpha=0.025, power=0.8, ratio=8)
    assert plan.users_by_group == approx({"A": 8 * peer, "B": peer, "C": peer}, rel=0.002)


def test_the_interval_of_mann_whitney_has_brunner_and_munzels_error_where_that_is_larger(run):
    a, b = np.arange(9000) < 90, np.arange(1000) < 50
    (difference,) = run(log_of(A=a, B=b), "mann_whitney(y)").differences
    assert difference.standard_error == approx(0.02 / stats.brunnermunzel(a * 1.0, b * 1.0).statistic)
    assert difference.p_value == approx(stats.mannwhitneyu(a * 1.0, b * 1.0, method="asymptotic").pvalue, 1e-9, 0)


def test_cuped_does_not_inflate_an_effect_size_or_narrow_a_large_lift_too_far(run):
    random = np.random.default_rng(7)
    before, treated = random.normal(10, 2, 600), np.arange(600) >= 300
    y = before + random.normal(0, 0.2, 600) + 5 * treated

    def log_ratio(kept):
        adjusted = y[kept] - (before[kept] - before[kept].mean())  # The true slope is 1.
        return np.log(adjusted[treated[kept]].mean() / adjusted[~treated[kept]].mean())

    (difference,) = run(log_of(A=y[:300], B=y[300:]) | {"x": before}, "mean(y, cuped=x)").differences
    deviation = np.sqrt((y[:300].var(ddof=1) + y[300:].var(ddof=1)) / 2)
    assert difference.effect_size == approx(difference.value / deviation)
    error = np.sqrt(599 * np.var([log_ratio(np.arange(600) != user) for user in range(600)]))
    lift = difference.relative
    assert np.log((1 + lift.high) / (1 + lift.low)) / 2 == approx(1.96 * error, rel=0.1)


def test_the_detectable_difference_and_the_users_needed_have_a_power_of_four_in_five(run):
    few = np.array([-1.0, -1, 0, 1, 1])  # A deviation of 1.
    (difference,) = run(log_of(A=few, B=few), method="welch", threshold=0.1).differences
    assert TTestIndPower().power(difference.detectable, 5, 0.05) == approx(0.8, abs=0.01)
    assert TTestIndPower().power(0.1, difference.users_needed / 2, 0.05) == approx(0.8, abs=0.01)


def test_an_early_look_detects_only_what_passes_its_own_boundary(run):
    table = {"group": ["A", "B"], "count": [10**5] * 2, "mean": [0, 0], "variance": [1, 1]}
    (difference,) = run(aggregates=table, always_valid=True, planned_users=2 * 10**7, threshold=0.001).differences
    assert stats.norm.sf(difference.high, difference.detectable, difference.standard_error) == approx(0.8, abs=0.001)
    assert difference.users_needed == approx(4 * ((3.04 + 0.84) / 0.001) ** 2, rel=0.01)
