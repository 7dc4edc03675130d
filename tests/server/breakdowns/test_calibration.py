"""Seeded simulations. With 1,000 runs, a sound test's false positives are between 1.5% and 8.5%.

They call the engine directly, for speed. Each usual shortcut is run on the same data, and must fail.
"""

from datetime import date, timedelta

import numpy as np
import pytest

from recgauge_server.arrays.hashing import scramble
from recgauge_server.experiments.over_time import RandomisedUnits, timed_experiment
from recgauge_server.experiments.snapshots import Snapshots
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.inputs.timeline import Timeline
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import Arm, arms_of
from recgauge_server.statistics.heterogeneity import cochran_q
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.stopping_rule import StoppingRule

pytestmark = pytest.mark.slow

RUNS, FEWEST, MOST = 1000, 0.015, 0.085
ONE_LOOK, DAY, PAIR = StoppingRule(0.95), 86_400, ("A", "B")
Y = Outcome("y", "y")


def share(name, flags):
    print(f"{name} {np.mean(flags):.1%}", end="; ")
    return np.mean(flags)


def across_segments(draw, sizes, effects):
    """Whether the test finds that the effect varies, and whether some segments are significant and others not."""
    groups = [
        {"A": Observed(draw(size, 0)), "B": Observed(draw(size, effect))}
        for size, effect in zip(sizes, effects, strict=True)
    ]
    contrasts = [welch.contrast(*arms_of(own, guarded=True).values(), ONE_LOOK) for own in groups]
    estimates = [each.estimate for each in contrasts]
    test = cochran_q([each.value for each in estimates], [Spread(e.error, e.degrees_of_freedom) for e in estimates])
    return test.p_value < 0.05, len({each.p_value < 0.05 for each in contrasts}) > 1


@pytest.mark.parametrize("outcome", ["conversions", "revenue"])
def test_the_test_across_segments_holds_where_counting_significant_segments_does_not(outcome):
    random, sizes = np.random.default_rng(1), (1200, 500, 200, 100)

    def draw(size, effect):
        bought = random.random(size) < 0.15 + effect
        return bought * (random.lognormal(0, 0.8, size) if outcome == "revenue" else 1.0)

    varies, naive = zip(*(across_segments(draw, sizes, [0.05] * 4) for _ in range(RUNS)), strict=True)
    assert FEWEST < share("same effect", varies) < MOST
    assert share("naive", naive) > 0.5
    assert share("planted", [across_segments(draw, sizes, [0, 0.15, 0, 0.15])[0] for _ in range(100)]) > 0.8


def followed(random, control, system, users=1400, days=9, cohorts=0.0):
    """An experiment in which users' daily rates are their own level times that of their group and age.

    With `cohorts`, the system adds that much for the users who came late, on all their days.
    """
    came, is_b = random.integers(0, (days - 3) * DAY, users), np.arange(users) % 2 == 1
    rates = np.where(is_b[:, None], system, control) + (cohorts * is_b * (came > 4 * DAY))[:, None]
    counts = random.poisson(rates * random.gamma(2, 0.5, (users, 1)))
    user, age = np.nonzero(counts)
    times = came[user] + age * DAY + random.integers(0, DAY, len(user))
    seen = times < days * DAY
    events = user[seen].astype(np.int32), times[seen], 1.0 * counts[user, age][seen]
    timeline = Timeline(DAY, came, days * DAY, None, lambda readers: readers[0][1](*events))
    members = {"A": np.flatnonzero(~is_b), "B": np.flatnonzero(is_b)}
    hashes = scramble(random.integers(0, 10**9, users))
    return timed_experiment(timeline, members, RandomisedUnits(hashes, dict.fromkeys(PAIR, users // 2)), [Y])


def fading_in(experiment):
    return experiment.fading(Y, [PAIR], ONE_LOOK)[PAIR]


def effect_in(experiment):
    return experiment.effects(Analysis(Y, ONE_LOOK, {}), [PAIR], None)[PAIR]


def test_a_steady_lift_among_users_who_do_less_and_less_is_not_taken_for_fading():
    random, rates = np.random.default_rng(2), 2 * 0.6 ** np.arange(9)
    tests = [fading_in(followed(random, rates, 1.4 * rates)) for _ in range(RUNS)]
    assert FEWEST < share("fading", [each.p_value < 0.05 for each in tests]) < MOST
    assert share("finding", [each.p_value < 0.01 for each in tests]) < 0.025
    assert share("naive", [each.late.high < each.early.low for each in tests]) > 0.5


def test_a_larger_effect_on_latecomers_is_not_taken_for_fading_and_a_planted_one_is_found():
    random, rates = np.random.default_rng(3), np.ones(9)
    experiments = (followed(random, rates, rates + 0.4, cohorts=1.5) for _ in range(RUNS + 50))
    by_age = [effect_in(next(experiments)).since_assignment for _ in range(50)]
    assert FEWEST < share("fading", [fading_in(each).p_value < 0.05 for each in experiments]) < MOST
    assert share("naive", [own[5].estimate.high < own[0].estimate.low for own in by_age]) > 0.5
    planted = [fading_in(followed(random, rates, 1 + 0.6 * 0.5 ** np.arange(9))) for _ in range(100)]
    assert share("planted", [each.p_value < 0.01 for each in planted]) > 0.9


def test_the_cumulative_band_holds_at_all_dates_together_where_an_interval_for_each_does_not():
    random, rates = np.random.default_rng(4), np.full(14, 0.5)
    looks = [effect_in(followed(random, rates, rates, users=600, days=14)).cumulative for _ in range(300)]
    assert share("band", [any(not at.estimate.low <= 0 <= at.estimate.high for at in own) for own in looks]) < 0.05
    assert (
        share("naive", [any(abs(at.estimate.value) > 1.96 * at.estimate.error for at in own) for own in looks]) > 0.15
    )
    assert max((own[-1].estimate.high - own[-1].estimate.value) / own[-1].estimate.error for own in looks) < 3.3


def test_snapshots_of_a_steady_effect_are_not_taken_for_fading():
    random, users = np.random.default_rng(5), 3000 * np.arange(1, 7)

    def p_value(rates_of_b):
        rates = {"A": [0.1] * 6, "B": rates_of_b}
        means = {group: np.cumsum(random.binomial(3000, own)) / users for group, own in rates.items()}
        arms = {
            date(2026, 3, 1) + timedelta(day): {
                group: Arm(count, own[day], Spread((own[day] * (1 - own[day]) / (count - 1)) ** 0.5, count - 1))
                for group, own in means.items()
            }
            for day, count in enumerate(users.tolist())
        }
        return Snapshots(arms).effect(*PAIR, ONE_LOOK, None).fading.p_value

    assert FEWEST < share("fading", [p_value([0.13] * 6) < 0.05 for _ in range(RUNS)]) < MOST
    assert share("planted", [p_value([0.15, 0.13, 0.11, 0.1, 0.1, 0.1]) < 0.01 for _ in range(100)]) > 0.9
