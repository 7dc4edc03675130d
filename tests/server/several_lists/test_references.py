"""With several lists per user, every metric equals its slow reference, and so does its standard error."""

from collections import Counter
from statistics import fmean

import numpy as np
import pytest
from pytest import approx

from tests.plugins.metrics import list_reference, prediction_reference
from tests.plugins.metrics.beyond import reference as beyond
from tests.plugins.metrics.beyond.test_reference import asked
from tests.plugins.metrics.beyond.world import arguments
from tests.plugins.metrics.expectation import as_columns, text_of
from tests.server.several_lists.world import (
    BY_LIST,
    every_metric,
    flattened,
    households,
    key_of,
    means_by_user,
    world,
)

pytestmark = pytest.mark.slow


def evaluate(gauge, tables, metrics, **more):
    return gauge.evaluate(**arguments(tables), list_by="request", metrics=list(metrics), per_user=True, **more)


def by_key(result):
    return {"/".join(key): value for key, value in result.per_user.items()}


def accuracy(tables, name, k, options, output="recommendations"):
    flat = flattened(tables)
    return list_reference.expected(flat | {"train": flat["history"], "recommendations": flat[output]}, name, k, options)


def numbers(result):
    counts = result.users, result.users_skipped, result.users_zeroed, result.rows, result.at_users
    return result.value, result.low, result.high, result.standard_error, result.method, *counts


@pytest.mark.parametrize("timed", [False, True])
def test_with_one_list_per_user_list_by_changes_no_value_or_interval(gauge, timed):
    tables = world(1, users=40, lists=90, timed=False)
    tables |= {name: [row for row in tables[name] if row["request"] == 1] for name in BY_LIST}
    tables |= {name: [row | {"request": f"r{row['user'] % 977}"} for row in tables[name]] for name in BY_LIST}
    tables["recommendations"] = [row | {"rank": row["rank"] // 2} for row in tables["recommendations"]]
    if timed:  # A split by time can leave rows of the same moment on both sides.
        tested = {(row["user"], row["item"]) for row in tables["test"]}
        tables["test"] = [row | {"timestamp": 9} for row in tables["test"]]
        tables["train"] = [
            row | {"timestamp": 8 + ((row["user"], row["item"]) not in tested)} for row in tables["train"]
        ]
    metrics = [*every_metric(gauge), "ndcg(exclude_seen=true)@4", "mae(average=user)", "mae(average=item)"]
    plain = gauge.evaluate(**arguments(tables), metrics=metrics, baselines=True)
    named = evaluate(gauge, tables, metrics, baselines=True)
    for one, other in [(plain, named), *((plain.baselines[name], named.baselines[name]) for name in plain.baselines)]:
        assert {text: numbers(one[text]) for text in one} == {text: approx(numbers(other[text])) for text in other}
    for text, change in plain.changes.items():
        again = named.changes[text]
        assert (change.value, change.low, change.high) == approx((again.value, again.low, again.high)), text


@pytest.mark.parametrize(
    ("timed", "k", "options"),
    [
        (False, 3, {"exclude_seen": True}),
        (True, 2, {"exclude_seen": True, "no_list": "skip", "relevant": 4}),
        (True, None, {"no_relevant": "zero", "relevant": 4}),
    ],
)
def test_metrics_of_accuracy_match_under_both_averages(gauge, timed, k, options):
    tables = world(2, timed=timed)
    texts = {
        name: [text_of(name, options | {"average": average}, k) for average in ("list", "user")]
        for name in list_reference.METRICS
    }
    result = evaluate(gauge, tables, [text for both in texts.values() for text in both])
    for name, (over_lists, over_users) in texts.items():
        expected, found = accuracy(tables, name, k, options), result[over_lists]
        assert (found.value, by_key(found)) == (approx(expected.value), approx(expected.per_user)), name
        assert (found.lists, found.lists_skipped, found.lists_zeroed) == tuple(
            expected.counts[count] for count in ("users", "users_skipped", "users_zeroed")
        ), name
        own = means_by_user(expected.per_user)
        if name in ("half_life_utility", "pooled_recall"):  # It is a ratio of totals, and so is a user's own value.
            only = {user: [row for row in tables["test"] if str(row["user"]) == user] for user in own}
            own = {user: accuracy(tables | {"test": only[user]}, name, k, options).value for user in own}
        else:
            assert found.users == result[over_users].users == len(own), name
        assert (result[over_users].value, result[over_users].per_user) == (approx(fmean(own.values())), approx(own))


@pytest.mark.parametrize(("timed", "k"), [(False, None), (True, 3)])
def test_metrics_beyond_accuracy_match_under_both_averages(gauge, timed, k):
    tables = world(3, timed=timed)
    flat, result, over_users = flattened(tables), evaluate(gauge, tables, asked(k)), {}
    for text, (name, cutoff, options) in asked(k).items():
        value, per_list = beyond.expected(flat, name, cutoff, options)
        assert result[text].value == approx(value), text
        if per_list is not None:
            assert by_key(result[text]) == approx(per_list), text
            over_users[text_of(name, options | {"average": "user"}, cutoff)] = fmean(means_by_user(per_list).values())
    assert {text: each.value for text, each in evaluate(gauge, tables, over_users).items()} == approx(over_users)


@pytest.mark.parametrize("average", ["global", "list", "user", "weighted_user", "item"])
def test_metrics_of_predictions_match_under_each_average(gauge, average):
    tables = world(4)
    names = {"mae": {}, "rmse": {}, "spearman": {}, "auc": {"positive": 4}, "binary_f1": {"positive": 4}}
    result = evaluate(gauge, tables, [text_of(name, own | {"average": average}) for name, own in names.items()])
    ratings = {(key_of(row), row["item"]): row["rating"] for row in tables["test"]}
    rows = [row | {"rating": ratings[key_of(row), row["item"]], "list": key_of(row)} for row in tables["predictions"]]
    for found, (name, own) in zip(result.values(), names.items(), strict=True):
        assert found.value == approx(
            prediction_reference.expected({"predictions": rows}, name, own | {"average": average}).value
        ), name


@pytest.mark.parametrize("cluster_by", [None, "home"])
def test_standard_errors_are_those_of_refitting_without_each_cluster(gauge, cluster_by):
    tables = world(5, users=11)
    homes = households(tables)
    cluster_of = dict(zip(homes["user"], homes[cluster_by or "user"], strict=True))
    names = {"catalog_coverage": 2, "gini": 4, "entropy": 4, "personalization": 4, "novelty": 4, "interval_width": None}
    result = evaluate(
        gauge, tables, [text_of(name, {}, k) for name, k in names.items()], users=homes, cluster_by=cluster_by
    )
    for found, (name, k) in zip(result.values(), names.items(), strict=True):
        refits = []
        for cluster in {cluster_of[row["user"]] for row in tables["recommendations" if k else "predictions"]}:
            kept = {table: [row for row in tables[table] if cluster_of[row["user"]] != cluster] for table in BY_LIST}
            refits.append(beyond.expected(flattened(tables | kept), name, k, {})[0])
        assert np.std(refits) > 0, name
        assert found.standard_error == approx(np.std(refits) * np.sqrt(len(refits) - 1)), name


def test_the_popular_baseline_leaves_out_what_was_seen_before_each_list(gauge):
    tables = world(6)
    flat = flattened(tables)
    popularity = Counter(item for _, item in {(row["user"], row["item"]) for row in tables["train"]})
    means = []
    for key in {row["user"] for row in flat["recommendations"]}:
        seen = {row["item"] for row in flat["history"] if row["user"] == key}
        means.append(fmean(sorted((count for item, count in popularity.items() if item not in seen), reverse=True)[:2]))
    result = evaluate(gauge, tables, ["average_popularity@2"], baselines=True)
    assert result.baselines["popular"]["average_popularity@2"].value == approx(fmean(means))


def test_the_random_baseline_draws_each_of_a_users_lists_afresh(gauge):
    lists = {"user": [1] * 200, "request": range(200), "item": [0] * 200}
    train = {"user": [2] * 20, "item": range(20)}
    result = gauge.evaluate(
        recommendations=lists, train=train, list_by="request", metrics=["catalog_coverage@1"], baselines=True
    )
    assert result.baselines["random"]["catalog_coverage@1"].value == 1


def test_a_baseline_table_by_user_stands_beside_each_of_the_users_lists(gauge):
    tables = world(7)
    baseline = {user: [(user + step) % 9 for step in range(3)] for user in {row["user"] for row in tables["test"]}}
    rows = [{"user": user, "item": item} for user, items in baseline.items() for item in items]
    result = evaluate(gauge, tables | {"baseline": rows}, ["unexpectedness@3"])["unexpectedness@3"]
    shown = {}
    for row in tables["recommendations"]:
        if row["rank"] < 3 and row["user"] in baseline:
            shown.setdefault(key_of(row), {})[row["item"]] = row["item"] not in baseline[row["user"]]
    assert by_key(result) == approx({key: fmean(items.values()) for key, items in shown.items()})


def test_a_change_under_a_perturbation_is_over_the_same_lists(gauge):
    tables = world(8)
    before, after = (
        accuracy(tables, "ndcg", 3, {}, output).value for output in ("recommendations", "perturbed_recommendations")
    )
    change = evaluate(gauge, tables, ["ndcg@3"]).changes["ndcg@3"]
    assert (change.before.value, change.after.value, change.value) == approx((before, after, after - before))


def test_each_fold_has_its_own_history_and_a_list_in_two_folds_counts_once(gauge):
    whole = world(9)
    folds = [whole | {name: whole[name][fold::2] for name in ("train", "test", "recommendations")} for fold in (0, 1)]
    tables = {
        name: [row | {"fold": number} for number, fold in enumerate(folds) for row in fold[name]]
        for name in ("train", "test", "recommendations")
    }
    own = [accuracy(fold, "mrr", 3, {"exclude_seen": True}).per_user for fold in folds]
    per_list = {key: fmean(each[key] for each in own if key in each) for key in own[0] | own[1]}
    (result,) = evaluate(gauge, tables, ["mrr(exclude_seen=true)@3"]).values()
    assert (result.value, by_key(result)) == (approx(fmean(per_list.values())), approx(per_list))


@pytest.mark.parametrize("method", ["closed_form", "paired_t", "randomisation"])
def test_every_method_of_compare_tests_the_users_and_not_the_lists(gauge, method):
    tables = world(10, users=12, lists=60)
    systems = {"old": tables["recommendations"], "new": tables["perturbed_recommendations"]}
    result = gauge.compare(
        **as_columns({name: tables[name] for name in ("test", "train")}),
        recommendations=as_columns(systems),
        list_by="request",
        metrics=["ndcg@3", "ndcg(average=user)@3", "gini@3"],
        method=method,
    )
    old, new = (accuracy(tables, "ndcg", 3, {}, f"{which}recommendations").per_user for which in ("", "perturbed_"))
    gains = {key: new[key] - old[key] for key in old}
    own = means_by_user(gains)
    over_lists, over_users, gini = result.differences
    assert (over_lists.value, over_users.value) == approx((fmean(gains.values()), fmean(own.values())))
    assert over_lists.users == over_users.users == len(own)
    assert over_lists.wins == sum(gain > 1e-12 for gain in gains.values())
    assert 0 < gini.p_value <= 1
    totals = np.array([sum(gain for key, gain in gains.items() if key.startswith(f"{user}/")) for user in own])
    if method == "randomisation":
        signs = 1 - 2 * (np.arange(2 ** len(totals))[:, None] >> np.arange(len(totals)) & 1)
        assert over_lists.p_value == approx((np.abs(signs @ totals) >= abs(totals.sum()) - 1e-12).mean())
    if method == "paired_t":
        refits = [fmean(gain for key, gain in gains.items() if not key.startswith(f"{user}/")) for user in own]
        assert over_lists.standard_error == approx(np.std(refits) * np.sqrt(len(own) - 1))
    if method == "closed_form":
        assert (over_lists.method, over_users.method) == ("clustered_t", "padded_t")
