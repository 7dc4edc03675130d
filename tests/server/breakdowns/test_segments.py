"""`segment_by` in an experiment."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import recgauge
from tests.server.experiments.logs import fired

DEVICES = ["desktop", "phone", "tv"]


def log_with(effects=(0, 0, 0), bases=(5, 5, 5), users=3000, seed=0):
    random = np.random.default_rng(seed)
    device, is_b = random.choice(3, users, p=[0.3, 0.5, 0.2]), random.random(users) < 0.5
    y = np.take(bases, device) + is_b * np.take(effects, device) + random.normal(0, 1, users)
    ids = random.choice(10**9, users, replace=False)
    return pd.DataFrame({"user": ids, "group": np.where(is_b, "B", "A"), "device": np.take(DEVICES, device), "y": y})


def segments_of(difference):
    return {view.name: view for view in difference.views if view.kind == "segment"}


@pytest.mark.parametrize("metric", ["y", "ratio(y, n)", "median(y)", "mann_whitney(y)", "mean(y, cuped=x)"])
def test_a_segment_is_analysed_as_an_experiment_of_its_own(run, metric):
    log = log_with((0, 0.2, 0.5)).assign(n=lambda log: 1 + log.user % 4, x=lambda log: log.user % 7)
    log.loc[::50, "y"] = np.nan
    result = run(log, metric, segment_by="device", missing="drop")
    assert list(segments_of(result.differences[0])) == DEVICES
    for device, view in segments_of(result.differences[0]).items():
        alone = run(log[log.device == device], metric, missing="drop")
        (expected,) = alone.differences
        assert (view.value, view.low, view.p_value) == approx((expected.value, expected.low, expected.p_value))
        own = next(each for each in result.systems["B"][metric].segments if each.segment == device)
        assert (own.value, own.users) == approx((alone.systems["B"][metric].value, alone.systems["B"][metric].users))


def test_segments_share_the_cap_of_the_whole(run):
    log = log_with(bases=(1, 5, 9))
    capped = log.assign(y=log.y.clip(upper=log.y.quantile(0.9))).groupby(["device", "group"]).y.mean()
    views = segments_of(run(log, "mean(y, cap=0.9)", segment_by="device").differences[0])
    assert views["tv"].value == approx(capped["tv", "B"] - capped["tv", "A"])


def test_the_statistic_is_cochrans_q(run):
    log = log_with((0, 0.1, 0.25))
    cells = log.groupby(["device", "group"]).y
    differences, variances = cells.mean().unstack().eval("B - A"), (cells.var() / cells.size()).groupby("device").sum()
    q = ((differences - np.average(differences, weights=1 / variances)) ** 2 / variances).sum()
    test = run(log, segment_by="device", method="welch").differences[0].segment_tests["device"]
    assert (test.segments, test.statistic) == (3, approx(q))
    assert test.p_value == approx(stats.chi2.sf(q, 2), rel=0.05)


def test_one_lift_on_different_bases_is_told_from_an_effect_that_really_varies(run):
    bases = np.array([2, 5, 20])
    (same_share,) = run(log_with(0.1 * bases, bases), segment_by="device").differences
    assert "varies" in str(same_share.segment_tests["device"]) and "same share" in str(
        same_share.segment_tests["device"]
    )
    result = run(log_with((0.5, 0.5, -0.5)), segment_by="device")
    assert result.differences[0].segment_tests["device"].p_value_relative < 0.001
    assert fired(result) == {"segment_flips_winner": "note"}
    assert 'on y varies by "device" (p < 0.001)' in " ".join(str(result).split())
    assert "No segment stands out" not in str(result)


def test_segments_change_no_value_or_verdict_of_the_whole(run):
    plain, segmented = (run(log_with((0.1, 0.1, 0.1)), **more) for more in ({}, {"segment_by": "device"}))
    assert segmented.differences[0].sentence == plain.differences[0].sentence
    assert {"segment_ratio_mismatch", "segment_after_treatment"} <= set(segmented.passed)
    assert set(segmented.to_frame().segment.dropna()) == set(DEVICES)


def test_looking_early_makes_the_test_across_segments_stricter(run):
    log = log_with((0, 0.1, 0.4))
    once, always = (
        run(log, segment_by="device", planned_users=3000, always_valid=each).differences[0].segment_tests["device"]
        for each in (False, True)
    )
    assert 5 * once.p_value < always.p_value <= 1


def test_a_segment_that_one_group_lacks_has_no_difference_and_no_part_in_the_test(run):
    log = log_with()
    log.loc[log.index[log.group == "A"][:3], "device"] = None
    (difference,) = run(log, segment_by="device").differences
    assert (segments_of(difference)[""].value, difference.segment_tests["device"].segments) == (None, 3)
    assert "quantiles" in run(log, "median(y)", segment_by="device").differences[0].segment_tests["device"].reason


def test_users_lost_from_one_segment_are_found_though_the_whole_looks_sound(run):
    log = log_with()
    log = log.drop(log.index[(log.device == "tv") & (log.group == "B")][:120])
    result = run(log, segment_by="device", planned_shares={"A": 1, "B": 1})
    assert "sample_ratio_mismatch" in result.passed
    assert '"device" is "tv", "B" has' in next(f.message for f in result.findings if f.code == "segment_ratio_mismatch")


def test_without_a_plan_a_segment_is_held_against_the_shares_of_the_whole(run):
    log = log_with()
    assert "segment_ratio_mismatch" in run(log[(log.group == "A") | (log.user % 4 == 0)], segment_by="device").passed


@pytest.mark.parametrize(
    ("change", "column", "sign"),
    [
        (lambda log: log.assign(y=1 * (log.y > 5)), "y", "it is an outcome"),
        (lambda log: pd.concat([log, log[:7].assign(device="car")]), "device", "more than one value for 7 users"),
        (lambda log: log.assign(keen=log.y > 5), "keen", "in different shares"),
        (lambda log: log.assign(has_churned=log.user % 2), "has_churned", "its name"),
    ],
)
def test_a_segment_that_the_variant_could_have_changed_is_warned_of(run, change, column, sign):
    result = run(change(log_with((0.5, 0.5, 0.5))), segment_by=column)
    (finding,) = [each for each in result.findings if each.code == "segment_after_treatment"]
    assert (finding.severity, finding.subject, sign in finding.message) == ("warning", column, True)


def test_a_users_value_may_be_on_any_of_their_rows_and_the_order_of_rows_does_not_matter(run):
    log = log_with()
    rows = pd.concat([log.assign(device=None), log, log[:30].assign(device="car")]).sample(frac=1, random_state=1)
    by_group = {group: own.drop(columns="group") for group, own in rows.groupby("group")}
    expected = log[30:].device.value_counts().to_dict() | {"(several)": 30}
    for given in (rows, by_group):
        views = segments_of(run(given, segment_by="device").differences[0])
        assert {name: view.users for name, view in views.items()} == expected


def test_a_column_of_the_assignments_is_trusted_and_one_of_the_events_is_not(run):
    log = log_with()
    tables = {"assignments": log[["user", "group", "device"]], "events": log[100:].rename(columns={"device": "app"})}
    tables["events"] = tables["events"].drop(columns="group")
    result = run(**tables, segment_by=["device", "app"])
    assert [each.subject for each in result.findings if each.code == "segment_after_treatment"] == ["app"]
    users = {(view.column, view.name): view.users for view in result.differences[0].views}
    assert (users["app", ""], users["app", "tv"]) == (100, (log.device[100:] == "tv").sum())
    assert users["device", "tv"] == (log.device == "tv").sum()


@pytest.mark.parametrize(
    ("column", "words"),
    [("devise", 'Did you mean "device"'), ("y", "limit of 500 segments"), ("group", "group column")],
)
def test_a_column_that_cannot_segment_is_refused(run, column, words):
    with pytest.raises(recgauge.Error, match=words):
        run(log_with(), segment_by=column)


def test_the_command_line_segments_an_experiment(cli, tmp_path):
    log_with((0, 0, 1)).to_csv(tmp_path / "log.csv", index=False)
    line = "compare --experiment log.csv --assignment random -m y --segment-by device"
    assert 'varies by "device" (p < 0.001)' in " ".join(cli(*line.split(), cwd=tmp_path).stdout.split())
