"""What the simulator says of its sessions."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import recgauge

SIZE = {"users": 1500, "items": 120, "sessions_per_user": 8, "rows_per_user": 24}
MODELS = {"noise": 0, "old": 0.8, "same": 0.8, "on_tv": 0.8, "on_drama": 0.8, "truth": 1}


@pytest.fixture(scope="module")
def made(gauge):
    return gauge.simulate(**SIZE, models=MODELS, loses_on={"on_tv": "tv", "on_drama": "drama"})


def found(made, model):
    """The test rows, with whether the session's list holds each."""
    rows = pd.DataFrame(made.test).merge(pd.DataFrame(made.recommendations[model]), how="left")
    return rows.assign(hit=rows["rank"].notna())


def test_sessions_are_uneven_and_whole_and_do_not_overlap(made):
    log = pd.DataFrame(made.interactions)
    sessions = log.groupby("session").agg(
        user=("user", "first"), start=("timestamp", "min"), end=("timestamp", "max"), rows=("item", "size")
    )
    counts = sessions.groupby("user").size()
    assert (counts.mean(), sessions["rows"].mean()) == (approx(8, rel=0.05), approx(3, rel=0.05))
    assert counts.quantile(0.9) > 4 * counts.quantile(0.1)
    assert (log.groupby("session")[["user", "device"]].nunique() == 1).all(axis=None)
    assert not log.duplicated(["session", "item"]).any()
    assert not (sessions["start"] <= sessions.groupby("user")["end"].shift()).any()
    assert set(made.train["session"]).isdisjoint(made.test["session"])
    assert made.train["timestamp"].max() < made.test["timestamp"].min()
    assert len(set(made.test["session"])) == approx(len(sessions) / 5, abs=1)


def test_rows_after_a_users_first_session_repeat_as_often_as_asked(made):
    log = pd.DataFrame(made.interactions)
    is_later = log["session"] > log.groupby("user")["session"].transform("min")
    assert log.duplicated(["user", "item"])[is_later].mean() == approx(0.3, abs=0.015)


def test_without_repeats_no_list_holds_an_earlier_item(gauge):
    made = gauge.simulate(users=80, items=30, rows_per_user=12, sessions_per_user=4, repeat_share=0)
    log = pd.DataFrame(made.interactions)
    assert not log.duplicated(["user", "item"]).any()
    both = pd.DataFrame(made.recommendations["weak"]).merge(log, on=["user", "item"], suffixes=("", "_had"))
    assert len(both) > 20 and (both["session_had"] >= both["session"]).all()


def test_each_test_session_has_a_list_and_each_row_a_prediction(made):
    lists = pd.DataFrame(made.recommendations["old"])
    assert set(lists["session"]) == set(made.test["session"])
    assert set(lists.groupby("session")["item"].nunique()) == {10}
    for name in ("user", "session", "item"):
        np.testing.assert_equal(made.predictions["old"][name], made.test[name])


def test_quality_orders_the_models(made):
    noise, old, same, truth = (found(made, model)["hit"].mean() for model in ("noise", "old", "same", "truth"))
    assert noise == approx(10 / 120, abs=0.015)
    assert noise + 0.1 < old < truth - 0.05
    assert same == approx(old, abs=0.025)


def test_of_two_equal_models_one_suits_a_user_better_in_session_after_session(made):
    rows = found(made, "old")
    rows["gain"] = rows["hit"].astype(int) - found(made, "same")["hit"]
    gains = rows.groupby(["user", "session"])["gain"].mean()
    assert gains.corr(gains.groupby("user").shift()) > 0.03


@pytest.mark.parametrize("model", ["on_tv", "on_drama"])
def test_a_model_loses_in_its_planted_slice_and_nowhere_else(made, model):
    dramas = made.items["item"][["drama" in names for names in made.items["categories"]]]
    inside = made.test["device"] == "tv" if model == "on_tv" else np.isin(made.test["item"], dramas)
    gain = found(made, model)["hit"].astype(int) - found(made, "old")["hit"]
    assert gain[inside].mean() < -0.15
    assert gain[~inside].mean() > -0.025


def test_a_further_model_or_a_planted_slice_changes_nothing_else(gauge, made):
    again = gauge.simulate(**SIZE, models={"old": 0.8})
    np.testing.assert_equal(again.interactions, made.interactions)
    np.testing.assert_equal(again.recommendations["old"], made.recommendations["old"])


def test_the_smallest_world_has_sessions(gauge):
    made = gauge.simulate(users=2, items=2, rows_per_user=1, sessions_per_user=1)
    assert (len(made.train["item"]), len(made.test["item"]), len(made.recommendations["weak"]["item"])) == (1, 1, 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"repeat_share": 0.2}, "Set sessions_per_user"),
        ({"loses_on": {"weak": "tv"}}, "Set sessions_per_user"),
        ({"sessions_per_user": 0}, "from 1 to rows_per_user"),
        ({"sessions_per_user": float("nan")}, "from 1 to rows_per_user"),
        ({"sessions_per_user": 4, "repeat_share": 1}, "under 1"),
        ({"sessions_per_user": 4, "loses_on": {"new": "tv"}}, 'the model "new"'),
        ({"sessions_per_user": 4, "loses_on": {"weak": "radio"}}, "phone, desktop, tv"),
    ],
)
def test_a_bad_option_is_refused(gauge, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.simulate(**options)


def test_the_command_writes_what_the_call_returns(gauge, cli, tmp_path):
    flags = ("--users", "40", "--sessions-per-user", "5", "--repeat-share", "0.5", "--loses-on", "weak=tv")
    cli("simulate", "--out", tmp_path, *flags, check=True)
    made = gauge.simulate(users=40, sessions_per_user=5, repeat_share=0.5, loses_on={"weak": "tv"})
    assert pd.read_csv(tmp_path / "recommendations_weak.csv").equals(pd.DataFrame(made.recommendations["weak"]))
