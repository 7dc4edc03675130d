"""Equal systems are called different about 5% of the time, and by the usual shortcuts far more often.

Over 1,000 replications a sound test falls outside 1.5-8.5% about once in 10,000 seeds. The shortcuts are held to
the same band and must miss it, which shows that the check can fail.
"""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.power import TTestPower

from recgauge_server.statistics.adjustment import adjusted
from recgauge_server.statistics.contrast import detectable
from recgauge_server.statistics.omnibus import omnibus
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.randomisation import randomised
from recgauge_server.statistics.sample import Sample
from tests.server.statistics.shapes import SHAPES, UNIT, Rows, user_values

pytestmark = pytest.mark.slow

REPLICATIONS = 1000
LEAST, MOST = 0.015, 0.085
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def rejected(p_values):
    p_values = np.array(list(p_values), np.float64)
    assert len(p_values) == REPLICATIONS and not np.isnan(p_values).any()
    share = float((p_values < 0.05).mean())
    print(f"rejected {share:.1%}")
    return share


def closed_form(control, system):
    return Paired(control, system).contrast(0.95).p_value


def swapped(control, system, seed):
    paired = Paired(control, system)
    return randomised(paired, paired.contrast(0.95), 199, seed, lambda: None).p_value


def ndcg_scores(seed, users, hit_rates):
    """Shaped (replications, systems, users). Some users are easy for every system."""
    random = np.random.default_rng(seed)
    shape = (REPLICATIONS, len(hit_rates), users)
    chance = np.array(hit_rates)[:, None] * random.uniform(0, 2, (REPLICATIONS, 1, users))
    return (random.random(shape) < chance) * random.choice(DISCOUNTS, shape)


def bounded(scores):
    return [user_values(each, UNIT) for each in scores]


def test_equal_rankers_hold_the_band_under_both_tests():
    replications = list(map(bounded, ndcg_scores(1, 200, [0.3, 0.3])))
    assert LEAST <= rejected(closed_form(*pair) for pair in replications) <= MOST
    assert LEAST <= rejected(swapped(*pair, seed) for seed, pair in enumerate(replications)) <= MOST


def test_a_difference_in_rare_hits_is_covered_where_the_t_interval_is_not():
    scores, truth = ndcg_scores(2, 200, [0.001, 0.01]), 0.009 * DISCOUNTS.mean()
    found = [Paired(*bounded(pair)).contrast(0.95).estimate for pair in scores]
    differences = scores[:, 1] - scores[:, 0]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 1 - MOST
    assert np.mean([each.high - each.low for each in found]) < 2 * (2 * 1.96 * differences.mean(axis=1).std())
    margin = stats.t.ppf(0.975, 199) * stats.sem(differences, axis=1)
    assert np.mean(abs(differences.mean(axis=1) - truth) <= margin) < 1 - MOST


def equal_predictors(random, systems, users=200):
    """Users have lognormal numbers of rows, and each system happens to suit some users better than others."""
    user = np.arange(users).repeat(np.ceil(random.lognormal(1.2, 0.9, users)).astype(int))
    truth = random.normal(size=len(user))
    label = truth + random.normal(size=len(user)) > 0
    predictions = truth + random.lognormal(0, 0.5, (systems, users))[:, user] * random.normal(size=(systems, len(user)))
    return [Rows(user, user, truth, predicted, label, predicted) for predicted in predictions]


@pytest.fixture(scope="module")
def clustered():
    random = np.random.default_rng(3)
    return [equal_predictors(random, 3) for _ in range(REPLICATIONS)]


@pytest.mark.parametrize("metric", ["rmse", "auc"])
def test_equal_predictors_of_clustered_rows_hold_the_band_under_every_test(clustered, metric):
    replications = [[SHAPES[metric].sample(rows) for rows in systems] for systems in clustered]
    assert LEAST <= rejected(closed_form(*samples[:2]) for samples in replications) <= MOST
    assert LEAST <= rejected(swapped(*samples[:2], seed) for seed, samples in enumerate(replications)) <= MOST
    assert LEAST <= rejected(omnibus(metric, samples).p_value for samples in replications) <= MOST


def test_control_testing_or_swapping_rows_misses_the_band(clustered):
    by_row = [[user_values(rows.error**2) for rows in systems[:2]] for systems in clustered]
    assert rejected(closed_form(*pair) for pair in by_row) > MOST
    assert rejected(swapped(*pair, seed) for seed, pair in enumerate(by_row)) > MOST


def test_many_equal_systems_hold_the_band_only_once_adjusted():
    replications = list(map(bounded, ndcg_scores(4, 200, [0.3] * 5)))
    p_values = np.array([[closed_form(control, each) for each in others] for control, *others in replications])
    assert LEAST <= rejected(omnibus("ndcg", samples).p_value for samples in replications) <= MOST
    for adjustment in ("holm", "benjamini_hochberg"):
        assert LEAST <= rejected(adjusted(each, adjustment).min() for each in p_values) <= MOST
    assert rejected(p_values.min(axis=1)) > MOST


def test_folds_that_share_users_hold_the_band_where_a_t_test_over_folds_does_not():
    random = np.random.default_rng(5)
    scores = random.normal(size=(REPLICATIONS, 2, 5, 200)) + random.normal(0, 0.6, (REPLICATIONS, 2, 1, 200))
    pooled = ([Sample.joined([user_values(fold) for fold in folds]) for folds in systems] for systems in scores)
    assert LEAST <= rejected(closed_form(*pair) for pair in pooled) <= MOST
    by_fold = scores.mean(axis=3)
    assert rejected(stats.ttest_rel(by_fold[:, 0], by_fold[:, 1], axis=1).pvalue) > MOST


@pytest.mark.parametrize("shift", [0.14, detectable(200**-0.5, 0.95, 199)], ids=["half", "detectable"])
def test_power_is_close_to_theory(shift):
    differences = np.random.default_rng(6).normal(shift, 1, (REPLICATIONS, 200))
    control, systems = user_values(np.zeros(200)), list(map(user_values, differences))
    theory = approx(TTestPower().power(shift, 200, 0.05), abs=0.05)
    assert rejected(closed_form(control, each) for each in systems) == theory
    assert rejected(swapped(control, each, seed) for seed, each in enumerate(systems)) == theory


def test_under_one_clean_request_in_fifty_carries_a_warning(gauge):
    warned = []
    for seed in range(100):
        world = gauge.simulate(users=200, items=100, seed=seed, models={"old": 0.9, "new": 0.9})
        result = gauge.compare(
            test=world.test,
            train=world.train,
            recommendations=world.recommendations,
            predictions=world.predictions,
            metrics=["ndcg@10", "rmse"],
            baselines=True,
            control="old",
        )
        warned += [codes] if (codes := [each.code for each in result.findings if each.severity != "note"]) else []
    assert len(warned) < 2, warned
