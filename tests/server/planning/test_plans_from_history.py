"""A plan from past data measures what a slow reference does, says what it assumed, and refuses what it cannot plan."""

import math
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from pytest import approx
from scipy import stats

import recgauge
from recgauge.v1 import compare_pb2, experiment_pb2, table_pb2
from tests.server.planning.shoppers import DAY, START, shoppers, visits

LOG = shoppers(np.random.default_rng(0), 5000)
EVENTS = visits(np.random.default_rng(0), 4000, days=35)
WEEK = {"events": EVENTS, "window": "7d", "metrics": "clicks"}


def codes(plan):
    return [finding.code for finding in plan.findings]


def clicks_by_user():
    rows = defaultdict(list)
    for user, time, clicks in zip(*(column.tolist() for column in EVENTS.values()), strict=True):
        rows[user].append((time, clicks))
    return rows


def total(rows, start, end):
    return sum(clicks for time, clicks in rows if start <= time < end)


def test_each_metric_is_measured_as_it_will_be_tested(gauge):
    clicks, views, earlier, revenue = (LOG[name] for name in ("clicks", "views", "earlier_views", "revenue"))
    rate, capped = clicks.sum() / views.sum(), np.minimum(revenue, np.quantile(revenue, 0.95))
    expected = {
        "clicks": (clicks.mean(), clicks.std()),
        "ratio(clicks, views)": (rate, (clicks - rate * views).std() / views.mean()),
        "mean(revenue, cap=0.95)": (capped.mean(), capped.std()),
        "mean(clicks, cuped=earlier_views)": (
            clicks.mean(),
            (clicks - np.polyfit(earlier, clicks, 1)[0] * earlier).std(),
        ),
    }
    plan = gauge.plan_experiment(LOG, metrics=list(expected), relative_difference=0.02)
    errors = stats.norm.isf(0.025 / 4) + stats.norm.ppf(0.8)
    for metric, (mean, deviation) in expected.items():
        each = plan.metrics[metric]
        assert (each.mean, each.standard_deviation) == approx((mean, deviation), rel=0.002)
        assert each.users == approx(2 * (1 + 1.02**1.5) * (errors * deviation / (0.02 * mean)) ** 2, rel=0.005)
    assert 0 <= plan.users - max(each.users for each in plan.metrics.values()) <= 1


def test_a_rate_gets_the_plan_that_its_number_gets_whatever_groups_the_log_has(gauge):
    log = {**LOG, "group": LOG["user"] % 3}
    plan = gauge.plan_experiment(log, metrics="bought", difference=0.02)
    assert plan.users == approx(gauge.plan_experiment(rate=LOG["bought"].mean(), difference=0.02).users, rel=0.001)
    assert gauge.plan_experiment(log, metrics="bought", users=plan.users).difference == approx(0.02, rel=0.001)


def test_a_guardrail_may_set_the_size(gauge):
    plan = gauge.plan_experiment(
        LOG, metrics=["bought"], primary="views", guardrails={"clicks": "2%"}, relative_difference=0.1
    )
    roles = {name: each.role for name, each in plan.metrics.items()}
    assert roles == {"views": "tested", "clicks": "guardrail", "bought": "described"}
    assert plan.users == approx(4 * (2.8016 * LOG["clicks"].std() / (0.02 * LOG["clicks"].mean())) ** 2, rel=0.005)
    assert 'the guardrail on "clicks" sets the size' in plan.sentence


@pytest.mark.parametrize(("users_per_day", "days"), [(1000, 3), (10, math.inf)])
def test_users_enter_at_their_first_event_and_those_of_the_planned_days_count(gauge, users_per_day, days):
    metric, opening = "mean(clicks, cuped=before)", EVENTS["timestamp"].min() + 5 * DAY
    users = [
        (min(later), rows)
        for rows in clicks_by_user().values()
        if (later := [time for time, _ in rows if time >= opening])
    ]
    first, last = min(time for time, _ in users), EVENTS["timestamp"].max() - 7 * DAY
    users = [(time, rows) for time, rows in users if time <= last and time < first + days * DAY]
    week = np.array([total(rows, time, time + 7 * DAY) for time, rows in users])
    before = np.array([total(rows, time - 5 * DAY, time) for time, rows in users])

    plan = gauge.plan_experiment(**WEEK | {"metrics": metric}, lookback="5d", users=2500, users_per_day=users_per_day)
    assert plan.metrics[metric].mean == approx(week.mean())
    residuals = week - np.polyfit(before, week, 1)[0] * before
    assert plan.metrics[metric].standard_deviation == approx(residuals.std(), rel=0.005)
    assert (plan.enrolment_days, plan.days) == (math.ceil(2500 / users_per_day), math.ceil(2500 / users_per_day) + 7)
    assert "Users enter at their first event" in plan.sentence


def test_assigned_users_with_no_event_count_as_zero(gauge):
    users, rows = np.arange(4000) * 7919 + 13, clicks_by_user()
    times = START + np.arange(4000) * (20 * DAY // 4000)
    plan = gauge.plan_experiment(**WEEK, assignments={"user": users, "timestamp": times}, users=900, users_per_day=200)
    week = [total(rows[user], time, time + 7 * DAY) for user, time in zip(users, times, strict=True)]
    assert plan.metrics["clicks"].mean == approx(np.mean(week))
    assert "so many users entered within 5 days" in plan.sentence and not codes(plan)


def test_a_days_active_users_are_not_taken_for_its_new_ones(gauge):
    def entered(days):
        return len(set(EVENTS["user"][EVENTS["timestamp"] < START + days * DAY]))

    assert codes(gauge.plan_experiment(**WEEK, users=entered(7), users_per_day=entered(1))) == ["enrolment_slows"]
    assert not codes(gauge.plan_experiment(**WEEK, users=entered(7), users_per_day=entered(7) / 7))
    beyond = gauge.plan_experiment(**WEEK, users=10_000, users_per_day=100)
    assert "send a longer history" in beyond.findings[0].message and "ever more slowly" in beyond.sentence


def test_a_short_history_without_users_says_both(gauge):
    plan = gauge.plan_experiment({"x": [1, 2, 3, 9]}, metrics="x", users=1000)
    assert codes(plan) == ["too_little_history"] and "each row is taken as a user" in plan.sentence


UNTIMED = {"user": [1, 2], "clicks": [1, 2]}
FAULTS = {
    "leave out rate": {"history": LOG, "rate": 0.1},
    "either as history, or as events": {"history": LOG, "events": EVENTS},
    "Send events too": {"assignments": UNTIMED},
    "Send those as events": {"history": LOG, "window": "7d"},
    "Name the outcome columns": {"history": LOG, "metrics": None},
    "only means and ratios": {"history": LOG, "metrics": "median(clicks)"},
    "no variation": {"history": {"clicks": [1, 1, 1]}},
    "no rows": {"history": {"clicks": []}},
    "set missing to drop or zero": {"history": {"clicks": [1, None, 3]}},
    "one metric's unit": {"history": LOG, "metrics": ["clicks", "views"]},
    "below 0": {"history": LOG, "difference": -50},
    "Name the primary one too": {"history": LOG, "guardrails": {"clicks": 0.1}},
    "must be above 0": {"history": LOG, "users_per_day": 0},
    "Give window": {"events": EVENTS},
    "send the table as history": {"events": UNTIMED, "window": "7d"},
    "Shorten window": {**WEEK, "window": "70d"},
    "All the events fall within lookback": {**WEEK, "lookback": "70d"},
    "aside for it with lookback": {**WEEK, "metrics": "mean(clicks, cuped=clicks)"},
    "depend on how long each user is followed": {
        "events": UNTIMED,
        "assignments": {"user": [1, 2]},
        "users_per_day": 9,
    },
}


@pytest.mark.parametrize("cure", FAULTS)
def test_bad_input_is_refused_with_its_cure(gauge, cure):
    with pytest.raises(recgauge.InvalidInput, match=cure):
        gauge.plan_experiment(**{"metrics": "clicks", "difference": 0.1, **FAULTS[cure]})


def test_a_bare_grpc_call_plans_from_history(stub):
    history = table_pb2.Table(columns=[{"name": "x", "numbers": [0, 2] * 500}])
    plan = experiment_pb2.ExperimentPlan(history=history, users=1000, users_per_day=300)
    size = stub.Compare(compare_pb2.CompareRequest(plan=plan, metrics=["x"])).sample_size
    assert (size.days, size.metrics[0].mean) == (4, 1)
    assert size.metrics[0].standard_deviation == approx(1, rel=0.001)


def test_the_command_line_the_report_and_the_saved_file_show_the_plan(gauge, cli, tmp_path):
    pyarrow.csv.write_csv(pa.table(EVENTS).rename_columns(["who", "timestamp", "clicks"]), tmp_path / "past.csv")
    flags = "--events past.csv --column user=who --window 7d -m clicks --difference 0.3 --users-per-day 900"
    ended = cli("plan", *flags.split(), "--report", "plan.html", "--export", "plan.json", cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    plan = gauge.plan_experiment(**WEEK, difference=0.3, users_per_day=900)
    for shown in (" ".join(ended.stdout.split()), (tmp_path / "plan.html").read_text(encoding="utf-8")):
        for part in (f"{plan.users:,} users", f"takes {plan.days} days", "Metrics in the past data", "Users return"):
            assert part in shown
    saved = recgauge.load(tmp_path / "plan.json")
    assert (saved.days, saved.metrics, codes(saved)) == (plan.days, plan.metrics, ["enrolment_slows"])
