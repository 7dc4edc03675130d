"""Equal configurations, each trained several times, seldom get a winner. By users alone they often do."""

import numpy as np
import pytest

from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.sums import Mean
from tests.server.statistics.shapes import POSITIVE, UNIT, user_values

pytestmark = pytest.mark.slow

DEALS, USERS, MOST = 1000, 400, 0.085
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def over_runs(values, statistic, average, bounds):
    """The sample of values shaped (runs, users)."""
    runs, users = values.shape
    user, run = np.arange(users).repeat(runs), np.tile(np.arange(runs), users)
    return Sample(user, None, [values.T.ravel()], statistic, average, bounds, run=run)


def ndcg_deal(random, runs):
    """Two sides' scores. Some users are easy for every run, and a run's quality varies by 15%."""
    chance = 0.25 * random.uniform(0, 2, USERS) * random.normal(1, 0.15, (2, runs, 1))
    return (random.random(chance.shape) < chance) * random.choice(DISCOUNTS, chance.shape)


def has_winner(sides):
    return Paired(*sides).contrast(0.95).p_value < 0.05


@pytest.mark.parametrize("runs", [3, 5])
def test_equal_rankers_hold_the_band_only_if_their_runs_count(runs):
    random, outcomes = np.random.default_rng(runs), []
    for _ in range(DEALS):
        deal = ndcg_deal(random, runs)
        sides = [over_runs(side, Mean(), "user", UNIT) for side in deal]
        own = estimate(sides[0], 0.95)
        by_users = [user_values(side.mean(axis=0), UNIT) for side in deal]
        outcomes.append((has_winner(sides), has_winner(by_users), own.low <= 0.25 * DISCOUNTS.mean() <= own.high))
    with_runs, users_alone, covered = np.mean(outcomes, axis=0)
    print(f"{runs} runs: winners {with_runs:.1%}, by users alone {users_alone:.1%}; a value is covered {covered:.1%}")
    assert 0.015 <= with_runs <= MOST < users_alone
    assert covered >= 1 - MOST


@pytest.mark.parametrize("runs", [3, 5])
def test_equal_predictors_hold_the_band_on_a_pooled_metric_only_if_their_runs_count(runs):
    random, rmse, outcomes = np.random.default_rng(runs), Mean(finish=np.sqrt), []
    for _ in range(DEALS):
        noise = random.normal(0.5, 0.1, (2, runs, 1)) * random.normal(size=(2, runs, USERS))
        squares = np.square(random.normal(size=USERS) + noise)
        sides = [over_runs(side, rmse, "global", POSITIVE) for side in squares]
        by_users = [Sample(np.arange(USERS), None, [side.mean(axis=0)], rmse, "global", POSITIVE) for side in squares]
        outcomes.append((has_winner(sides), has_winner(by_users)))
    with_runs, users_alone = np.mean(outcomes, axis=0)
    print(f"{runs} runs, RMSE: winners {with_runs:.1%}, by users alone {users_alone:.1%}")
    assert 0.015 <= with_runs <= MOST < users_alone
