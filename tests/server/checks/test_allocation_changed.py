import numpy as np
import pytest
from pytest import approx
from scipy import stats

from tests.server.checks.experiment_logs import by_group, finding, ids, rows, run

CODE = "allocation_changed"
START = np.datetime64("2024-03-01")


def ramp(shares, users=3000):
    """A log in which B gets these shares on successive days, and each user's day. Only the day moves the outcome."""
    random = np.random.default_rng(len(shares))
    day = random.integers(0, len(shares), users)
    group = np.where(random.random(users) < np.asarray(shares)[day], "B", "A")
    return {"user": ids(random, users), "group": group, "y": day + random.normal(size=users)}, day


LOG, DAY = ramp([0.1, 0.1, 0.5, 0.5, 0.5])
SECONDS = 1_709_251_200 + DAY * 86_400 + np.random.default_rng(1).integers(0, 86_400, len(DAY))
LARGE, LARGE_DAY = ramp([0.5] * 9 + [0.65] + [0.5] * 4, users=60_000)
FIRING = {
    "timestamps": LOG | {"timestamp": SECONDS},
    "dates as text": LOG | {"Eingang": (START + DAY).astype(str)},
    "milliseconds": LOG | {"exposed_at": SECONDS * 1000},
    "numbered days": LOG | {"day_index": DAY},
    "dates as numbers": LOG | {"part": 20240301 + DAY},
    "a log for each group": by_group(LOG | {"seen": START + DAY}),
    "beside a harmless date": LOG | {"born": START - LOG["user"] % 9000, "seen": START + DAY},
    "a third group joins": LOG | {"group": np.where(DAY * (LOG["user"] % 2) > 3, "C", LOG["group"]), "ts": SECONDS},
    "one day of a large log": LARGE | {"date": START + LARGE_DAY},
}


@pytest.mark.parametrize("case", FIRING)
def test_changing_shares_withhold_the_verdict(gauge, case):
    result = run(gauge, FIRING[case])
    assert finding(result, CODE).severity == "severe"
    assert {each.verdict for each in result.differences} == {"withheld"}


def test_the_figures_are_the_shares_and_scipys_test(gauge):
    log, day = ramp([0.2, 0.4], users=800)
    found = finding(run(gauge, log | {"date": START + day}), CODE)
    is_b = log["group"] == "B"
    p_value = stats.chi2_contingency(stats.contingency.crosstab(day, is_b).count).pvalue
    shares = {"earlier_share": is_b[day == 0].mean(), "later_share": is_b[day == 1].mean()}
    assert found.figures == approx({**shares, "p_value": 2 * p_value}, rel=1e-6, abs=0)


@pytest.mark.parametrize(("shares", "users"), [([0.1] * 7, 3000), ([0.47, 0.53], 19_000), ([0.5] * 30, 200)])
def test_steady_shares_a_small_drift_and_noisy_days_pass(gauge, shares, users):
    log, day = ramp(shares, users)
    assert CODE in run(gauge, log | {"date": START + day}).passed


def test_users_who_return_more_in_one_group_are_not_new_again(gauge):
    log, day = ramp([0.5] * 4)
    returning = np.flatnonzero(log["group"] == "B")
    events = rows(log, np.concatenate([returning, np.arange(len(day))]))
    assert CODE in run(gauge, events | {"date": START + np.concatenate([day[returning] + 5, day])}).passed


@pytest.mark.parametrize("column", [{"last_visit": START + DAY}, {"days_active": DAY}, {"clicks_per_day": DAY}])
def test_what_the_variant_can_move_is_no_time_of_arrival(gauge, column):
    assert finding(run(gauge, LOG | column), CODE) is None


def test_unreadable_times_refuse_nothing(gauge):
    assert run(gauge, LOG | {"timestamp": ["soon"] * len(DAY)}).not_run[CODE] == "a readable time on every row"


def test_a_steady_period_by_itself_gets_its_verdict(gauge):
    log = FIRING["dates as text"]
    assert 'from "2024-03-03"' in finding(run(gauge, log), CODE).message
    result = run(gauge, rows(log, log["Eingang"] >= "2024-03-03"))
    assert (CODE in result.passed, result.differences[0].verdict) == (True, "inconclusive")
