"""Steps and baskets as lists, from a split to a score."""

import json
from statistics import fmean

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import recgauge

METRICS = ["recall@5", "repeat_recall@5", "explore_recall@5", "repeat_share@5", "explore_share@5"]


@pytest.fixture(scope="module")
def log(gauge):
    made = gauge.simulate(users=30, items=40, rows_per_user=12, sessions_per_user=5, repeat_share=0.4)
    rows = pd.DataFrame(made.interactions)[["user", "session", "item", "timestamp", "device"]]
    return rows.assign(user=rows["user"] * 37 + 1000, session="s" + rows["session"].astype(str))


def next_items(history):
    """The three latest distinct items, and then two that follow from the last."""
    latest = list(dict.fromkeys(reversed(history)))[:3]
    return list(dict.fromkeys([*latest, (history[-1] + 1) % 40, (history[-1] + 7) % 40]))


def model(train, users):
    """It needs each user's rows to be in order."""
    return {"user": users, "item": [next_items(train["item"][train["user"] == user].tolist()) for user in users]}


def scores(shown, wanted, had):
    """One list's value for each of METRICS, or None where it has none."""
    recalls = [fmean(item in shown for item in own) if own else None for own in (wanted, wanted & had, wanted - had)]
    return [*recalls, fmean(item in had for item in shown), fmean(item not in had for item in shown)]


def stepwise(log, column):
    """The scores of every list, when each value of the column but a user's first is predicted from those before."""
    every = []
    for _, own in log.groupby("user"):
        history = []
        for _, step in own.groupby(column, sort=False):
            if history:
                every.append(scores(next_items(history), set(step["item"]), set(history)))
            history += step["item"].tolist()
    return every


def assert_means(result, every):
    for metric, values in zip(METRICS, zip(*every, strict=True), strict=True):
        defined = [value for value in values if value is not None]
        assert (result[metric].value, result[metric].lists) == (approx(fmean(defined)), len(defined)), metric


@pytest.mark.parametrize("has_timestamps", [True, False])
@pytest.mark.parametrize(
    ("options", "column"), [({"list_by": "step"}, "timestamp"), ({"keep_together": "session"}, "session")], ids=str
)
def test_each_step_is_a_list_with_the_history_as_it_was(gauge, log, options, column, has_timestamps):
    sent, order = (log, None) if has_timestamps else (log.drop(columns="timestamp"), "rows")
    result = gauge.cross_validate(model, sent, strategy="prequential", order=order, metrics=METRICS, **options)
    assert_means(result, stepwise(log, column))
    assert result.reply.provenance.folds == 1
    assert result["recall@5"].users == (log.groupby("user")[column].nunique() > 1).sum()


def test_a_users_list_is_scored_against_each_of_their_held_out_baskets(gauge, log):
    options = {"n": 2, "keep_together": "session"}
    result = gauge.cross_validate(model, log, strategy="leave_last", metrics="recall@5", **options)["recall@5"]
    fold = gauge.split(log, "leave_last", **options).folds[0]
    shown = {user: next_items(own["item"].tolist()) for user, own in fold.train.groupby("user")}
    recalls = [own["item"].isin(shown[user]).mean() for (user, _), own in fold.test.groupby(["user", "session"])]
    assert (result.value, result.lists, result.users) == (approx(fmean(recalls)), len(recalls), len(recalls) / 2)


def test_steps_give_the_same_mean_of_users_as_lists_and_as_folds(gauge, log):
    as_folds = gauge.cross_validate(model, log, strategy="prequential", metrics="recall@5")["recall@5"]
    metric = "recall(average=user)@5"
    as_lists = gauge.cross_validate(model, log, strategy="prequential", list_by="step", metrics=metric)[metric]
    assert (as_lists.value, as_lists.users) == (approx(as_folds.value), as_folds.users)


def test_steps_that_are_lists_do_not_count_as_folds(gauge):
    log = {"user": np.ones(1003, int), "item": np.arange(1003) % 7, "timestamp": np.arange(1003)}

    def constant(train, users):
        return {"user": [1], "item": [0]}

    with pytest.raises(recgauge.InvalidInput, match='Set list_by="step"'):
        gauge.cross_validate(constant, log, strategy="prequential", metrics="recall@1")
    result = gauge.cross_validate(constant, log, strategy="prequential", metrics="recall@1", list_by="step")
    assert (result["recall@1"].lists, result["recall@1"].value) == (1002, approx(143 / 1002))


@pytest.mark.parametrize(
    "options",
    [{"strategy": "prequential", "n": 2, "list_by": "step"}, {"keep_together": "session"}, {"list_by": "session"}],
    ids=str,
)
def test_the_baselines_learn_from_what_the_model_did(gauge, log, options):
    def global_mean(train, pairs):
        return pairs.assign(prediction=train["rating"].mean())

    rated = log.assign(rating=log["item"] % 5 + 1)
    result = gauge.cross_validate(global_mean, rated, metrics="rmse", baselines=True, **options)
    assert result.baselines["global_mean"]["rmse"].value == approx(result["rmse"].value)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_split_adds_its_steps_to_test_only_if_asked(gauge, kind):
    log = kind({"user": [1, 1, 2, 1, 2], "item": [7, 8, 9, 6, 5], "timestamp": [5, 1, 2, 3, 4]})
    fold = gauge.split(log, "prequential", list_by="turn").folds[0]
    assert np.asarray(fold.test["turn"]).tolist() == gauge.download(fold.test_id)["turn"].tolist() == [1, 0, 0]
    plain = gauge.split(log, "prequential").folds[0]
    assert list(gauge.download(plain.test_id)) == list(gauge.download(fold.train_id)) == ["user", "item", "timestamp"]


def test_the_files_of_a_split_are_scored_step_by_step(gauge, cli, log, tmp_path):
    log.to_csv(tmp_path / "log.csv", index=False)
    cli("split", tmp_path / "log.csv", "--strategy=prequential", "--list-by=step", "--out", tmp_path, check=True)
    lists = pd.read_csv(tmp_path / "test.csv")
    lists = lists[["user", "step"]].assign(
        item=[next_items(log["item"][log["user"] == row.user].tolist()[: row.step + 1]) for row in lists.itertuples()]
    )
    files = {part: tmp_path / f"{part}.csv" for part in ("train", "test")}
    result = gauge.evaluate(**files, recommendations=lists, list_by="step", metrics=METRICS)
    assert_means(result, stepwise(log, "timestamp"))


def test_the_demo_scores_a_list_for_each_basket(cli, log, tmp_path):
    log.to_csv(tmp_path / "log.csv", index=False)
    flags = ("--strategy=leave_last", "-n", "2", "--keep-together=session", "--json")
    reply = json.loads(cli("demo", tmp_path / "log.csv", *flags, check=True).stdout)
    counts = reply["baselines"][0]["results"][0]["counts"]
    assert counts["lists"] == 2 * counts["users"] > 0


@pytest.mark.parametrize(
    ("strategy", "name", "words"),
    [("prequential", "device", "Choose another name"), ("leave_last", "step", "does not take the option list_by")],
)
def test_a_column_of_steps_that_cannot_be_added_is_refused(gauge, log, strategy, name, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.split(log, strategy, list_by=name)


def test_a_list_column_that_is_not_there_is_refused_before_any_training(gauge, log):
    with pytest.raises(recgauge.InvalidInput, match="which the interactions lack"):
        gauge.cross_validate(lambda *_: pytest.fail("The model ran"), log, metrics="recall@5", list_by="request")
