"""Each gets a true answer, an absent field with its reason, or a refusal that names the place."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recgauge
from tests.server.experiments.logs import log_of

LOG = log_of(A=[1, 2, 3], B=[2, 4, 0])
SUMS = {"group": ["A", "B"], "count": [10, 10], "mean": [1, 2], "variance": [1, 1]}
EVERY_KIND = ["y", "ratio(y, n)", "median(y)", "mann_whitney(y)", "log1p(n)", "mean(y, cap=0.9, cuped=x)"]


def test_a_group_of_one_user_has_no_p_value(run):
    (difference,) = run(log_of(A=[3], B=[5, 7, 9]), control="A").differences
    assert (difference.value, difference.p_value, difference.verdict) == (4, None, "inconclusive")
    assert "fewer than two users" in difference.reason


@pytest.mark.parametrize("b", [0.1, 0.3])
@pytest.mark.parametrize("metric", ["y", "ratio(y)"])
def test_constant_outcomes_have_no_interval(run, b, metric):
    (difference,) = run(log_of(A=[0.1] * 30, B=[b] * 70), metric).differences
    assert (difference.value, difference.low, difference.p_value) == (pytest.approx(b - 0.1), None, None)
    assert difference.reason == "no variation between users"


def test_identical_groups_do_not_differ(run):
    (difference,) = run(log_of(A=[1, 2, 6], B=[6, 1, 2])).differences
    assert (difference.value, difference.p_value, difference.verdict) == (0, 1, "inconclusive")


def test_a_zero_mean_has_no_relative_change(run):
    relative = run(log_of(A=[-1, 1] * 20, B=[1, 3] * 20)).differences[0].relative
    assert (relative.value, relative.reason) == (None, "a group's value is not clearly above 0")


@pytest.mark.parametrize("metric", ["y", "mann_whitney(y)"])
def test_a_p_value_that_underflows_is_an_upper_bound(run, metric):
    assert run(log_of(A=[0, 1] * 2000, B=[90, 91] * 2000), metric).differences[0].p_value == sys.float_info.min


def test_logs_that_share_all_their_users_give_no_verdict(run):
    result = run({"A": {"user": [1, 2], "y": [1, 2]}, "B": {"user": [1, 2], "y": [3, 4]}}, ["y", "median(y)"])
    assert [(each.value, each.verdict) for each in result.differences] == [(None, "withheld")] * 2


@pytest.mark.parametrize(
    ("changes", "metric", "reason", "column", "row"),
    [
        ({"y": [1, 2, float("nan"), 4, 5, 6]}, "y", "MISSING_VALUE", "y", 3),
        ({"y": [1, float("inf"), 3, 4, 5, 6]}, "y", "INVALID_VALUE", "y", 2),
        ({"y": ["1", "2", "3", "many", "5", "6"]}, "y", "INVALID_VALUE", "y", 4),
        ({"group": ["A", "A", None, "B", "B", "B"]}, "y", "MISSING_VALUE", "group", 3),
        ({"group": ["A", "A", "A", "B", "b", "B"]}, "y", "INVALID_VALUE", "group", 5),
        ({"group": ["A", "A", "A ", "B", "B", "B"]}, "y", "INVALID_VALUE", "group", 3),
        ({"user": [1, None, 3, 4, 5, 6]}, "y", "MISSING_VALUE", "user", 2),
        ({"user": [6, 5, 4, 3, 2, 1]}, "log(y)", "INVALID_VALUE", "y", 6),
        ({"n": [1, 1, 1, 1, -1, 1]}, "ratio(y, n)", "INVALID_VALUE", "n", 5),
        ({"user": [1, 2, 2, 3, 4, 5], "x": range(6)}, "mean(y, cuped=x)", "INVALID_VALUE", "x", 2),
        ({"x": [1, 2, 3, None, 5, 6]}, "mean(y, cuped=x)", "MISSING_VALUE", "x", 4),
        ({"click": range(6)}, "rating", "MISSING_COLUMN", "rating", None),
        ({}, "user", "INVALID_REQUEST", "user", None),
    ],
)
def test_a_fault_in_the_log_is_placed(run, changes, metric, reason, column, row):
    with pytest.raises(recgauge.InvalidInput) as refusal:
        run(LOG | changes, metric)
    error = refusal.value
    assert (error.reason, error.table, error.column, error.row or None) == (reason, "log", column, row)


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"assignment": None}, "assignment is random, or self_selected"),
        ({"assignment": "randon"}, 'Did you mean "random"'),
        ({"control": "C"}, 'not among "A", "B"'),
        ({"metrics": []}, "Name the outcome columns"),
        ({"metrics": "medain(y)"}, 'Did you mean "median"'),
        ({"metrics": "quantile(y)"}, r"quantile\(x, 0.9\)"),
        ({"metrics": "quantile(y, 90)"}, "between 0 and 1"),
        ({"metrics": "mean()"}, r"write mean\(x\)"),
        ({"metrics": "mean(y, cap=50)"}, "cap_at"),
        ({"metrics": "median(y, cap=0.9)"}, "options of median are per_user"),
        ({"metrics": "mean(y, cuped=y)"}, "not the outcome itself"),
        ({"missing": "skip"}, "refuse, drop, zero"),
        ({"always_valid": True}, "needs planned_users"),
        ({"planned_shares": {"A": 1, "C": 1}}, 'but not "B"'),
        ({"planned_shares": {"A": 1, "B": float("nan")}}, "above 0"),
        ({"planned_shares": [1, 1]}, "is a dict"),
        ({"lower_is_better": "z"}, "the metrics are"),
        ({"aggregates": SUMS}, "Send one of"),
        ({"log": None}, "Send one of"),
        ({"log": log_of(A=[1, 2])}, "two groups or more"),
        ({"log": {"group": [], "y": []}}, "no rows"),
        ({"log": {"group": range(51), "y": range(51)}}, "limit of 50"),
        ({"log": {"A": {"y": [1]}, "a": {"y": [2]}}}, "look like one group"),
        ({"log": {"A": {"y": [1], "user": [1]}, "B": {"y": [2]}}}, 'log "B", column "user"'),
        ({"log": {"A": {"y": [1, 2]}, "B": {"y": [2, None]}}}, 'log "B", column "y", row 2'),
        ({"log": {"A": LOG, "B": LOG}}, "in the log of one group"),
        ({"log": None, "aggregates": SUMS | {"count": [10, 2.5]}}, "row 2: 2.5 is not a count"),
        ({"log": None, "aggregates": SUMS | {"variance": [-1, 1]}}, "row 1: -1 is negative"),
        ({"log": None, "aggregates": SUMS | {"variance": [1, None]}}, "row 2: the value is missing"),
        ({"log": None, "aggregates": SUMS | {"group": ["A", "A"]}}, "one per group and metric"),
        ({"log": None, "aggregates": SUMS | {"metric": ["y", "z"]}}, '"B" has 0 rows'),
        ({"log": None, "aggregates": SUMS, "metrics": ["y", "z"]}, "Add a column metric"),
    ],
)
def test_a_faulty_request_is_told_its_cure(run, options, cure):
    with pytest.raises(recgauge.InvalidInput, match=cure):
        run(**{"log": LOG, **options})


@pytest.mark.parametrize(
    ("plan", "cure"),
    [
        ({"difference": 1}, "Describe the outcome"),
        ({"rate": 0.1}, "Give one of"),
        ({"rate": 5, "difference": 1}, "send 0.05"),
        ({"rate": 0.1, "difference": 1}, "takes the rate to 1.1"),
        ({"rate": 0.9, "users": 4}, "Plan for more"),
        ({"rate": 0.1, "users": 3}, "at least 4"),
        ({"rate": 0.1, "difference": 1e-9}, "larger difference"),
        ({"rate": 0.1, "difference": float("nan")}, "other than 0"),
        ({"rate": 0.1, "difference": 0.1, "power": 80}, "send 0.8"),
        ({"rate": 0.1, "difference": 0.1, "groups": 1}, "two groups or more"),
        ({"standard_deviation": 1, "relative_difference": 0.1}, "give a mean"),
        ({"standard_deviation": 0, "difference": 1}, "above 0"),
    ],
)
def test_a_faulty_plan_is_told_its_cure(gauge, plan, cure):
    with pytest.raises(recgauge.InvalidInput, match=cure):
        gauge.plan_experiment(**plan)


SIZES = st.sampled_from([0, 0, 1, 1, 2, 0.1, 1e-320, 1e-160, 1e100, None])
SIGNED = SIZES | st.sampled_from([-1, -1e100])


@settings(max_examples=60)
@given(
    rows=st.lists(st.tuples(st.integers(0, 14), SIGNED, SIZES), min_size=1, max_size=30),
    before=st.lists(SIGNED, min_size=15, max_size=15),
    missing=st.sampled_from(["drop", "zero"]),
    planned=st.sampled_from([None, 10, 300, 2 * 10**9]),
)
def test_extreme_numbers_give_finite_answers_or_reasons(gauge, rows, before, missing, planned):
    user, y, n = zip(*rows, (0, 1, 1), (1, None, 0), strict=True)
    log = {"user": user, "group": [each % 3 for each in user], "y": y, "n": n, "x": [before[each] for each in user]}
    options = {"missing": missing, "planned_users": planned, "always_valid": bool(planned)}
    result = gauge.compare_experiment(log, metrics=EVERY_KIND, assignment="random", threshold=1, **options)
    assert '"NaN"' not in result.to_json() and 'Infinity"' not in result.to_json()
    for each in result.differences:
        assert each.reason if each.low is None else each.low <= each.value <= each.high
        assert each.reason if each.p_value is None else 0 < each.p_value <= 1


def test_an_empty_metric_is_refused(run):
    with pytest.raises(recgauge.InvalidInput, match="A metric is empty"):
        run(log_of(A=[1, 2], B=[3, 4]), [""])


def test_aggregates_do_not_pass_a_mean_off_as_a_median(run):
    with pytest.raises(recgauge.InvalidInput, match="it holds means"):
        run(aggregates={"group": ["A", "B"], "count": [9, 9], "mean": [1, 2], "variance": [1, 1]}, metrics="median(y)")
