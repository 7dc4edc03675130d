"""Interleaving keeps its rate of false positives where a test of single clicks does not, and finds a real edge."""

import numpy as np
import pytest
from scipy import stats

from recgauge_server.statistics.preference import Credits, p_of_no_lead
from tests.server.interleaving.drafts import drafted

pytestmark = pytest.mark.slow


def credits_of(log):
    user = log["user"] // 7919
    return Credits(*(np.bincount(user, log["click"] * (log["team"] == team)) for team in "AB"))


@pytest.mark.parametrize(("taste", "naive_fails"), [(0, False), (1.5, True)])
def test_equal_rankers_differ_one_time_in_twenty(taste, naive_fails):
    by_user, by_total, by_click = [], [], []
    for seed in range(1000):
        credits = credits_of(drafted(seed, users=200, taste=taste))
        by_user.append(credits.preferences.contrast(0.95).p_value < 0.05)
        by_total.append(credits.totals.contrast(0.95).side != 0)
        clicks = credits.system.sum(), credits.control.sum()
        by_click.append(stats.norm.sf(abs(clicks[0] - clicks[1]) / sum(clicks) ** 0.5) < 0.025)
    print(f"By user {np.mean(by_user):.1%}, by total {np.mean(by_total):.1%}, by click {np.mean(by_click):.1%}")
    assert 0.015 <= np.mean(by_user) <= 0.085
    assert 0.015 <= np.mean(by_total) <= 0.085
    assert (np.mean(by_click) > 0.085) == naive_fails


def test_a_planted_edge_is_found():
    sides = [
        credits_of(drafted(seed, 1000, edge=0.3, taste=0.5)).preferences.contrast(0.95).side for seed in range(200)
    ]
    print(f"Found in {sides.count(1) / len(sides):.1%}")
    assert sides.count(1) >= 180 and -1 not in sides


def test_a_fair_draft_is_seldom_called_unbalanced_even_with_one_coin_for_each_user():
    by_user, by_list = [], []
    for seed in range(1000):
        random = np.random.default_rng(seed)
        leads = np.ceil(random.lognormal(1, 1, 200)) * random.choice([-1, 1], 200)
        by_user.append(p_of_no_lead(leads) < 0.001)
        by_list.append(stats.norm.sf(abs(leads.sum()) / np.abs(leads).sum() ** 0.5) < 0.0005)
    assert np.mean(by_user) <= 0.005 and np.mean(by_list) > 0.1
