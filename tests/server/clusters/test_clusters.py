"""`cluster_by` in an experiment, through the server, against slow references."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import recgauge
from recgauge.v1 import compare_pb2
from tests.server.checks.experiment_logs import by_group, finding, rows, run
from tests.server.clusters.worlds import stores, switchback

STORES = stores(np.random.default_rng(1), effect=2.0)
RIDES = switchback(np.random.default_rng(2), effect=1.5)


def jackknife(frame, cluster, statistic):
    """The standard error from leaving out each cluster in turn."""
    values = np.array([statistic(frame[frame[cluster] != each]) for each in frame[cluster].unique()])
    return np.sqrt((len(values) - 1) * values.var())


def groups_of(log):
    return dict(iter(pd.DataFrame(log).groupby("group")))


def codes(result):
    return {each.code: each.severity for each in result.findings}


def test_the_value_is_the_users_mean_and_the_error_is_over_clusters(gauge):
    result = run(gauge, STORES, cluster_by="store")
    for name, own in groups_of(STORES).items():
        value = result.systems[name]["y"]
        assert (value.value, value.users, value.clusters) == (approx(own.y.mean()), len(own), 12)
        assert value.standard_error == approx(jackknife(own, "store", lambda kept: kept.y.mean()))
    (difference,) = result.differences
    assert (difference.users, difference.verdict, difference.effect_size) == (24, "better", None)
    assert (result.options["unit"], result.options["cluster_by"]) == ("cluster", "store")
    assert codes(result) == {} and "Intervals are over the clusters" in " ".join(str(result).split())


def test_clusters_of_one_size_give_welchs_test_of_their_means(gauge):
    y, city = np.random.default_rng(3).normal(np.repeat(np.arange(10) % 3, 20)), np.repeat(np.arange(10), 20)
    log = {"city": city, "group": np.where(city < 4, "A", "B"), "y": y}
    means = y.reshape(10, 20).mean(axis=1)
    result = run(gauge, log, cluster_by="city", method="welch")
    assert result.differences[0].p_value == approx(stats.ttest_ind(means[:4], means[4:], equal_var=False).pvalue)
    assert codes(result)["too_few_clusters"] == "note" and "rows_as_users" not in codes(result)


def test_a_switchback_counts_a_user_once_in_each_period(gauge):
    result = run(gauge, RIDES, ["y", "ratio(y)"], cluster_by="period")
    for name, own in groups_of(RIDES).items():
        visits = own.groupby(["user", "period"]).y.sum()
        per_visit, per_ride = result.systems[name].values()
        assert (per_visit.value, per_visit.users) == (approx(visits.mean()), len(visits))
        assert per_ride.value == approx(own.y.mean())
        assert per_ride.standard_error == approx(jackknife(own, "period", lambda kept: kept.y.mean()))
    switched = (pd.DataFrame(RIDES).groupby("user").group.nunique() > 1).sum()
    assert finding(result, "user_in_several_groups").figures["users"] == switched
    assert set(codes(result).values()) == {"note"} and result.differences[1].verdict == "better"
    assert "allocation_changed" in result.passed


def test_a_switchback_without_the_option_is_told_of_it(gauge):
    assert "name their column as cluster_by" in finding(run(gauge, RIDES), "user_in_several_groups").message


def test_a_log_for_each_group_and_the_order_of_rows_change_nothing(gauge):
    shuffled = rows(RIDES, np.random.default_rng(0).permutation(len(RIDES["y"])))
    one, other = (run(gauge, log, cluster_by="period").differences[0] for log in (RIDES, by_group(shuffled)))
    assert (one.value, one.low, one.p_value) == approx((other.value, other.low, other.p_value))


def test_cuped_is_the_regression_of_the_clusters_means_within_groups(gauge):
    frame = pd.DataFrame(STORES)
    means = frame.groupby(["group", "store"]).agg(y=("y", "mean"), x=("earlier", "mean"), n=("y", "size"))
    whole = frame.groupby("group")[["y", "earlier"]].mean()
    x, y = (
        means.n / means.n.groupby("group").mean() * (means[own] - whole[name])
        for own, name in (("x", "earlier"), ("y", "y"))
    )
    gap = whole.loc["B"] - whole.loc["A"]
    plain, adjusted = run(gauge, STORES, ["y", "mean(y, cuped=earlier)"], cluster_by="store").differences
    assert adjusted.value == approx(gap.y - (x @ y) / (x @ x) * gap.earlier)
    assert adjusted.standard_error < plain.standard_error / 1.5


def test_cuped_on_the_clusters_own_names_gives_no_number(gauge):
    (difference,) = run(gauge, STORES, "mean(y, cuped=category(store))", cluster_by="store").differences
    assert (difference.value, difference.verdict) == (None, "inconclusive")
    assert "too many covariates" in difference.reason


def test_caps_outliers_and_guardrails_are_over_clusters_too(gauge):
    y = np.where(np.arange(len(STORES["y"])) == 5, 4000, STORES["y"])
    options = {"primary": "mean(y, cap_at=24)", "guardrails": {"earlier": "1%"}, "cluster_by": "store"}
    result = run(gauge, STORES | {"y": y}, ["y"], **options)
    by_metric = {each.metric: each for each in result.differences}
    (by_hand,) = run(gauge, STORES | {"y": np.minimum(y, 24)}, cluster_by="store").differences
    assert by_metric["mean(y, cap_at=24)"].low == approx(by_hand.low)
    assert {view.users for each in result.differences for view in each.views} == {24}
    assert len(by_metric["y"].views) == 3
    assert result.decision.action == "undecided" and "clusters should settle it" in result.decision.sentence


def test_mann_whitney_keeps_its_value(gauge):
    a, b = (own.y for own in groups_of(STORES).values())
    (difference,) = run(gauge, STORES, "mann_whitney(y)", cluster_by="store").differences
    assert (difference.value, difference.users) == (approx(stats.mannwhitneyu(b, a)[0] / len(a) / len(b) - 0.5), 24)


def test_the_sample_ratio_is_that_of_clusters(gauge):
    big = rows(STORES, np.repeat(np.arange(len(STORES["y"])), np.where(STORES["store"] == STORES["store"][0], 30, 1)))
    even = {"planned_shares": {"A": 1, "B": 1}, "cluster_by": "store"}
    assert "sample_ratio_mismatch" in run(gauge, big | {"user": np.arange(len(big["y"]))}, **even).passed
    lopsided = run(gauge, stores(np.random.default_rng(4), 60, share_of_b=0.2), **even)
    assert '"B" has 12 of 60 clusters' in finding(lopsided, "sample_ratio_mismatch").message


def test_the_checks_do_not_take_differences_between_clusters_for_faults(gauge):
    for seed in range(8):
        random = np.random.default_rng(seed)
        log = stores(random, typical_users=150)
        y = np.where(random.random(len(log["y"])) < log["store"] % 5 / 10, np.nan, log["y"])
        options = {"covariates": ["earlier", "region"], "missing": "drop", "cluster_by": "store"}
        result = run(gauge, log | {"y": y, "day": log["store"] % 7}, **options)
        assert set(codes(result).values()) == {"note"}


def test_a_coarser_unit_than_the_one_named_is_found_and_a_finer_one_is_not(gauge):
    log = STORES | {"till": STORES["store"] * 10 + STORES["user"] % 4}
    assert 'cluster_by="store"' in finding(run(gauge, log, cluster_by="till"), "clustered_assignment").message
    assert "clustered_assignment" in run(gauge, log, cluster_by="store").passed


@pytest.mark.parametrize("count", [2, 6])
def test_too_few_clusters_withhold_the_verdict(gauge, count):
    log = stores(np.random.default_rng(5), count, effect=9)
    result = run(gauge, log, ["y", "mean(y, cuped=earlier)", "median(y)", "bought"], cluster_by="store")
    assert {each.verdict for each in result.differences} == {"withheld"}
    assert "because of too_few_clusters" in result.differences[0].sentence


def refusal(gauge, log, **options):
    with pytest.raises(recgauge.InvalidInput) as error:
        run(gauge, log, **options)
    return str(error.value)


def test_bad_clusters_are_refused_with_their_place(gauge):
    log = {"user": range(5), "group": list("AABBA"), "city": ["Lyon", "Nice", "Metz", "Pau", "Metz"], "y": range(5)}
    message = refusal(gauge, log, cluster_by="city")
    assert 'row 5: the cluster "Metz" is in both "B" and "A"' in message
    assert 'log "B", column "city", row 1' in refusal(
        gauge, by_group(log | {"group": np.array(log["group"])}), cluster_by="city"
    )
    assert 'Did you mean "city"' in refusal(gauge, log, cluster_by="citty")
    assert "row 2: the cluster is missing" in refusal(gauge, log | {"city": [1, None, 2, 2, 1]}, cluster_by="city")
    sums = {"group": ["A", "B"], "count": [9, 9], "mean": [1, 2], "variance": [1, 1]}
    assert "cluster_by needs rows" in refusal(gauge, None, metrics=None, aggregates=sums, cluster_by="city")


def test_the_command_and_the_service_take_the_option(gauge, cli, stub, tmp_path):
    pd.DataFrame(STORES).to_csv(tmp_path / "log.csv", index=False)
    flags = ["--assignment", "random", "-m", "y", "--cluster-by", "store", "--json"]
    (tmp_path / "reply.json").write_text(
        cli("compare", "--experiment", tmp_path / "log.csv", *flags, check=True).stdout
    )
    expected = run(gauge, STORES, cluster_by="store").differences[0].low
    assert recgauge.load(tmp_path / "reply.json").differences[0].low == approx(expected)
    design = {"assignment": "random", "log": {"file": {"content": (tmp_path / "log.csv").read_bytes()}}}
    request = compare_pb2.CompareRequest(metrics=["y"], experiment=design, shared={"cluster_by": "store"})
    assert stub.Compare(request).differences[0].estimate.low == approx(expected)
