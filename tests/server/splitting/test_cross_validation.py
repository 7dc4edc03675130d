"""The `fold` column, folds passed on by id, and `cross_validate`."""

from statistics import mean

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import recgauge
from tests.server.splitting.samples import awkward, findings, records, table, take

LOG = awkward(0)
KINDS = {
    "arrays": dict,
    "lists": lambda log: {name: values.tolist() for name, values in log.items()},
    "pandas": lambda log: pd.DataFrame(log, index=np.arange(240)[::-1]),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


def first_items(train, users):
    return {"user": np.repeat(users, 2), "item": np.tile([0, 1], len(users))}


def global_mean(train, pairs):
    return {**pairs, "prediction": np.full(len(pairs["user"]), np.mean(train["rating"]))}


def test_a_user_in_several_folds_counts_once(gauge):
    result = gauge.evaluate(
        test=table("uuuv", "abca", fold=["x", "y", "y", "y"]),
        recommendations=table("uuv", "aab", fold=["x", "y", "y"]),
        metrics="recall@1",
        per_user=True,
    )
    # u finds 1 of 1 in fold x and 0 of 2 in fold y. v finds nothing.
    assert result["recall@1"].per_user == {"u": 0.5, "v": 0}
    assert (result["recall@1"].value, result["recall@1"].users, result.reply.provenance.folds) == (0.25, 2, 2)


def test_errors_are_pooled_before_the_root_is_taken(gauge):
    test = table("uuuv", "aabc", rating=[1, 2, 3, 4], fold=[0, 1, 1, 1])
    predictions = table("uuuv", "aabc", prediction=[4, 2, 4, 2], fold=[0, 1, 1, 1])
    rmse = gauge.evaluate(test=test, predictions=predictions, metrics="rmse")["rmse"]
    assert (rmse.value, rmse.users, rmse.rows) == (approx(np.sqrt((9 + 0 + 1 + 4) / 4)), 2, 4)


def test_repeating_a_fold_does_not_narrow_the_interval(gauge):
    once = {**LOG, "prediction": LOG["timestamp"] / 10}
    thrice = {**take(once, np.tile(np.arange(240), 3)), "fold": np.repeat([0, 1, 2], 240)}
    one, other = (gauge.evaluate(predictions=each, metrics="mae")["mae"] for each in (once, thrice))
    assert (other.value, other.standard_error) == approx((one.value, one.standard_error))


def test_each_fold_is_audited_against_its_own_train(gauge):
    test = table("uu", "ab", fold=[0, 1])
    for items, leaks in (("ba", False), ("ab", True)):
        result = gauge.evaluate(
            train=table("uu", items, fold=[0, 1]), test=test, recommendations=test, metrics="recall@1"
        )
        assert ("train_test_overlap" in findings(result)) == leaks


@pytest.mark.parametrize("fold", [2, None])
def test_a_fold_that_test_lacks_is_refused(gauge, fold):
    tables = {"test": table("uu", "ab", fold=[0, 1]), "recommendations": table("uu", "ab", fold=[0, fold])}
    with pytest.raises(recgauge.InvalidInput, match="not a fold of the test set") as refusal:
        gauge.evaluate(**tables, metrics="recall@1")
    assert (refusal.value.table, refusal.value.row) == ("recommendations", 2)


@pytest.mark.parametrize("source", ["columns", "file", "fold"])
def test_a_fold_passed_by_id_scores_like_its_rows(gauge, tmp_path, source):
    pd.DataFrame(LOG).to_csv(tmp_path / "log.csv", index=False)
    log = {"columns": LOG, "file": tmp_path / "log.csv", "fold": gauge.split(LOG, "temporal").folds[0].train_id}[source]
    for fold in gauge.split(log, "k_fold", folds=2, validation_fraction=0.1).folds:
        assert records(gauge.download(fold.validation_id)) == records(fold.validation)
        by_id, by_value = (
            gauge.evaluate(train=train, test=test, metrics=["ndcg@5", "rmse"], baselines=True)
            for train, test in ((fold.train_id, fold.test_id), (fold.train, fold.test))
        )
        assert (by_id.baselines, by_id.findings) == (by_value.baselines, by_value.findings)


def test_a_fold_column_of_the_source_does_not_divide_a_part_passed_by_id(gauge):
    plain, labelled = (gauge.split(log, "temporal").folds[0] for log in (LOG, {**LOG, "fold": np.arange(240) % 3}))
    one, other = (
        gauge.evaluate(train=fold.train_id, test=fold.test_id, metrics="rmse", baselines=True)
        for fold in (plain, labelled)
    )
    assert one.baselines == other.baselines
    assert "fold" in gauge.download(labelled.test_id)


@pytest.mark.parametrize("kind", KINDS)
def test_parts_come_back_as_the_kind_of_table_that_was_split(gauge, kind):
    log = KINDS[kind](LOG)
    (fold,) = gauge.split(log, "temporal", at=20).folds
    assert type(fold.train) is type(fold.test) is type(log)
    for name, values in LOG.items():
        assert np.asarray(fold.test[name]).tolist() == values[LOG["timestamp"] >= 20].tolist()


def test_arrow_views_come_back_as_views(gauge):
    log = pa.table(table("uu", "ab", timestamp=[2, 1], note=pa.array(["x", "y"], pa.string_view())))
    assert gauge.split(log, "leave_last").folds[0].test.equals(log.slice(0, 1))


def test_iterators_give_no_frames_since_they_cannot_be_read_twice(gauge):
    with pytest.raises(recgauge.InvalidInput, match="Collect it first"):
        gauge.cross_validate(first_items, {name: iter(values) for name, values in LOG.items()}, metrics="recall@2")


def test_a_lazy_frame_is_read_once(gauge):
    shuffling = pl.LazyFrame(table("uuu", "abc", timestamp=[1, 3, 2])).map_batches(
        lambda rows: rows.sample(3, shuffle=True)
    )
    assert {gauge.split(shuffling, "leave_last").folds[0].test["item"].item() for _ in range(8)} == {"b"}


@pytest.mark.parametrize("kind", KINDS)
def test_cross_validation_averages_within_users_and_then_over_them(gauge, kind):
    recalls = {}
    for fold in gauge.split(LOG, "k_fold", folds=3, seed=5).folds:
        for user in set(fold.test["user"]):
            wanted = set(fold.test["item"][fold.test["user"] == user])
            recalls.setdefault(str(user), []).append(len(wanted & {0, 1}) / len(wanted))
    result = gauge.cross_validate(first_items, KINDS[kind](LOG), metrics="recall@2", folds=3, seed=5, per_user=True)
    assert result["recall@2"].per_user == approx({user: mean(each) for user, each in recalls.items()})
    assert result["recall@2"].value == approx(mean(map(mean, recalls.values())))


@pytest.mark.parametrize(
    "options",
    [{}, {"strategy": "prequential", "n": 3}, {"strategy": "prequential", "new_users": True, "folds": 2}],
    ids=str,
)
def test_the_baselines_learn_from_what_the_model_did(gauge, options):
    result = gauge.cross_validate(global_mean, LOG, metrics="rmse", baselines=True, **options)
    assert result.baselines["global_mean"]["rmse"].value == approx(result["rmse"].value)


def test_the_model_is_not_shown_the_answers(gauge):
    log, calls = table("uuuu", "abcd", rating=[1, 2, 3, 4], timestamp=[1, 2, 3, 4]), []

    def model(train, pairs):
        calls.append((train["item"], pairs))
        return global_mean(train, pairs)

    result = gauge.cross_validate(model, log, metrics="mae", strategy="prequential", history=2)
    assert calls == [(["a", "b"], table("u", "c")), (["a", "b", "c"], table("u", "d"))]
    assert result["mae"].value == approx((1.5 + 2) / 2)


def test_columns_keep_the_names_that_the_caller_gave_them(gauge):
    frame = pd.DataFrame(LOG)[["user", "item"]].set_axis([0, 1], axis=1).assign(Fold_="old")
    result = gauge.cross_validate(first_items, frame, metrics="recall@2", columns={"user": "0", "item": "1"})
    usual = gauge.cross_validate(first_items, table(LOG["user"], LOG["item"]), metrics="recall@2")
    assert result["recall@2"] == usual["recall@2"]


@pytest.mark.parametrize(
    "options", [{"metrics": "ndgc@5"}, {"metrics": ["rmse", "ndcg@5"]}, {"metrics": "rmse", "fold": 3}]
)
def test_a_slip_is_refused_before_any_training(gauge, options):
    with pytest.raises(recgauge.InvalidInput):
        gauge.cross_validate(lambda *_: pytest.fail("The model ran"), LOG, **options)


def test_a_model_may_give_each_user_one_list_in_each_fold(gauge):
    log = {"user": [1, 1, 2, 2], "item": list("abac")}

    def model(train, users):
        return {"user": users, "item": [["a", "b"]] * len(users)}

    result = gauge.cross_validate(model, log, metrics="recall@2", folds=2, stratified=True, per_user=True)
    assert result["recall@2"].per_user == {"1": 1, "2": 0.5}


def test_a_model_may_fill_one_array_again_for_each_fold(gauge):
    ratings = pd.DataFrame({"user": np.arange(40) // 4, "item": np.arange(40) % 4, "rating": np.arange(40.0)})
    reused = np.empty(20)

    def perfect(train, pairs):
        reused[:] = 4 * pairs.user + pairs.item
        return {"user": pairs.user, "item": pairs.item, "prediction": reused}

    assert gauge.cross_validate(perfect, ratings, strategy="k_fold", folds=2, metrics="mae")["mae"].value == 0
