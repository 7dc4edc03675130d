"""A simulated experiment has the effect that it says it has."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import recgauge

DAY = 86_400


@pytest.fixture(scope="module")
def made(gauge):
    return gauge.simulate_experiment(users=60_000, days=14, effect=1, effect_on={"tv": -0.8}, half_life=2)


@pytest.fixture(scope="module")
def joined(made):
    """The users who were followed for four days, and their events by day since assignment."""
    users = pd.DataFrame(made.assignments)
    users = users[users["timestamp"] + 4 * DAY <= made.events["timestamp"].max()]
    events = pd.DataFrame(made.events).merge(users, on="user", suffixes=("", "_assigned"))
    return users, events.assign(day=(events["timestamp"] - events["timestamp_assigned"]) // DAY + 1)


def lift(joined, outcome, first, last, device="all"):
    users, events = (table[(table["device"] == device) | (device == "all")] for table in joined)
    events = events[events["day"].between(first, last)]
    values = events["revenue"] if outcome == "revenue" else events["event"] == outcome
    means = values.groupby(events["group"]).sum() / users.groupby("group").size()
    return means["B"] / means["A"] - 1


def test_the_truth_is_the_mean_of_the_fading_effect(made):
    # In one half life, the mean of 2^-t is 1 / (2 ln 2). A fifth of the users are on tv.
    assert made.true_lift(2, "phone") == approx(0.5 / np.log(2))
    assert made.true_lift(2) == approx((0.8 - 0.2 * 0.8) * 0.5 / np.log(2))
    with pytest.raises(KeyError, match="1 to 14 whole days"):
        made.true_lift(15)


@pytest.mark.parametrize("device", ["all", "phone", "tv"])
def test_the_events_show_the_true_lift(made, joined, device):
    assert lift(joined, "click", 1, 4, device) == approx(made.true_lift(4, device), abs=0.07)
    assert lift(joined, "revenue", 1, 4, device) == approx(made.true_lift(4, device), abs=0.14)


def test_the_effect_fades_as_the_truth_says(made, joined):
    truth = pd.DataFrame(made.truth).query("device == 'all' and day <= 4")
    assert [lift(joined, "click", day, day) for day in truth["day"]] == approx(list(truth["lift_that_day"]), abs=0.09)


def test_views_and_the_time_before_assignment_are_untouched(joined):
    assert (lift(joined, "view", 1, 4), lift(joined, "click", -13, 0)) == approx((0, 0), abs=0.04)


def test_a_users_past_predicts_their_future(joined):
    events = joined[1]
    counts = pd.crosstab(events["user"], events["day"] > 0)
    assert counts.corr().iloc[0, 1] > 0.5


def test_the_command_writes_the_tables_of_the_same_seed(gauge, cli, tmp_path):
    flags = "--experiment --users 50 --days 3 --effect 0 --effect-on tv=0.5 --seed 4"
    cli("simulate", "--out", tmp_path, *flags.split(), check=True)
    made = gauge.simulate_experiment(users=50, days=3, effect=0, effect_on={"tv": 0.5}, seed=4)
    for name in ("assignments", "events", "truth"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"{name}.csv"), pd.DataFrame(getattr(made, name)))
    assert (made.true_lift(3, "phone"), made.true_lift(3)) == (0, approx(0.1))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"users": 1}, "at least 2"),
        ({"users": 10**9}, "max-simulated-rows"),
        ({"days": 0}, "from 1 to 366"),
        ({"effect": float("nan")}, "from -1 to 10"),
        ({"effect_on": {"tv": -2}}, "from -1 to 10"),
        ({"effect_on": {"watch": 0.1}}, "phone, desktop, tv"),
        ({"half_life": 0}, "half_life is 0"),
    ],
)
def test_options_out_of_range_are_refused(gauge, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.simulate_experiment(**options)


@pytest.mark.parametrize(
    ("flags", "words"), [("--effect 0.2", "Add --experiment"), ("--experiment --items 9", "takes only")]
)
def test_a_flag_of_the_other_kind_of_simulation_is_refused(cli, tmp_path, flags, words):
    assert words in cli("simulate", "--out", tmp_path, *flags.split()).stderr
