"""`list_by` and `cluster_by`, on tables that are small enough to score by hand."""

import re

import pandas as pd
import pytest

import recgauge

# Ann has three requests and Bob has one. The first item hits in requests r1 and r4.
TEST = pd.DataFrame(
    [("ann", "r1", "a", 10), ("ann", "r2", "b", 20), ("ann", "r3", "c", 30), ("bob", "r4", "a", 15)],
    columns=["user", "request", "item", "timestamp"],
)
LISTS = pd.DataFrame(
    [
        (user, request, item, rank)
        for user, request, items in [("ann", "r1", "ab"), ("ann", "r2", "ab"), ("ann", "r3", "de"), ("bob", "r4", "ae")]
        for rank, item in enumerate(items, 1)
    ],
    columns=["user", "request", "item", "rank"],
)
TRAIN = pd.DataFrame([("ann", "d", 1), ("ann", "b", 25), ("bob", "e", 2)], columns=["user", "item", "timestamp"])


def evaluate(gauge, *metrics, **more):
    return gauge.evaluate(**{"test": TEST, "recommendations": LISTS, "list_by": "request", **more}, metrics=metrics)


def test_the_value_is_a_mean_over_lists_or_over_users(gauge):
    result = evaluate(gauge, "hit_rate@1", "hit_rate(average=user)@1", per_user=True)
    over_lists, over_users = result.values()
    assert (over_lists.value, over_lists.lists, over_lists.users) == (2 / 4, 4, 2)
    assert over_users.value == pytest.approx((1 / 3 + 1) / 2)
    assert over_lists.per_user == {("ann", "r1"): 1, ("ann", "r2"): 0, ("ann", "r3"): 0, ("bob", "r4"): 1}
    assert over_users.per_user == pytest.approx({"ann": 1 / 3, "bob": 1})
    assert "lists" in repr(result)


def test_seen_means_seen_before_the_list(gauge):
    # In r2, Ann has had "a" in r1, and has not yet had "b", which train dates later. So "b" moves up, and hits.
    assert evaluate(gauge, "hit_rate(exclude_seen=true)@1", train=TRAIN)["hit_rate(exclude_seen=true)@1"].value == 3 / 4


def test_exposure_counts_lists(gauge):
    # The items a, b, d and e are in 3, 2, 1 and 2 lists. Their gaps add up to 6.
    gini = evaluate(gauge, "gini@2", items={"item": list("abde")})["gini@2"]
    assert gini.value == pytest.approx(6 / (4 * 8))
    assert gini.display.endswith("at 4 lists")


def test_sessions_with_no_user_stand_alone(gauge):
    anonymous = {"test": TEST.drop(columns="user"), "recommendations": LISTS.drop(columns="user")}
    result = evaluate(gauge, "hit_rate@1", **anonymous)["hit_rate@1"]
    assert (result.value, result.lists, result.users) == (2 / 4, 4, 4)


def test_an_impression_log_needs_no_test(gauge):
    log = LISTS.assign(score=-LISTS["rank"], clicked=[1, 0, 0, 1, 1, 0, 1, 0]).drop(columns="rank")
    result = gauge.evaluate(recommendations=log, list_by="request", metrics=["mrr@2", "list_auc", "gauc"])
    assert result["mrr@2"].value == (1 + 1 / 2 + 1 + 1) / 4
    assert result["list_auc"].value == 3 / 4
    # Of Ann's 9 pairs of a click and a miss, 4 are in order and 4 tie. She has 6 rows, and Bob has 2.
    assert result["gauc"].value == pytest.approx((6 * 6 / 9 + 2 * 1) / 8)


def test_one_cluster_leaves_no_interval(gauge):
    users = {"user": ["ann", "bob"], "home": ["h1", "h1"]}
    result = evaluate(gauge, "hit_rate@1", users=users, cluster_by="home")["hit_rate@1"]
    assert (result.value, result.clusters, result.reason) == (2 / 4, 1, "fewer than two clusters")


def test_the_text_and_the_report_show_lists_and_clusters(gauge, tmp_path):
    result = evaluate(gauge, "hit_rate@1", users={"user": ["ann", "bob"], "home": [1, 2]}, cluster_by="home")
    result.save_report(tmp_path / "report.html")
    for shown in (result.to_markdown(), (tmp_path / "report.html").read_text()):
        assert "A user has a list for each request. Intervals are over the clusters" in shown
        assert re.search(r"\bclusters\b.{1,60}\busers\b.{1,60}\blists\b.{1,60}\bzeroed\b", shown, re.DOTALL)


def test_a_table_without_the_column_is_named(gauge):
    with pytest.raises(recgauge.InvalidInput, match="Add the column") as caught:
        evaluate(gauge, "hit_rate@1", test=TEST.drop(columns="request"))
    assert (caught.value.table, caught.value.column) == ("test", "request")


def test_a_missing_list_id_is_named_by_its_row(gauge):
    with pytest.raises(recgauge.InvalidInput, match="the id is missing") as caught:
        evaluate(gauge, "hit_rate@1", test=TEST.assign(request=["r1", None, "r3", "r4"]))
    assert (caught.value.table, caught.value.row) == ("test", 2)


def test_lists_that_match_no_test_list_are_a_severe_finding(gauge):
    result = evaluate(gauge, "hit_rate@1", recommendations=LISTS.assign(request="x" + LISTS["request"]))
    assert (result.findings[0].code, result.findings[0].severity) == ("no_id_overlap", "severe")
    assert "share no list" in result.findings[0].message


def test_a_train_that_holds_the_whole_log_does_not_hide_a_lists_own_items(gauge):
    log = pd.concat([TRAIN, TEST.drop(columns="request")])
    assert evaluate(gauge, "hit_rate(exclude_seen=true)@1", train=log)["hit_rate(exclude_seen=true)@1"].value == 3 / 4


def test_unreadable_timestamps_are_refused_only_where_the_history_is_needed(gauge):
    train = TRAIN.assign(timestamp=[1, None, 2])
    assert evaluate(gauge, "hit_rate@1", train=train)["hit_rate@1"].value == 2 / 4
    with pytest.raises(recgauge.InvalidInput, match="drop that column from train"):
        evaluate(gauge, "hit_rate(exclude_seen=true)@1", train=train)
    # Then all of train is seen, and nothing of test: r1 hits, r2 has lost "b", and r4 hits.
    (result,) = evaluate(gauge, "hit_rate(exclude_seen=true)@1", train=train.drop(columns="timestamp")).values()
    assert result.value == 2 / 4


@pytest.mark.parametrize("table", ["recommendations", "perturbed_recommendations", "predictions"])
def test_an_output_without_the_column_is_named(gauge, table):
    with pytest.raises(recgauge.InvalidInput, match="Add the column") as caught:
        evaluate(gauge, "hit_rate@1", **{table: LISTS.drop(columns="request")})
    assert (caught.value.table, caught.value.column) == (table, "request")


def test_lists_without_the_user_that_test_has_are_refused(gauge):
    with pytest.raises(recgauge.InvalidInput) as caught:
        evaluate(gauge, "hit_rate@1", recommendations=LISTS.drop(columns="user"))
    assert (caught.value.table, caught.value.column) == ("recommendations", "user")


def test_an_empty_output_scores_zero_on_every_list(gauge):
    for empty in (LISTS[:0], {"user": [], "item": []}):
        result = evaluate(gauge, "hit_rate@1", recommendations=empty)["hit_rate@1"]
        assert (result.value, result.lists_zeroed) == (0, 4)


@pytest.mark.parametrize(
    ("homes", "problem"),
    [
        ({"user": ["ann", "bob", "ann"], "home": [1, 2, 2]}, "second cluster"),
        ({"user": ["ann"], "home": [1]}, "no row in users"),
        ({"user": ["ann", "bob"], "home": [1, None]}, "the id is missing"),
        ({"user": ["ann", "bob"], "house": [1, 2]}, "no table has it"),
    ],
)
def test_every_user_needs_exactly_one_cluster(gauge, homes, problem):
    with pytest.raises(recgauge.InvalidInput, match=problem):
        evaluate(gauge, "hit_rate@1", users=homes, cluster_by="home")


def test_the_reply_says_which_columns_were_read_as_lists_and_clusters(gauge):
    result = evaluate(gauge, "hit_rate@1", users={"user": ["ann", "bob"], "home": [1, 2]}, cluster_by="home")
    assert "list_by=request" in str(result)
    assert re.search(r"users as user; .*home", " ".join(str(result).split()))
    assert "several_lists_per_user" in result.passed
