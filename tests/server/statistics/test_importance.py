"""The interval under importance weights, against a slow reference and the Open Bandit logs."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from recgauge_server.statistics.importance import PaddedValue, Powers, weighted_estimate
from recgauge_server.statistics.jackknife import Spread, spread_of


def test_the_interval_is_the_jackknifes_padded_for_one_heavy_row():
    random = np.random.default_rng(0)
    weights, rewards = random.lognormal(0, 1, 400), (random.random(400) < 0.4).astype(float)
    clusters = 2 * random.integers(0, 60, 400)
    value = np.average(rewards, weights=weights)
    without = [np.average(rewards[clusters != each], weights=weights[clusters != each]) for each in set(clusters)]
    error = np.std(without) * np.sqrt(len(without) - 1)
    heavy = (weights**3).sum() / (weights**2).sum() / weights.sum()

    found = weighted_estimate(weights, rewards, (0, 1), clusters, 0.95)
    margin, up, down = stats.t.ppf(0.975, found.degrees_of_freedom) * error, heavy * (1 - value), heavy * value
    assert (found.value, found.error) == pytest.approx((value, error))
    assert found.high == pytest.approx(value + up + np.hypot(margin, 1.959964 * up))
    assert found.low == pytest.approx(value - down - np.hypot(margin, 1.959964 * down))


def test_weight_that_is_clearly_missing_might_have_earned_anything():
    weights, rewards = np.full(1000, 0.9), np.tile([0.0, 0, 0, 1], 250)
    plain = weighted_estimate(weights, rewards, (0, 1), None, 0.95)
    wider = weighted_estimate(weights, rewards, (0, 1), None, 0.95, mean_weight_should_be_one=True)
    assert (plain.low - wider.low, wider.high - plain.high) == pytest.approx((0.025, 0.075))


def test_a_value_that_rests_on_one_cluster_has_no_interval():
    found = weighted_estimate(np.array([2.0, 0, 0]), np.ones(3), (0, 1), None, 0.95)
    assert (found.value, found.low, found.reason) == (1, None, "the value rests on one user")


def test_the_powers_of_batches_add_up_to_those_of_the_whole():
    values = np.sort(np.random.default_rng(1).standard_t(3, 500)) * 1e120
    spread = sum(map(Powers.of, np.split(values, [7, 300])), Powers()).spread(0)
    assert vars(spread) == pytest.approx(vars(spread_of(values, 0)))


@pytest.mark.parametrize(("value", "error"), [(0.5, 0.1), (-0.6, 0.1), (0.3, 0.0)])
def test_the_p_value_is_the_level_at_which_the_interval_reaches_zero(value, error):
    padded = PaddedValue(value, Spread(error, 12), 0.08, 0.05, 0.02, 0.01)
    found = padded.estimate(1 - padded.p_value)
    assert min(abs(found.low), abs(found.high)) == pytest.approx(0, abs=1e-8)


def test_the_interval_on_the_open_bandit_log_is_the_expected_one(data):
    expected = json.loads((data / "open-bandit/expected.json").read_text())[
        "bts_men.csv under the uniform policy, 1/34"
    ]
    log = pd.read_csv(data / "open-bandit/bts_men.csv")
    weights, clicks = 1 / 34 / log.propensity_score.to_numpy(), log.click.to_numpy(float)
    found = weighted_estimate(weights, clicks, (0, 1), None, 0.95, mean_weight_should_be_one=True)
    assert [found.low, found.high] == pytest.approx(expected["snips_interval_by_methods_md"], abs=1e-9)
