"""Assignments and events give the same reply as the log with a row for each user that a slow reference makes."""

import dataclasses
import datetime
import functools

import numpy as np
import pandas as pd
import pytest

import recgauge
from tests.server.experiments.warehouse import DAY, START, per_user_log, warehouse

pytestmark = pytest.mark.slow

# Each metric of the two tables, and the same metric of the reference's log.
METRICS = {
    "revenue": "revenue",
    "click": "click",
    "events": "events",
    "ratio(click, view)": "ratio(click, view)",
    "ratio(revenue)": "ratio(revenue, purchase)",
    "mean(ms, per_user=max)": "slowest",
    "mean(ms, per_user=mean)": "usual",
    "quantile(revenue, 0.9, per_user=sum)": "quantile(revenue, 0.9)",
    "mann_whitney(revenue)": "mann_whitney(revenue)",
    "mean(revenue, cap=0.99, cuped=before)": "mean(revenue, cap=0.99, cuped=revenue_before)",
    "log1p(click, cuped=before+view+country+age)": "log1p(click, cuped=click_before+view_before+country+age)",
    "ratio(click, view, cuped=before)": "ratio(click, view, cuped=click_before+view_before)",
    "mean(ms, per_user=mean, cuped=before)": "mean(usual, cuped=usual_before)",
}
SPANS = {
    "a window": {"window": 7 * DAY},
    "a window, until and a lookback": {"window": 7 * DAY, "until": START + 18 * DAY, "lookback": 5 * DAY},
    "until alone": {"until": START + 11 * DAY},
    "neither": {},
}
ASSIGNMENTS, EVENTS = warehouse()
SETTINGS = {"assignment": "random", "control": "A"}


@functools.cache
def reference(span):
    return per_user_log(ASSIGNMENTS, EVENTS, **SPANS[span])


def figures(result):
    estimates = [*result.differences, *(own for group in result.systems.values() for own in group.values())]
    numbers = [
        *(number for each in estimates for number in (each.value, each.low, each.high, each.users)),
        *(number for each in result.differences for number in (each.p_value, each.p_adjusted, each.effect_size)),
    ]
    return np.array(numbers, float)


def assert_as_the_reference(gauge, result, span):
    log, counts = reference(span)
    expected = gauge.compare_experiment(log, metrics=list(METRICS.values()), **SETTINGS)
    assert figures(result) == pytest.approx(figures(expected), rel=1e-9, abs=1e-12, nan_ok=True)
    assert [each.verdict for each in result.differences] == [each.verdict for each in expected.differences]
    assert {each.code for each in result.findings} == {each.code for each in expected.findings}
    found = dataclasses.asdict(result.event_counts)
    assert found == {name: counts[name] for name in found} | {"until": found["until"]}


def compared(gauge, assignments=ASSIGNMENTS, events=EVENTS, span="a window"):
    tables = {"assignments": assignments, "events": events}
    return gauge.compare_experiment(**tables, metrics=list(METRICS), **SETTINGS, **SPANS[span])


def test_the_tables_hold_every_case():
    counts = reference("a window, until and a lookback")[1]
    assert len(counts) == 10 and min(counts.values()) > 0


@pytest.mark.parametrize("span", SPANS)
def test_in_memory(gauge, span):
    assert_as_the_reference(gauge, compared(gauge, span=span), span)


@pytest.mark.parametrize("span", SPANS)
def test_by_location(gauge, by_location, span):
    tables = {"assignments": ASSIGNMENTS, "events": EVENTS}
    result = by_location("compare_experiment", tables, metrics=list(METRICS), **SETTINGS, **SPANS[span])
    assert_as_the_reference(gauge, result, span)
    in_memory = compared(gauge, span=span)
    assert result.to_dict()["checks"].keys() == in_memory.to_dict()["checks"].keys()
    assert result.passed == in_memory.passed


def test_a_table_in_memory_goes_with_one_by_location(gauge, by_location):
    options = {"assignments": ASSIGNMENTS, "metrics": list(METRICS), **SETTINGS, **SPANS["a window"]}
    assert_as_the_reference(gauge, by_location("compare_experiment", {"events": EVENTS}, **options), "a window")


def test_the_fingerprints_are_the_same_by_location_and_follow_the_content(gauge, by_location):
    def fingerprints(result):
        return {table.name: table.fingerprint for table in result.reply.provenance.tables}

    options = {"metrics": ["mean(revenue, cuped=country)", "click"], "window": "7d", **SETTINGS}
    tables = {"assignments": ASSIGNMENTS, "events": EVENTS}
    plain = fingerprints(gauge.compare_experiment(**tables, **options))
    assert fingerprints(by_location("compare_experiment", tables, **options)) == plain
    changed = {"assignments": ASSIGNMENTS.replace("jp", "kr"), "events": EVENTS.assign(revenue=EVENTS.revenue + 1)}
    assert not set(fingerprints(gauge.compare_experiment(**changed, **options)).values()) & set(plain.values())


def test_each_table_may_have_its_own_time_zone(gauge, by_location):
    assignments = ASSIGNMENTS.assign(assigned_at=ASSIGNMENTS.assigned_at.dt.tz_convert("Europe/Berlin"))
    events = EVENTS.assign(timestamp=EVENTS.timestamp.dt.tz_convert("Asia/Kolkata").dt.as_unit("ns"))
    span = "a window, until and a lookback"
    until = SPANS[span]["until"].astimezone(datetime.timezone(datetime.timedelta(hours=-8))).isoformat()
    options = {"metrics": list(METRICS), **SETTINGS, **SPANS[span], "until": until}
    tables = {"assignments": assignments, "events": events}
    assert_as_the_reference(gauge, gauge.compare_experiment(**tables, **options), span)
    assert_as_the_reference(gauge, by_location("compare_experiment", tables, **options), span)


def test_text_files_may_write_their_times_with_any_offset(gauge, tmp_path):
    written = ASSIGNMENTS.assigned_at.dt.tz_convert("Europe/Berlin").map(pd.Timestamp.isoformat)
    ASSIGNMENTS.assign(assigned_at=written).to_csv(tmp_path / "assignments.csv", index=False)
    EVENTS.assign(timestamp=EVENTS.timestamp.dt.tz_localize(None)).to_csv(tmp_path / "events.csv", index=False)
    result = compared(gauge, tmp_path / "assignments.csv", tmp_path / "events.csv")
    assert_as_the_reference(gauge, result, "a window")


def test_times_may_count_from_1970(gauge):
    assignments = ASSIGNMENTS.assign(assigned_at=ASSIGNMENTS.assigned_at.dt.as_unit("us").astype("int64"))
    events = EVENTS.assign(timestamp=EVENTS.timestamp.dt.as_unit("us").astype("int64").astype(float))
    span = "a window, until and a lookback"
    assert_as_the_reference(gauge, compared(gauge, assignments, events, span), span)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("u{}".format, "u{}".format), (int, str), (str, float), (lambda id: -id << 32,) * 2]
)
def test_ids_match_by_value(gauge, by_location, ours, theirs):
    tables = {
        "assignments": ASSIGNMENTS.assign(user_id=ASSIGNMENTS.user_id.map(ours)),
        "events": EVENTS.assign(user_id=EVENTS.user_id.map(theirs)),
    }
    assert_as_the_reference(gauge, compared(gauge, **tables), "a window")
    located = by_location("compare_experiment", tables, metrics=list(METRICS), window="7d", **SETTINGS)
    assert_as_the_reference(gauge, located, "a window")


def test_text_ids_among_whole_ones_are_unassigned(gauge):
    assignments = {"user": [0, 7, 8, 9], "group": list("AABB")}
    events = {"user": ["7", "007", "guest", "9", "9" * 19], "spend": [1, 10, 100, 1000, 10_000]}
    result = gauge.compare_experiment(assignments=assignments, events=events, metrics="spend", **SETTINGS)
    assert [own["spend"].value for own in result.systems.values()] == [0.5, 500]
    assert result.event_counts.unassigned == 3


def test_a_long_table_in_order_of_user_adds_up_across_its_slices(gauge):
    random = np.random.default_rng(3)
    ids = random.choice(10**9, 30_000, replace=False)
    start = 1_770_000_000 + random.integers(0, 86400, len(ids))
    owner = np.sort(random.integers(0, len(ids), 600_000))
    since, spend = random.integers(-86400, 3 * 86400, len(owner)), random.random(len(owner))
    result = gauge.compare_experiment(
        assignments={"user": ids, "group": np.resize(["A", "B"], len(ids)), "timestamp": start},
        events={"user": ids[owner], "timestamp": start[owner] + since, "spend": spend},
        metrics="spend",
        window="1d",
        **SETTINGS,
    )
    totals = np.bincount(owner, spend * ((since >= 0) & (since < 86400)), len(ids))
    assert [own["spend"].value for own in result.systems.values()] == pytest.approx(
        [totals[::2].mean(), totals[1::2].mean()]
    )
    assert result.event_counts.early == (since < 0).sum()


def test_the_order_of_events_does_not_decide_which_users_tie(gauge):
    assignments = {"user": [1, 2, 3, 4], "group": list("AABB")}
    events = {"user": np.repeat([1, 2, 3, 4], 3), "x": [0.1, 0.2, 0.3] * 2 + [0.3, 0.2, 0.1] * 2}
    result = gauge.compare_experiment(assignments=assignments, events=events, metrics="mann_whitney(x)", **SETTINGS)
    assert result.differences[0].value == 0


def test_the_command_shows_the_counts_and_a_saved_reply_keeps_them(cli, tmp_path):
    ASSIGNMENTS.to_csv(tmp_path / "a.csv", index=False)
    EVENTS.to_parquet(tmp_path / "e.parquet")
    line = "--assignments a.csv --events e.parquet --window 7d --until 2026-04-07 --lookback 5d --assignment random"
    counts = reference("a window, until and a lookback")[1]
    (tmp_path / "r.json").write_text(cli("compare", *line.split(), "-m", "revenue", "--json", cwd=tmp_path).stdout)
    loaded = recgauge.load(tmp_path / "r.json")
    assert (loaded.event_counts.late, loaded.event_counts.until) == (counts["late"], "2026-04-07T00:00:00Z")
    loaded.save_report(tmp_path / "r.html")
    for shown in (str(loaded), (tmp_path / "r.html").read_text()):
        assert f"{counts['early']:,}" in shown.partition("early: before the assignment")[2][:200]
