"""Experiments that a server planned from past data reach their power, within five points, on fresh users."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize

from recgauge_server.inputs.outcome import Outcome
from recgauge_server.metrics.analysis import analyse
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.stopping_rule import StoppingRule
from tests.server.planning.shoppers import shoppers, visit_rates, visits

pytestmark = pytest.mark.slow

RUNS = 2000
POOL = 400_000
OUTCOMES = [
    Outcome("clicks", "clicks"),
    Outcome("bought", "bought"),
    Outcome("ratio(clicks, views)", "clicks", "ratio", "views"),
    Outcome("mean(revenue, cap=0.95)", "revenue", cap=0.95),
    Outcome("mean(clicks, cuped=earlier_views)", "clicks", cuped="earlier_views"),
]


@pytest.fixture(scope="module")
def history():
    return shoppers(np.random.default_rng(1), 50_000)


def intervals(outcome, pools, sizes):
    """The interval of the difference in each of many experiments, whose groups are drawn from the pools."""
    random = np.random.default_rng(2)
    for _ in range(RUNS):
        groups = {}
        for (name, size), pool in zip(sizes.items(), pools, strict=True):
            rows = random.integers(0, len(pool[outcome.column]), size)
            columns = (outcome.column, outcome.denominator, outcome.cuped)
            groups[name] = Observed(*(1.0 * pool[each][rows] if each else None for each in columns))
        yield analyse(outcome, groups, StoppingRule(0.95)).contrast(*sizes).estimate


def power(label, outcome, pools, plan, above=0.0):
    found = np.mean([each.low > above for each in intervals(outcome, pools, plan.users_by_group)])
    print(f"{label}: {plan.users:,} users, {found:.1%}")
    return found


def lift_before_cap(revenue, cap, capped_lift):
    """The lift in revenue that is this lift in capped revenue."""

    def excess(lift):
        limit = np.quantile([revenue, revenue * (1 + lift)], cap)
        return np.minimum(revenue * (1 + lift), limit).mean() / np.minimum(revenue, limit).mean() - 1 - capped_lift

    return optimize.brentq(excess, 0, 1, xtol=1e-4)


@pytest.mark.parametrize("outcome", OUTCOMES, ids=lambda each: each.text)
def test_a_metric_reaches_its_power(gauge, history, outcome):
    plan = gauge.plan_experiment(history, metrics=outcome.text, relative_difference=0.15)
    control = shoppers(np.random.default_rng(3), POOL)
    lift = lift_before_cap(control["revenue"], outcome.cap, 0.15) if outcome.cap else 0.15
    pools = control, shoppers(np.random.default_rng(3), POOL, lift)
    if outcome.cap:
        pools = control, {"revenue": control["revenue"] * (1 + lift)}
    assert power(outcome.text, outcome, pools, plan) == approx(0.8, abs=0.05)


def test_a_guardrail_holds_as_often_as_planned(gauge, history):
    plan = gauge.plan_experiment(history, primary="views", guardrails={"clicks": 0.2}, relative_difference=0.5)
    pool = shoppers(np.random.default_rng(3), POOL)
    assert power("guardrail", OUTCOMES[0], (pool, pool), plan, above=-0.2) == approx(0.8, abs=0.05)


def test_a_short_test_of_users_who_return_reaches_its_power_where_a_plan_on_all_of_them_does_not(gauge):
    random = np.random.default_rng(4)
    events = visits(random, 40_000, days=35)
    asked = {"metrics": "clicks", "difference": 0.45}
    plan = gauge.plan_experiment(events=events, window="7d", users_per_day=1500, **asked)

    def entrants(days, lift):
        """The users who visit within so many days. Their week holds that visit, and those that follow."""
        rates = visit_rates(random, 2 * POOL)
        rates = rates[random.exponential(size=len(rates)) < days * rates]
        week = 1 + random.poisson(7 * rates)
        return {"clicks": random.poisson(week * (1 + lift / week.mean()))}

    pools = entrants(plan.enrolment_days, 0), entrants(plan.enrolment_days, 0.45)
    naive = gauge.plan_experiment(entrants(28, 0), **asked)
    assert power(f"events, {plan.enrolment_days} days", OUTCOMES[0], pools, plan) == approx(0.8, abs=0.05)
    assert power("all entrants", OUTCOMES[0], pools, naive) < 0.75
