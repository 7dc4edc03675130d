"""Assignments and events that cannot be joined soundly get an error or a finding that names the cause."""

import numpy as np
import pandas as pd
import pytest

import recgauge
from tests.server.experiments.warehouse import DAY, START, per_user_log, warehouse

pytestmark = pytest.mark.slow

ASSIGNMENTS, EVENTS = warehouse(users=1200, seed=1)


def in_unit(table, column, unit):
    return table.assign(**{column: table[column].dt.as_unit(unit).astype("int64")})


@pytest.fixture(params=["in memory", "by location"])
def join(request, gauge, by_location):
    def compare(assignments=ASSIGNMENTS, events=EVENTS, **options):
        tables = {"assignments": assignments, "events": events}
        options = {"metrics": "revenue", "assignment": "random", "window": "7d", **options}
        if request.param == "by location":
            return by_location("compare_experiment", tables, **options)
        return gauge.compare_experiment(**tables, **options)

    return compare


def messages(result):
    return {each.code: f"{each.severity}: {each.message}" for each in result.findings}


SECONDS = in_unit(ASSIGNMENTS, "assigned_at", "s")
MIXED_UNITS = in_unit(EVENTS, "timestamp", "s")
MIXED_UNITS.loc[len(EVENTS) - 5 :, "timestamp"] *= 1000
REFUSALS = [
    ({"events": EVENTS.drop(columns="timestamp")}, "events.*window needs the time of every"),
    ({"assignments": ASSIGNMENTS.drop(columns="assigned_at")}, "assignments.*window needs the time of every"),
    (
        {"events": EVENTS.drop(columns="timestamp"), "window": None, "metrics": "mean(click, cuped=before)"},
        "before the assignment needs a timestamp",
    ),
    (
        {"assignments": SECONDS, "events": in_unit(EVENTS, "timestamp", "ms")},
        'holds milliseconds since 1970, but "assigned_at" of the assignments holds seconds',
    ),
    ({"assignments": SECONDS}, "holds dates, but .* holds seconds"),
    ({"assignments": SECONDS, "events": MIXED_UNITS}, "both milliseconds since 1970 and seconds"),
    ({"events": EVENTS.assign(user_id=EVENTS.user_id + 10**9)}, "none of its users is in the assignments"),
    ({"events": EVENTS.assign(user_id="u" + EVENTS.user_id.astype(str))}, 'Its ids begin "u'),
    ({"events": EVENTS[:0]}, "events.*no rows"),
    ({"assignments": ASSIGNMENTS[:0]}, "assignments.*no rows"),
    ({"metrics": "clicks"}, 'no such column or kind of event.*Did you mean "click"'),
    ({"metrics": "age"}, "outcomes come from the events"),
    ({"metrics": "timestamp"}, "it is the timestamp column"),
    ({"metrics": "page"}, "is not a number"),
    ({"metrics": "log(revenue)"}, "assignments.*ask for log1p"),
    ({"metrics": "ratio(click, ms)", "events": EVENTS.assign(ms=-EVENTS.ms)}, "has a negative total"),
    ({"window": "60d"}, "No user's window is over"),
    ({"window": "0d"}, "longer than 0"),
    ({"window": "a week"}, "Write a length of time"),
    ({"until": "soon"}, 'until is "soon"'),
    (
        {
            "assignments": ASSIGNMENTS.assign(assigned_at=20260330),
            "events": EVENTS.assign(timestamp=20260501),
            "window": 7,
        },
        "look like dates such as 20240331",
    ),
]


@pytest.mark.parametrize(("arguments", "words"), REFUSALS, ids=[words for _, words in REFUSALS])
def test_a_refusal_names_the_cause(join, arguments, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        join(**arguments)


def test_the_two_tables_and_their_options_go_together(gauge):
    log = {"group": list("AABB"), "y": [1, 2, 3, 4]}
    for arguments, words in [
        ({"events": EVENTS}, "Send assignments too"),
        ({"log": log, "events": EVENTS, "assignments": ASSIGNMENTS}, "Send one of"),
        ({"log": log, "window": "7d"}, "needs two tables"),
        ({"log": log, "metrics": "mean(y, cuped=before)"}, "needs two tables"),
    ]:
        with pytest.raises(recgauge.InvalidInput, match=words):
            gauge.compare_experiment(**{"metrics": "y", "assignment": "random", **arguments})


def test_a_purchase_without_revenue_is_missing_though_a_click_without_is_not(join):
    first = ASSIGNMENTS.sort_values("assigned_at").iloc[0]
    lost = {"user_id": first.user_id, "timestamp": first.assigned_at, "event": "purchase", "ms": 1, "page": "cart"}
    events = pd.concat([EVENTS, pd.DataFrame([lost])], ignore_index=True)
    with pytest.raises(recgauge.InvalidInput, match="other events of its kind have one") as refusal:
        join(events=events)
    assert refusal.value.row == len(events)
    metrics = ["revenue", "ratio(revenue)"]
    whole = join(metrics=metrics).systems[first.variant]
    dropped, zeroed = (join(events=events, metrics=metrics, missing=rule) for rule in ("drop", "zero"))
    assert "missing in 1 row" in messages(dropped)["missing_outcomes"]
    assert [each.value for each in dropped.systems[first.variant].values()] == [each.value for each in whole.values()]
    assert zeroed.systems[first.variant]["revenue"].value == whole["revenue"].value
    assert zeroed.systems[first.variant]["ratio(revenue)"].value < whole["ratio(revenue)"].value


def test_a_mean_of_a_users_events_can_leave_out_those_who_have_none(join):
    assignments = pd.DataFrame({"user": range(6), "group": list("AAABBB")})
    events = pd.DataFrame({"user": [0, 0, 1, 3, 4], "ms": [10, 30, 40, 5, 7]})
    for missing, expected in [(None, [20, 4]), ("drop", [30, 6])]:
        result = join(assignments, events, metrics="mean(ms, per_user=mean)", window=None, missing=missing)
        assert [own["mean(ms, per_user=mean)"].value for own in result.systems.values()] == expected


def test_columns_of_any_name_can_be_mapped(join):
    columns = {"events.user": "who", "events.timestamp": "at", "event": "action", "assignments.timestamp": "since"}
    events = EVENTS.rename(columns={"user_id": "who", "timestamp": "at", "event": "action"})
    mapped = join(ASSIGNMENTS.rename(columns={"assigned_at": "since"}), events, metrics="click", columns=columns)
    assert mapped.differences == join(metrics="click").differences


def test_sound_tables_pass_the_checks_of_a_log_and_of_the_join(join):
    result = join(metrics="mean(click, cuped=before)")
    assert set(result.passed) >= {
        *("no_event_counted", "events_end_early", "events_not_timed", "no_earlier_events", "allocation_changed"),
        *("clustered_assignment", "covariate_imbalance", "rows_summed", "sample_ratio_mismatch", "outlier_driven"),
    }


def test_a_verdict_is_withheld_if_no_event_counts(join):
    result = join(events=EVENTS.assign(timestamp=EVENTS.timestamp - 365 * DAY))
    assert messages(result)["no_event_counted"].startswith("severe")
    assert result.differences[0].verdict == "withheld"


def test_a_stale_export_is_noticed_even_beside_a_stray_time_and_the_advice_cures_it(join):
    events = pd.concat([EVENTS[EVENTS.timestamp < START + 14 * DAY], EVENTS[:1].assign(timestamp=START + 900 * DAY)])
    message = messages(join(events=events))["events_end_early"]
    assert "stop at 2026-04-02T23" in message
    assert "events_end_early" in join(events=events, until=message.rpartition("until=")[2].rstrip(".")).passed


def test_events_that_cannot_be_placed_in_time_are_noticed(join):
    untimed = join(events=EVENTS.drop(columns="timestamp"), window=None)
    assert messages(untimed)["events_not_timed"].startswith("warning: The events have no timestamp")
    assert untimed.event_counts.early == 0
    by_day = EVENTS.assign(timestamp=EVENTS.timestamp.dt.floor("D"))
    assert messages(join(events=by_day))["events_not_timed"].startswith("warning: The events are dated by the day")
    assert join(events=by_day, metrics="mean(click, cuped=before)").differences[0].verdict == "withheld"
    cured = join(ASSIGNMENTS.assign(assigned_at=ASSIGNMENTS.assigned_at.dt.floor("D")), by_day)
    assert "events_not_timed" in cured.passed


def test_a_covariate_with_no_earlier_events_is_noticed(join):
    result = join(events=EVENTS[EVENTS.timestamp > START + 14 * DAY], metrics=["mean(click, cuped=before)", "click"])
    assert "Send the events of the weeks before" in messages(result)["no_earlier_events"]
    assert result.differences[0].high == pytest.approx(result.differences[1].high)


def test_the_checks_of_a_log_find_their_faults_in_the_two_tables(join):
    first = ASSIGNMENTS.sort_values("assigned_at").drop_duplicates("user_id").reset_index(drop=True)
    place = np.arange(len(first))
    ramped = first.assign(variant=np.where(place % 10 < np.where(place < 400, 1, 7), "B", "A"))
    assert "allocation_changed" in messages(join(ramped))
    assert "clustered_assignment" in messages(join(first.assign(store=place % 30, variant=np.resize(["A", "B"], 1200))))
    assert "sample_ratio_mismatch" in messages(join(first.assign(variant=np.resize(list("AAB"), 1200))))
    assert "user_in_several_groups" in messages(join())
    of_b = EVENTS[EVENTS.user_id.isin(first.user_id[first.variant == "B"])]
    doubled = messages(join(first, pd.concat([EVENTS, of_b]), metrics="click", covariates="click"))
    assert "exact copies" in doubled["rows_summed"]
    assert "click before assignment" in doubled["covariate_imbalance"]
    assert (
        "same on all of a user's rows"
        in messages(join(events=EVENTS.assign(x=EVENTS.user_id % 97), metrics="x"))["rows_summed"]
    )
    robot = EVENTS[:1].assign(user_id=first.user_id[0], timestamp=first.assigned_at[0], revenue=1e6, event="purchase")
    assert "outlier_driven" in messages(join(first, pd.concat([EVENTS, robot])))


def test_clusters_of_the_assignments_give_the_errors_of_the_log_with_those_clusters(gauge):
    assignments, events = warehouse()
    store = assignments.user_id % 30
    assignments = assignments.assign(store=store, variant=np.where(store % 2, "A", "B"))
    log, _ = per_user_log(assignments, events, window=7 * DAY)
    settings = {"cluster_by": "store", "assignment": "random", "control": "A"}
    expected = gauge.compare_experiment(
        log.assign(store=log.user % 30), metrics=["revenue", "mean(click, cuped=click_before)"], **settings
    )
    tables = {"assignments": assignments, "events": events, "window": "7d"}
    result = gauge.compare_experiment(**tables, metrics=["revenue", "mean(click, cuped=before)"], **settings)
    for ours, theirs in zip(result.differences, expected.differences, strict=True):
        assert (ours.low, ours.high, ours.users) == pytest.approx((theirs.low, theirs.high, 30))


def test_assignments_of_clusters_without_users_are_refused_with_the_layouts_that_work(gauge):
    assignments = {"hour": [1, 2, 3, 4], "variant": ["A", "B", "A", "B"]}
    events = {"hour": [1], "user": [5], "y": [1]}
    with pytest.raises(recgauge.InvalidInput, match=r"name clusters, but no users.*send the events as one log"):
        gauge.compare_experiment(
            assignments=assignments, events=events, metrics="y", cluster_by="hour", assignment="random"
        )


def test_a_quantile_of_events_is_that_of_the_events_in_the_windows(join):
    metric, window = "quantile(ms, 0.95, over=rows)", 7 * DAY
    log, _ = per_user_log(ASSIGNMENTS, EVENTS, window=window)
    starts = ASSIGNMENTS.groupby("user_id").assigned_at.min()
    rows = EVENTS.merge(log.drop_duplicates("user", keep=False)[["user", "group"]], left_on="user_id", right_on="user")
    since = rows.timestamp - rows.user.map(starts)
    rows = rows[(since >= 0 * DAY) & (since < window)]
    result = join(metrics=[metric], window="7d")
    for group, own in rows.groupby("group"):
        found = result.systems[group][metric]
        assert (found.value, found.users) == (pytest.approx(own.ms.quantile(0.95), abs=1), own.user.nunique())


def test_an_event_that_is_dropped_from_one_side_of_a_ratio_is_dropped_from_both(join):
    assignments = pd.DataFrame({"user": range(4), "group": list("AABB"), "timestamp": START})
    events = pd.DataFrame(
        [
            (0, "buy", 10, 1),
            (0, "buy", None, 4),
            (1, "buy", 30, 3),
            (1, "view", None, None),
            (1, "buy", None, None),
            (2, "buy", 12, 2),
            (3, "buy", 50, None),
            (3, "buy", 6, 1),
        ],
        columns=["user", "event", "revenue", "pieces"],
    ).assign(timestamp=START + DAY)
    expected = {"ratio(revenue, pieces)": [40 / 4, 18 / 3], "ratio(revenue, buy)": [40 / 2, 68 / 3]}
    result = join(assignments, events, metrics=list(expected), missing="drop", window=None)
    for metric, values in expected.items():
        assert [result.systems[group][metric].value for group in "AB"] == pytest.approx(values)
    assert any("ratio(revenue, pieces) is missing in 3 rows" in each.message for each in result.findings)
    assert "dropped for a missing value" in result.differences[0].over_time.note


@pytest.mark.parametrize(("zone", "step"), [("UTC", "h"), ("Asia/Kolkata", "D"), ("America/New_York", "D")])
def test_events_cut_to_the_hour_or_to_a_local_date_are_noticed(gauge, zone, step):
    def cut(table, column):
        return table.assign(**{column: table[column].dt.tz_convert(zone).dt.floor(step)})

    options = {"events": cut(EVENTS, "timestamp"), "metrics": "mean(click, cuped=before)", "assignment": "random"}
    result = gauge.compare_experiment(assignments=ASSIGNMENTS, **options)
    assert messages(result)["events_not_timed"].startswith("severe: The events' times are cut")
    assert "events_not_timed" in gauge.compare_experiment(assignments=cut(ASSIGNMENTS, "assigned_at"), **options).passed


def test_a_group_whose_events_were_not_logged_is_noticed(join):
    of_a = EVENTS.user_id.isin(ASSIGNMENTS.user_id[ASSIGNMENTS.variant == "A"])
    assert messages(join(events=EVENTS[~of_a]))["no_event_counted"].startswith('warning: No user of "A" has an event')
    few = EVENTS.user_id.isin(EVENTS.user_id[~of_a].unique()[:15])
    assert "no_event_counted" in join(events=EVENTS[few], window=None).passed
