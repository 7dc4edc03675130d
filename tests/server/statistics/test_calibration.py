"""95% intervals cover the truth about 95% of the time, and the usual shortcuts do not.

Over 1,000 replications a sound method falls outside 91.5-98.5% about once in 10,000 seeds. The shortcuts are
held to the same bands and must miss them, which shows that the check can fail.
"""

import dataclasses

import numpy as np
import pytest
from scipy import stats

from recgauge_server.statistics.estimating import estimate
from tests.server.statistics.shapes import SHAPES, UNIT, clustered_rows, ratio_of_sums, user_values

pytestmark = pytest.mark.slow

REPLICATIONS = 1000
LEAST, MOST = 0.915, 0.985
LEAST_WITH_30_USERS = 0.90
POPULATION = 30_000

# A hit is equally likely at each of ten ranks.
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def bounds_of(sample):
    result = estimate(sample, 0.95)
    return result.low, result.high


def coverage(intervals, truth):
    """A missing interval counts as a miss."""
    low, high = np.array(list(intervals), np.float64).T
    assert len(low) == REPLICATIONS
    share = float(((low <= truth) & (truth <= high)).mean())
    print(f"coverage {share:.1%}")
    return share


def assert_in_band(share, users):
    if users >= 200:
        assert LEAST <= share <= MOST
    else:
        assert share >= LEAST_WITH_30_USERS


def ndcg_scores(seed, users, hit_rate):
    random = np.random.default_rng(seed)
    shape = (REPLICATIONS, users)
    return (random.random(shape) < hit_rate) * random.choice(DISCOUNTS, shape), hit_rate * DISCOUNTS.mean()


@pytest.mark.parametrize("users", [30, 200, 2000])
def test_bounded_means_with_common_hits_are_covered(users):
    scores, truth = ndcg_scores(1, users, 0.3)
    assert_in_band(coverage((bounds_of(user_values(each, UNIT)) for each in scores), truth), users)


@pytest.mark.parametrize(("users", "hit_rate"), [(30, 0.05), (200, 0.01), (2000, 0.005)])
def test_bounded_means_with_rare_hits_are_covered_without_being_vague(users, hit_rate):
    scores, truth = ndcg_scores(2, users, hit_rate)
    intervals = [bounds_of(user_values(each, UNIT)) for each in scores]
    assert coverage(intervals, truth) >= (LEAST if users >= 200 else LEAST_WITH_30_USERS)
    true_error = np.sqrt((hit_rate * np.square(DISCOUNTS).mean() - truth**2) / users)
    assert np.diff(intervals).mean() < 2 * (2 * 1.96 * true_error)


@pytest.mark.parametrize(("users", "hit_rate"), [(30, 0.05), (200, 0.01)])
def test_control_a_t_interval_misses_the_band_on_rare_hits(users, hit_rate):
    scores, truth = ndcg_scores(2, users, hit_rate)
    mean, margin = scores.mean(axis=1), stats.t.ppf(0.975, users - 1) * stats.sem(scores, axis=1)
    assert coverage(zip(mean - margin, mean + margin, strict=True), truth) < LEAST_WITH_30_USERS


@pytest.mark.parametrize("users", [30, 200])
def test_unbounded_means_are_covered(users):
    values = np.random.default_rng(3).gamma(2.0, 1.5, (REPLICATIONS, users))
    assert_in_band(coverage((bounds_of(user_values(each)) for each in values), 2.0 * 1.5), users)


@pytest.mark.parametrize("users", [30, 200])
def test_ratios_of_sums_are_covered(users):
    random = np.random.default_rng(4)
    best = random.lognormal(0, 0.8, (REPLICATIONS, users))
    utility = best * random.beta(1, 3, best.shape)
    assert_in_band(coverage(map(bounds_of, map(ratio_of_sums, utility, best)), 1 / 4), users)


@pytest.fixture(scope="module")
def population():
    """Users are drawn from these with replacement, so a metric's value here is the truth."""
    return clustered_rows(np.random.default_rng(5), POPULATION)


def draws(population, users):
    random = np.random.default_rng(users)
    sizes = np.bincount(population.user)
    starts = np.cumsum(sizes) - sizes
    for chosen in random.integers(POPULATION, size=(REPLICATIONS, users)):
        user = np.repeat(np.arange(users), sizes[chosen])
        place = np.arange(len(user)) - np.searchsorted(user, user)
        yield dataclasses.replace(population[starts[chosen][user] + place], user=user)


@pytest.mark.parametrize("users", [30, 200])
@pytest.mark.parametrize("name", SHAPES)
def test_pooled_rows_of_clustered_users_are_covered(population, name, users):
    shape = SHAPES[name]
    intervals = (bounds_of(shape.sample(rows)) for rows in draws(population, users))
    assert_in_band(coverage(intervals, shape.reference(population)), users)


@pytest.mark.parametrize("name", ["mae", "rmse", "log_loss", "auc", "pearson"])
def test_control_rows_taken_as_independent_miss_the_band(population, name):
    shape = SHAPES[name]
    unclustered = (dataclasses.replace(rows, user=np.arange(len(rows.user))) for rows in draws(population, 200))
    assert coverage((bounds_of(shape.sample(rows)) for rows in unclustered), shape.reference(population)) < LEAST


@pytest.fixture(scope="module")
def long_tail():
    """One row per user and item, in a catalog so large that most observed items have a single row."""
    random = np.random.default_rng(6)
    rows = clustered_rows(random, POPULATION, items=5000)
    rows = rows[np.unique(rows.user * 5000 + rows.item, return_index=True)[1]]
    return list(draws(rows, 200))


def item_means(rows, losses):
    _, item, counts = np.unique(rows.item, return_inverse=True, return_counts=True)
    return np.bincount(item, losses) / counts, item, counts


@pytest.mark.parametrize(("name", "power"), [("mae", 1), ("rmse", 2)])
def test_per_item_averages_cover_their_expected_value_at_this_number_of_users(long_tail, name, power):
    truth = np.mean([(item_means(rows, abs(rows.error) ** power)[0] ** (1 / power)).mean() for rows in long_tail])
    assert_in_band(coverage((bounds_of(SHAPES[name].sample(rows, "item")) for rows in long_tail), truth), 200)


def test_control_the_textbook_per_item_influence_misses_the_band(long_tail):
    values, margins = np.empty((2, REPLICATIONS))
    for at, rows in enumerate(long_tail):
        means, item, counts = item_means(rows, abs(rows.error))
        influence = np.bincount(rows.user, (abs(rows.error) - means[item]) / counts[item]) / len(means)
        values[at], margins[at] = means.mean(), stats.t.ppf(0.975, 199) * np.linalg.norm(influence)
    assert coverage(zip(values - margins, values + margins, strict=True), values.mean()) < LEAST


def test_intervals_from_the_real_server_cover_the_truth(gauge, population):
    """Each replication is a segment, so that a few calls serve them all."""
    users, per_call = 200, 100
    replications = list(draws(population, users))
    intervals = []
    for first in range(0, REPLICATIONS, per_call):
        batch = replications[first : first + per_call]
        everyone = np.arange(users * per_call)
        result = gauge.evaluate(
            predictions={
                "user": np.concatenate([rows.user + at * users for at, rows in enumerate(batch)]),
                "rating": np.concatenate([rows.rating for rows in batch]),
                "prediction": np.concatenate([rows.predicted for rows in batch]),
            },
            users={"user": everyone, "replication": everyone // users},
            segment_by=["replication"],
            metrics=["rmse"],
        )
        intervals += [(segment.low, segment.high) for segment in result["rmse"].segments]
    assert_in_band(coverage(intervals, SHAPES["rmse"].reference(population)), users)
