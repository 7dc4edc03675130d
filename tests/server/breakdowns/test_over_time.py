"""The effect over time, against a table of every user's every day."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import recgauge
from recgauge_server.experiments import series
from recgauge_server.results.breakdowns import EffectAt, EffectOverTime
from recgauge_server.results.differences import Difference
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.fading import Fading
from recgauge_server.statistics.intervals import Estimate
from tests.server.experiments.logs import fired

DAY, START = 86_400, 1_767_225_600  # 2026-01-01.
SERIES = ("by_day", "since_assignment", "cumulative")


def tables_of(users=400, days=12, seed=0):
    """Times are whole multiples of six hours, so that many events lie on the edge of a day or a window."""
    random = np.random.default_rng(seed)
    ids, came = random.choice(10**9, users, replace=False), START + random.integers(1, 4 * days, users) * DAY // 4
    assignments = pd.DataFrame({"user": ids, "group": random.choice(["A", "B"], users), "timestamp": came})
    user = np.repeat(ids, random.poisson(random.gamma(2, 10, users)))
    time = START + random.integers(0, 4 * days, len(user)) * DAY // 4
    events = pd.DataFrame({"user": user, "timestamp": time, "y": random.exponential(3, len(user))})
    return {"assignments": assignments, "events": events.sample(frac=1, random_state=0)}


def reference(assignments, events, window):
    """For each series and day, each user's outcome, by group."""
    until = max(assignments.timestamp.max(), events.timestamp.max())
    users = assignments.set_index("user").rename(columns={"timestamp": "came"})
    users = users[users.came + (window or 0) <= until].assign(
        left=lambda own: own.came + window if window else until + 1
    )
    rows = events.join(users, on="user", how="inner").query("came <= timestamp < left")

    def outcomes(who, counted):
        sums = rows[counted].groupby("user").y.sum().reindex(users.index, fill_value=0)
        return [sums[who & (users.group == group)] for group in "AB"]

    found = {name: {} for name in SERIES}
    for day in range(40):
        start, end = START + day * DAY, START + (day + 1) * DAY
        present = (users.came < end) & (users.left > start)
        if present.any():
            found["by_day"][day] = outcomes(present, (rows.timestamp >= start) & (rows.timestamp < end))
            found["cumulative"][day] = outcomes(users.came < end, rows.timestamp < end)
        if (observed := users.came + (day + 1) * DAY <= users.left).any():
            found["since_assignment"][day] = outcomes(observed, (rows.timestamp - rows.came) // DAY == day)
    return found


def numbers(effect):
    return [
        number for name in SERIES for at in getattr(effect, name) for number in (at.day, at.users, at.value, at.low)
    ] + [effect.fading.p_value]


@pytest.mark.parametrize("window", [None, 5 * DAY, 3 * DAY + DAY // 2])
def test_every_point_is_that_of_a_table_of_users_by_days(run, window):
    tables = tables_of()
    (difference,) = run(**tables, window=window and f"{window}s", method="welch").differences
    for name, expected in reference(**tables, window=window).items():
        points = getattr(difference.over_time, name)
        assert [point.day for point in points] == list(expected)
        for point, (a, b) in zip(points, expected.values(), strict=True):
            assert (point.value, point.users) == (approx(b.mean() - a.mean()), len(a) + len(b))
            assert point.standard_error == approx(np.hypot(stats.sem(a), stats.sem(b)))
    assert difference.over_time.by_day[2].date == difference.over_time.cumulative[2].date == "2026-01-03"


def test_the_cumulative_effect_ends_at_the_always_valid_difference(run):
    options = {"window": "5d", "planned_users": 1000, **tables_of()}
    last, (always,) = (
        run(**options).differences[0].over_time.cumulative[-1],
        run(**options, always_valid=True).differences,
    )
    assert (last.value, last.low, last.high) == approx((always.value, always.low, always.high))


@pytest.mark.parametrize("metric", ["y", "ratio(y)"])
def test_buckets_of_many_users_give_the_same_value_and_nearly_the_same_error(run, metric):
    (difference,) = run(**tables_of(users=8000), metrics=metric).differences
    last = difference.over_time.cumulative[-1]
    assert (last.value, last.standard_error) == (approx(difference.value), approx(difference.standard_error, rel=0.08))


def test_the_series_depend_neither_on_the_order_of_rows_nor_on_how_times_and_ids_are_written(run):
    tables = tables_of(users=3000)
    expected = numbers(run(**tables, window="5d").differences[0].over_time)
    for times in (
        lambda seconds: pd.to_datetime(seconds, unit="s", utc=True).dt.tz_convert("Asia/Tokyo"),
        lambda seconds: seconds * 1000,
        lambda seconds: seconds.astype(float),
    ):
        other = {
            name: own.assign(timestamp=times(own.timestamp), user=own.user.astype(str))[::-1]
            for name, own in tables.items()
        }
        assert numbers(run(**other, window="5d").differences[0].over_time) == approx(expected)


def test_tables_that_are_read_by_location_give_the_same_series_and_segments(run, by_location):
    tables = tables_of(users=3000)
    tables["assignments"]["device"] = tables["assignments"].user % 3
    tables["events"]["app"] = tables["events"].user % 11
    options = {"metrics": "y", "assignment": "random", "window": "5d", "segment_by": ["device", "app"]}
    (held,), (read,) = (
        run(**tables, **options).differences,
        by_location("compare_experiment", tables, **options).differences,
    )
    assert numbers(read.over_time) == approx(numbers(held.over_time))
    assert [(view.name, view.display) for view in read.views] == [(view.name, view.display) for view in held.views]


def test_a_dropped_value_is_left_out_of_the_series_as_it_is_of_the_whole(run):
    tables = tables_of()
    tables["events"].loc[::3, "y"] = np.nan
    (difference,) = run(**tables, metrics="ratio(y)", missing="drop").differences
    assert difference.over_time.cumulative[-1].value == approx(difference.value)
    log = tables["events"].merge(tables["assignments"][["user", "group"]])
    assert "dropped" in run(log, missing="drop").differences[0].over_time.note


def test_a_log_of_events_is_followed_from_each_users_first_row(run):
    tables = tables_of()
    first = tables["events"].groupby("user", as_index=False).timestamp.min()
    assignments = first.merge(tables["assignments"][["user", "group"]])
    log = tables["events"].merge(assignments[["user", "group"]])
    expected = run(assignments=assignments, events=tables["events"]).differences[0].over_time
    assert numbers(run(log).differences[0].over_time) == approx(numbers(expected))
    for times in ("soon", log.user % 7, START + log.user):  # No times, no dates, and one time for each user.
        assert run(log.assign(timestamp=times)).differences[0].over_time is None


def test_a_long_experiment_has_points_of_several_days(run):
    (difference,) = run(**tables_of(days=300)).differences
    effect = difference.over_time
    assert {point.days for point in effect.since_assignment} == {3} and len(effect.by_day) <= 120
    assert (effect.cumulative[-1].date, effect.cumulative[-1].value) == ("2026-10-27", approx(difference.value))


def test_what_cannot_be_followed_over_time_says_why(run):
    tables = tables_of()
    median, capped = (each.over_time for each in run(**tables, metrics=["median(y)", "mean(y,cap=0.9)"]).differences)
    assert (median.cumulative, "only sums" in median.note, "without the cap" in capped.note) == ([], True, True)
    assert "under two days" in run(**tables, window="1d").not_run["effect_fades"]
    assert "under two days" in run(**tables, window="1h").not_run["effect_fades"]
    numbered = {name: own.assign(timestamp=(own.timestamp - START) // DAY) for name, own in tables.items()}
    assert "dates" in run(**numbered).not_run["effect_fades"]


@pytest.mark.parametrize("window", [None, "14d"])
def test_an_effect_that_fades_is_found_and_one_that_lasts_is_not(gauge, run, window):
    def result(half_life):
        made = gauge.simulate_experiment(users=30_000, effect=0.6, half_life=half_life)
        events = pd.DataFrame(made.events).assign(y=lambda own: own.event == "click")
        return run(assignments=made.assignments, events=events, window=window)

    faded = result(3)
    assert (fired(faded)["effect_fades"], faded.differences[0].verdict) == ("warning", "better")
    assert "Early and late" in str(faded)
    assert "effect_fades" in result(None).passed


def test_the_series_survive_saving_and_are_drawn(run, tmp_path):
    result = run(**tables_of(), window="5d")
    (tmp_path / "saved.json").write_text(result.to_json())
    loaded = recgauge.load(tmp_path / "saved.json")
    assert loaded.differences[0].over_time == result.differences[0].over_time
    loaded.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("y, cumulative", "y since assignment", "y by date", "days since 2026-01-01"))


def test_series_that_would_overfill_the_reply_are_left_out_and_say_so():
    nothing = Estimate(None)
    effect = EffectOverTime(Fading(p_value=0.5), by_day=[EffectAt(0, 1, "", nothing, 1)] * 100)
    difference = Difference("B", "A", "y", True, Contrast(nothing, None, 1), nothing, over_time=effect)
    first, *_, last = (each.over_time for each in series.within_one_reply([difference] * 200))
    assert (first, last.by_day, last.fading.p_value, "no room" in last.note) == (effect, (), 0.5, True)
