"""Weighted values, against repeated rows, scikit-learn and sums by hand."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recgauge
from recgauge_plugin import RankedLists, RowSums, ScoredPairs, UserValues, metric
from tests.server.partitions.alike import assert_alike
from tests.server.weights.world import listed, output, rated

PEER = json.loads(Path(__file__).with_name("scikit_learn.json").read_text())
OF_PAIRS = [*PEER["predictions"], "calibration_error", "pearson", "nmae", "log_likelihood"]
AVERAGES = ("global", "user", "item", "weighted_user")
OF_LISTS = [
    "ndcg@5",
    "dcg@5",
    "precision@5",
    "recall@5",
    "pooled_recall@5",
    "mrr",
    "lift_index@3",
    "half_life_utility@5",
]


def values(result):
    """Each metric's value for the model and for every baseline, as a whole and in each segment."""
    frame = result.to_frame()
    labels = [name for name in ("system", "metric", "column", "segment") if name in frame]
    return {tuple(map(str, row[labels])): row["value"] for _, row in frame.iterrows()}


def held_out(table, *more):
    return table[["user", "item", "device", *more]].assign(rating=table["clicked"])


def repeated(table):
    return table.loc[table.index.repeat(table["count"])]


def test_predictions_agree_with_scikit_learn(gauge):
    table = rated().assign(chance=lambda table: table["weight"].min() / table["weight"])
    tables = {"test": held_out(table, "weight", "chance"), "predictions": output(table, "new", "prediction")}
    for option in ({"weight_by": "weight"}, {"propensity_by": "chance"}):
        result = gauge.evaluate(**tables, metrics=list(PEER["predictions"]), **option)
        assert {name: result[name].value for name in result} == pytest.approx(PEER["predictions"], rel=1e-12)


def test_lists_with_one_weight_each_agree_with_scikit_learn(gauge):
    table = listed()
    test, lists = table[["user", "item", "relevance", "weight"]], output(table, "new", "score")
    result = gauge.evaluate(test=test, recommendations=lists, metrics=list(PEER["lists"]), weight_by="weight")
    assert {name: result[name].value for name in result} == pytest.approx(PEER["lists"], rel=1e-12)
    assert result["dcg(gain=linear)@5"].weights.weighed == "lists"


@pytest.mark.parametrize("mode", ["plain", "segments", "baselines", "folds", "runs", "list_by", "cluster_by"])
def test_whole_weights_give_the_values_of_repeated_rows(gauge, mode):
    table = rated().assign(fold=lambda t: t["item"] % 2, visit=lambda t: t["item"] % 3, home=lambda t: t["user"] % 40)
    more = {"folds": ["fold"], "list_by": ["visit"], "cluster_by": ["home"]}.get(mode, [])
    old, new = (output(table, system, "prediction", *more) for system in ("old", "new"))
    options = {
        "predictions": recgauge.Runs([old, new]) if mode == "runs" else new,
        "metrics": [f"{name}(average={average})" for name in OF_PAIRS for average in AVERAGES],
    }
    options |= {
        "segments": {"segment_by": "test.device"},
        "baselines": {"baselines": True, "train": held_out(rated(1)), "metrics": ["mae", "auc", "gauc"]},
        "list_by": {"list_by": "visit", "metrics": ["rmse", "list_auc", "gauc", "mae(average=user)"]},
        "cluster_by": {"cluster_by": "home"},
    }.get(mode, {})
    weighted = gauge.evaluate(test=held_out(table, "count", *more), weight_by="count", **options)
    plain = gauge.evaluate(test=held_out(repeated(table), *more), **options)
    assert values(weighted) == pytest.approx(values(plain), rel=1e-9, abs=1e-12)


def test_whole_weights_give_the_curves_and_standard_errors_of_repeated_rows(gauge):
    table = rated()
    options = {"predictions": output(table, "new", "prediction"), "metrics": OF_PAIRS}
    weighted = gauge.evaluate(test=held_out(table, "count"), weight_by="count", **options)
    plain = gauge.evaluate(test=held_out(repeated(table)), **options)
    for own, theirs in zip(weighted.reply.results, plain.reply.results, strict=True):
        assert own.estimate.standard_error == pytest.approx(theirs.estimate.standard_error)
        for curve, expected in zip(own.curves, theirs.curves, strict=True):
            assert [*curve.x, *curve.y] == pytest.approx([*expected.x, *expected.y])


@pytest.mark.parametrize("mode", ["segments", "folds", "list_by"])
def test_whole_weights_of_lists_give_the_values_of_repeated_lists(gauge, mode):
    table = listed().assign(fold=lambda t: t["item"] % 2, shelf=lambda t: t["item"] % 3)
    more, options = {
        "segments": (["shelf"], {"segment_by": "test.shelf"}),
        "folds": (["fold"], {}),
        "list_by": (["shelf"], {"list_by": "shelf"}),
    }[mode]
    copies = repeated(table)
    copies = copies.assign(user=copies["user"] * 10 + copies.groupby(level=0).cumcount())

    def scored(rows, **weighting):
        test, lists = rows[["user", "item", "relevance", "count", *more]], output(rows, "new", "score", *more)
        return values(gauge.evaluate(test=test, recommendations=lists, metrics=OF_LISTS, **options, **weighting))

    assert scored(table, weight_by="count") == pytest.approx(scored(copies), rel=1e-9)


TEST = {"user": ["ann", "ann", "ann", "bob"], "item": list("abcb"), "p": [0.5, 0.25, 0.1, 0.2], "new": [0, 1, 1, 1]}
LISTS = {"user": ["ann", "ann", "bob", "bob", "cat", "cat"], "item": list("ababab"), "rank": [1, 2] * 3}


def test_a_hit_counts_as_one_over_its_propensity_and_a_user_with_no_test_row_as_zero(gauge):
    result = gauge.evaluate(test=TEST, recommendations=LISTS, propensity_by="p", cutoffs=[2], segment_by="test.new")
    assert {name: result[name].value for name in result} == pytest.approx(
        {"dcg@2": (2 + (4 + 5) / math.log2(3)) / 3, "precision@2": 11 / 2 / 3, "pooled_recall@2": 11 / 21}
    )
    assert [each.value for each in result["pooled_recall@2"].segments] == pytest.approx([1, 9 / 19])
    assert set(result.segmentations["test.new"].metrics_left_out) == {"dcg@2", "precision@2"}
    weights = result["dcg@2"].weights
    assert (weights.weighed, weights.count, weights.users, weights.mean, weights.largest) == ("hits", 4, 2, 5.25, 10)
    assert (weights.effective_count, weights.effective_users) == pytest.approx((21**2 / 145, 21**2 / (16**2 + 25)))


def test_weights_that_differ_within_a_list_weigh_its_hits(gauge):
    result = gauge.evaluate(test=TEST, recommendations=LISTS, weight_by="p", metrics="precision@2")
    assert result["precision@2"].value == pytest.approx((0.75 / 2 + 0.2 / 2) / 2)


@pytest.mark.parametrize(
    ("grades", "metric"),
    [({"relevance": [0, 1, 1, 1]}, "precision@1"), ({"rating": [2, 4, 5, 4]}, "precision(relevant=4)@1")],
)
def test_a_repeated_item_takes_the_highest_weight_of_its_relevant_rows(gauge, grades, metric):
    test = {"user": ["ann", "ann", "ann", "bob"], "item": ["a"] * 4, "w": [10, 2, 1, 1], **grades}
    result = gauge.evaluate(test=test, recommendations=LISTS, weight_by="w", metrics=metric)
    assert result[metric].value == pytest.approx((2 + 1) / 2)


def test_popularity_gives_propensities_and_shows_three_powers(gauge):
    train = {"user": [*range(9), 0, 1, 2, 3], "item": list("aaaaaaaaabbbb")}
    result = gauge.evaluate(
        test=TEST, train=train, recommendations=LISTS, popularity_power=0.5, metrics="pooled_recall@2"
    )
    assert result["pooled_recall@2"].value == pytest.approx((1 / 3 + 1) / (1 / 3 + 2))
    shown = {each.power: each.estimate.value for each in result.reply.provenance.weighting.sensitivity}
    assert shown == pytest.approx({0: 3 / 4, 0.5: 4 / 7, 1: (1 / 9 + 1 / 2) / (1 / 9 + 3 / 2)})


def test_a_random_sample_gives_test_its_mix_of_ratings_and_its_users_count_once(gauge):
    pairs = {"user": [1, 1, 2, 3], "item": list("abab")}
    tables = {"test": {**pairs, "rating": [1, 5, 5, 5]}, "predictions": {**pairs, "prediction": [4, 5, 4, 3]}}

    def mae(**sample):
        return gauge.evaluate(**tables, random_sample=sample, metrics="mae")["mae"]

    once, copies = mae(rating=[1, 1, 1, 5]), {"rating": [1, 1, 1, 5] * 9}
    assert once.value == pytest.approx(0.75 * 3 + 0.25 * 1)
    assert mae(**copies, user=list("wxyz") * 9).standard_error == pytest.approx(once.standard_error)
    assert mae(**copies).standard_error < once.standard_error


@pytest.mark.slow
def test_a_plugin_that_knows_nothing_of_weights_is_weighted_or_refused():
    @metric(higher_is_better=None)
    def overshoot(pairs: ScoredPairs) -> RowSums:
        """Total prediction over total outcome."""
        return RowSums([pairs.predicted, pairs.actual], np.divide)

    @metric(higher_is_better=True, bounds=(0.0, 1.0))
    def two_hits(lists: RankedLists, k: int | None) -> UserValues:
        """Share of users with two hits."""
        return UserValues(lists.hit_counts(k) >= 2)

    rows = {"rating": [1, 0, 1], "prediction": [0.5, 0.25, 1], "w": [1, 10, 2]}
    with recgauge.Client.local(metrics=[overshoot, two_hits]) as gauge:
        assert gauge.evaluate(predictions=rows, weight_by="w", metrics="overshoot")["overshoot"].value == 5 / 3
        options = {"test": {**TEST, "w": [3, 3, 3, 1]}, "recommendations": LISTS, "metrics": "two_hits@2"}
        assert gauge.evaluate(**options, weight_by="w")["two_hits@2"].value == 3 / 4
        with pytest.raises(recgauge.InvalidInput, match="Ask for dcg@2"):
            gauge.evaluate(**options, propensity_by="p")


@pytest.mark.slow
@pytest.mark.parametrize(
    "option", [{"weight_by": "count"}, {"weight_by": "by_user"}, {"propensity_by": "chance"}, {"popularity_power": 0.3}]
)
def test_locations_give_what_memory_does(gauge, by_location, option):
    table = rated(users=200).assign(chance=lambda t: 1 / (1 + t["weight"]), by_user=lambda t: t["user"] % 5)
    ranked = table.groupby("user").head(6)
    tables = {
        "test": held_out(table[table["item"] % 4 > 0], "count", "chance", "by_user"),
        "train": held_out(rated(1)).assign(user=lambda t: t["user"] + 1),
        "predictions": {name: output(table, name, "prediction") for name in ("old", "new")},
        "recommendations": {name: output(ranked, name, "score") for name in ("old", "new")},
    }
    options = {"metrics": ["rmse", "auc", "dcg@3", "pooled_recall@3"], "segment_by": "test.device", **option}
    assert_alike(gauge.compare(**tables, **options).to_dict(), by_location("compare", tables, **options).to_dict())


@pytest.mark.slow
def test_a_random_sample_serves_every_partition(gauge, by_location):
    table = rated(users=200)
    tables = {
        "test": table[["user", "item", "stars"]],
        "random_sample": rated(1, users=30)[["user", "item", "stars"]].query("stars > 2 or user % 2"),
        "predictions": {name: output(table, name, "prediction") for name in ("old", "new")},
    }
    options = {"metrics": ["rmse", "auc(positive=4)"], "columns": {"rating": "stars"}}
    assert_alike(gauge.compare(**tables, **options).to_dict(), by_location("compare", tables, **options).to_dict())


@pytest.mark.parametrize("scale", [1, 1000, 1e-20])
@pytest.mark.parametrize("name", ["mae", "mae(average=weighted_user)"])
def test_the_randomisation_test_swaps_weighted_losses_at_any_scale(gauge, name, scale):
    """The weighted differences are -1, 0.5 and -4, and half of all swaps give as large a sum. Unweighted, all would."""
    pairs = {"user": [1, 2, 3], "item": ["a"] * 3}
    test = {**pairs, "rating": [0, 0, 0], "w": np.array([1, 0.5, 4]) * scale}
    predictions = {"old": {**pairs, "prediction": [1, 0, 1]}, "new": {**pairs, "prediction": [0, 1, 0]}}
    compared = gauge.compare(test=test, predictions=predictions, metrics=name, weight_by="w", method="randomisation")
    assert compared.differences[0].p_value == 0.5


def test_cross_validation_carries_the_weights_into_every_fold(gauge):
    log = held_out(rated(), "weight")

    def halves(train, pairs):
        return pd.DataFrame(pairs)[["user", "item"]].assign(prediction=0.25)

    result = gauge.cross_validate(halves, log, strategy="k_fold", folds=3, metrics="mae", weight_by="weight")
    assert result["mae"].value == pytest.approx(np.average((log["rating"] - 0.25).abs(), weights=log["weight"]))
