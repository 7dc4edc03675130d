"""Segments and time where clusters were randomised, and for quantiles of rows, through the server."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.server.checks.experiment_logs import finding, run
from tests.server.clusters.test_clusters import jackknife
from tests.server.clusters.worlds import DAY, START, purchases, requests, stores, switchback, with_devices

RANDOM = np.random.default_rng(1)
STORES = pd.DataFrame(with_devices(RANDOM, stores(RANDOM, 30, effect=1.0), effect_on_tv=2.0))
PURCHASES = pd.DataFrame(purchases(RANDOM))


def segments_of(result):
    return {view.name: view for view in result.differences[0].views if view.kind == "segment"}


@pytest.mark.parametrize("metric", ["y", "median(y)", "mann_whitney(y)"])
def test_a_segment_is_a_clustered_experiment_of_its_own(gauge, metric):
    views = segments_of(run(gauge, STORES, metric, cluster_by="store", segment_by="device"))
    assert len(views) == 3
    for device, view in views.items():
        (alone,) = run(gauge, STORES[STORES.device == device], metric, cluster_by="store").differences
        assert (view.value, view.low, view.users) == approx((alone.value, alone.low, alone.users))


@pytest.mark.parametrize("metric", ["y", "mean(y, cuped=earlier)"])
def test_segments_that_share_clusters_are_tested_with_their_covariance(gauge, metric):
    log = STORES.groupby("store").filter(lambda own: own.device.nunique() == 3)
    means, covariance = {}, 0
    for group, own in log.groupby("group"):
        means[group] = own.groupby("device").y.mean().to_numpy()
        without = np.array([own[own.store != each].groupby("device").y.mean() for each in own.store.unique()])
        covariance += (len(without) - 1) * np.cov(without.T, bias=True)
    against_first = np.array([[-1, 1, 0], [-1, 0, 1]])
    gaps = against_first @ (means["B"] - means["A"])
    test = run(gauge, log, metric, cluster_by="store", segment_by="device").differences[0].segment_tests["device"]
    assert test.statistic == approx(gaps @ np.linalg.solve(against_first @ covariance @ against_first.T, gaps))
    assert test.p_value < 0.05 and test.p_value_relative < 0.05
    assert ("without CUPED" in test.sentence) == ("cuped" in metric)


def test_a_segment_with_few_clusters_has_no_interval_however_many_users_it_has(gauge):
    few = STORES.store.isin(STORES.drop_duplicates("store").groupby("group").store.head(3))
    result = run(gauge, STORES.assign(size=np.where(few, "few", "many")), cluster_by="store", segment_by="size")
    views = segments_of(result)
    assert (views["few"].low, views["few"].p_value, views["many"].low is None) == (None, None, False)
    assert "fewer than 4 clusters" in " ".join(str(result).split())
    assert "10 clusters in each group" in result.differences[0].segment_tests["size"].reason


def test_more_segments_than_the_clusters_can_compare_are_not_tested(gauge):
    log = pd.DataFrame(stores(np.random.default_rng(2), typical_users=300)).assign(aisle=lambda own: own.user % 30)
    test = run(gauge, log, cluster_by="store", segment_by="aisle").differences[0].segment_tests["aisle"]
    assert test.p_value is None and "clusters are too few" in test.reason


def test_the_sample_ratio_in_a_segment_allows_for_clusters_and_still_finds_lost_users(gauge):
    options = {"cluster_by": "store", "segment_by": ["device", "region"], "planned_shares": {"A": 1, "B": 1}}
    for seed in range(5):
        random = np.random.default_rng(seed)
        log = pd.DataFrame(with_devices(random, stores(random, 100, typical_users=60)))
        assert {"segment_ratio_mismatch", "segment_after_treatment"} <= set(run(gauge, log, **options).passed)
    assert finding(run(gauge, log, segment_by="region"), "segment_ratio_mismatch")  # Counting users raises an alarm.
    lost = log[(log.group == "A") | (log.device != "tv") | (log.user % 3 == 0)]
    assert '"device" is "tv" for' in finding(run(gauge, lost, **options), "segment_ratio_mismatch").message


def test_every_view_of_time_has_its_error_over_clusters(gauge):
    (difference,) = run(gauge, PURCHASES, cluster_by="store", method="welch").differences
    effect, came = difference.over_time, PURCHASES.groupby("user").timestamp.transform("min")
    day, age = (PURCHASES.timestamp - START) // DAY, (PURCHASES.timestamp - came) // DAY
    for point, who, counted in (
        (effect.by_day[4], came < START + 5 * DAY, day == 4),
        (effect.cumulative[4], came < START + 5 * DAY, day <= 4),
        (effect.since_assignment[2], came + 3 * DAY <= PURCHASES.timestamp.max() + 1, age == 2),
    ):
        users = PURCHASES.assign(y=PURCHASES.y * counted)[who].groupby(["group", "store", "user"]).y.sum()
        a, b = (users[group].reset_index() for group in "AB")
        error = np.hypot(*(jackknife(own, "store", lambda kept: kept.y.mean()) for own in (a, b)))
        assert (point.value, point.standard_error) == approx((b.y.mean() - a.y.mean(), error))


def test_assignments_and_events_give_the_segments_and_series_of_their_log(gauge):
    log, options = PURCHASES.assign(app=PURCHASES.user % 2), {"cluster_by": "store", "segment_by": "app"}
    assignments = log.sort_values("timestamp").drop_duplicates("user").drop(columns="y")

    def numbers(result):
        (difference,) = result.differences
        effect = difference.over_time
        points = [*difference.views, *effect.by_day, *effect.since_assignment, *effect.cumulative]
        return [difference.segment_tests["app"].p_value, effect.fading.p_value, *(each.low for each in points)]

    joined = run(gauge, None, assignments=assignments, events=log[["user", "timestamp", "y"]], **options)
    assert numbers(joined) == approx(numbers(run(gauge, log, **options)))


def test_more_clusters_than_buckets_give_nearly_the_same_error(gauge):
    log = purchases(np.random.default_rng(3), 1400, typical_users=4)
    (difference,) = run(gauge, log, cluster_by="store").differences
    last = difference.over_time.cumulative[-1]
    assert (last.value, last.standard_error) == (approx(difference.value), approx(difference.standard_error, rel=0.1))


def test_too_few_clusters_give_no_interval_over_time_and_no_test_of_fading(gauge):
    effect = run(gauge, purchases(np.random.default_rng(4), 6), cluster_by="store").differences[0].over_time
    assert {point.low for point in (*effect.by_day, *effect.since_assignment, *effect.cumulative)} == {None}
    assert "fewer than 4 clusters" in effect.fading.reason


def test_a_switchback_has_its_cumulative_effect_and_says_why_it_has_no_other(gauge):
    result = run(gauge, switchback(np.random.default_rng(2), effect=1.5), ["y", "ratio(y)"], cluster_by="period")
    for difference in result.differences:
        effect = difference.over_time
        last = effect.cumulative[-1]
        assert (last.value, last.standard_error) == approx((difference.value, difference.standard_error))
        assert (effect.by_day, effect.since_assignment, effect.cumulative[0].low) == ([], [], None)
    assert "switchback" in result.not_run["effect_fades"] and "Only its cumulative" in " ".join(str(result).split())


def test_a_quantile_of_rows_has_segments_by_user_and_says_why_it_has_no_series(gauge):
    log, metric = pd.DataFrame(requests(np.random.default_rng(5))), "quantile(ms, 0.9, over=rows)"
    log = log.assign(app=log.user % 2, timestamp=START + 200 * log.index)
    result = run(gauge, log, metric, segment_by="app")
    for app, view in segments_of(result).items():
        (alone,) = run(gauge, log[log.app == int(app)], metric).differences
        assert (view.value, view.low, view.users) == approx((alone.value, alone.low, alone.users))
    (difference,) = result.differences
    assert "quantiles" in difference.segment_tests["app"].reason and "only sums" in difference.over_time.note
