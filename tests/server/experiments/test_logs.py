"""How a log becomes one record per user, worked by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.server.experiments.logs import log_of

EVENTS = {
    "user": list("uuuvwwx"),
    "group": list("AAAABBB"),
    "y": [1, 0, 2, 5, 4, 6, 2],
    "shown": [2, 2, 2, 10, 10, 10, 4],
}


def values(result, metric):
    return [results[metric].value for results in result.systems.values()]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("y", [4, 6]),
        ("mean(y, per_user=mean)", [3, 3.5]),
        ("mean(y, per_user=max)", [3.5, 4]),
        ("ratio(y, shown)", [0.5, 0.5]),
        ("ratio(y)", [2, 4]),
        ("median(y)", [4, 6]),
        ("mean(y, cap_at=4)", [3.5, 3]),
        ("log(y)", [np.log(15) / 2, np.log(20) / 2]),
    ],
)
def test_the_user_is_the_unit(run, metric, expected):
    result = run(EVENTS, metric)
    assert values(result, metric) == approx(expected)
    assert (result.systems["A"][metric].users, result.systems["A"][metric].rows) == (2, 4)
    assert (result.options["design"], result.options["unit"]) == ("experiment", "user")
    canonical = result.reply.systems[0].results[0].definition.canonical
    assert values(run(EVENTS, canonical), canonical) == approx(expected)


def test_a_cap_is_shown_beside_the_raw_difference(run):
    (view,) = run(EVENTS, "mean(y, cap_at=4)").differences[0].views
    assert (view.name, view.value) == ("uncapped", 2)


def test_a_column_that_looks_like_a_function_is_taken_literally(run):
    assert values(run(EVENTS | {"log(y)": EVENTS["shown"]}, "log(y)"), "log(y)") == [8, 12]
    assert values(run(EVENTS | {"median_y": EVENTS["shown"]}, "median(y)"), "median(y)") == [4, 6]


@pytest.mark.parametrize(("missing", "mean", "counts"), [("drop", 3, (1, 1, 0)), ("zero", 0.75, (2, 0, 1))])
def test_missing_outcomes_are_dropped_or_zeroed_as_asked(run, missing, mean, counts):
    metric = "mean(y, per_user=mean)"
    log = {"user": list("uuvw"), "group": list("AAAB"), "y": [3, None, None, 1]}
    own = run(log, metric, missing=missing).systems["A"][metric]
    assert (own.value, (own.users, own.users_skipped, own.users_zeroed)) == (mean, counts)


def test_a_covariate_on_every_row_counts_once_for_its_user(run):
    metric = "mean(y, cuped=before)"
    users = {"user": list("uvwx"), "group": list("AABB"), "y": [3, 5, 10, 2], "before": [1, 2, 4, 2]}
    by_event = run(EVENTS | {"before": [1, 1, None, 2, 4, 4, 2]}, metric)
    assert values(by_event, metric) == approx(values(run(users, metric), metric))


def test_a_log_for_each_group_is_the_same_as_one_log(run):
    frame = pd.DataFrame(EVENTS)
    apart = run({name: rows.drop(columns="group") for name, rows in frame.groupby("group")})
    assert apart.differences == run(frame).differences


def test_the_order_of_rows_changes_nothing(run):
    random = np.random.default_rng(1)
    user = random.integers(0, 300, 1500)
    log = pd.DataFrame({"user": user, "group": user % 3, "y": random.integers(1, 4, 1500) / 10, "before": user % 7})
    metrics = ["y", "median(y)", "mann_whitney(y)", "ratio(y)", "mean(y, cap=0.9, cuped=before)"]
    assert run(log, metrics).reply == run(log.sample(frac=1, random_state=2), metrics).reply


@pytest.mark.parametrize(("names", "control"), [([1, 2], 2), ([1.0, 2.0], 2.0), ([False, True], True), ("aB", "b")])
def test_groups_may_be_numbers_or_truth_values(run, names, control):
    log = {"group": [name for name in names for _ in range(2)], "y": [1, 2, 4, 5]}
    assert run(log, control=control, planned_shares=dict.fromkeys(names, 1)).differences[0].value == -3


def test_a_spreadsheets_truth_values_and_padding_make_two_groups(run, tmp_path):
    (tmp_path / "log.csv").write_text("User ID,Variant,y\n1,TRUE,TRUE\n2, TRUE ,TRUE\n3,FALSE,FALSE\n4,FALSE,TRUE\n")
    assert run(tmp_path / "log.csv", control=False).differences[0].value == 0.5


def test_a_group_called_control_is_the_default_control(run):
    assert run(log_of(B=[1, 2], Control=[3, 5])).options["control"] == "Control"


def test_a_verdict_follows_the_direction_and_the_threshold(run):
    log = log_of(A=np.tile([1, 3], 200), B=np.tile([2, 4], 200))
    verdicts = [run(log, **each).differences[0].verdict for each in ({}, {"lower_is_better": "y"}, {"threshold": 2})]
    assert verdicts == ["better", "worse", "equivalent"]


def test_few_distinct_outcomes_are_their_own_bins(run):
    systems = run(log_of(A=[0, 0, 0, 1], B=[1, 7])).reply.systems
    curves = [(each.name, list(each.x), list(each.y)) for system in systems for each in system.results[0].curves]
    assert curves == [("distribution", [0, 1, 7], [0.75, 0.25, 0]), ("distribution", [0, 1, 7], [0, 0.5, 0.5])]


@pytest.mark.parametrize("step", [1, 0.37])
def test_many_outcomes_share_at_most_forty_bins_that_an_outlier_does_not_stretch(run, step):
    systems = run(log_of(A=step * np.arange(500), B=[*step * np.arange(300, 800), 1e9])).reply.systems
    a, b = (system.results[0].curves[0] for system in systems)
    assert a.x == b.x and 30 < len(a.x) <= 40 and a.x[-1] < 820 * step
    assert (sum(a.y), sum(b.y)) == approx((1, 1))


def test_a_column_marked_lower_is_better_is_so_in_every_metric_of_it(run):
    seconds = np.arange(1.0, 101)
    log = log_of(A=seconds, B=seconds + 60) | {"clicks": np.ones(200)}
    metrics = ["y", "median(y)", "log(y)", "ratio(y, clicks)", "ratio(clicks, y)"]
    result = run(log, metrics, lower_is_better="y")
    assert [each.higher_is_better for each in result.differences] == [False, False, False, False, True]
    assert {each.verdict for each in result.differences} == {"worse"}
    assert run(log, "median(y)", lower_is_better="y").differences[0].verdict == "worse"
    assert run(log, "median(y)", lower_is_better="median(y)").differences[0].verdict == "worse"
