"""Types of ids, numbers and times that are easy to misread."""

import math
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recgauge
from tests.traps.files import WAYS, parquet_file, text_file


def mrr(gauge, test, lists):
    return gauge.evaluate(test=test, recommendations=lists, metrics="mrr")["mrr"].value


@pytest.mark.parametrize("form", ["frame", "csv", "location"])
@pytest.mark.parametrize("has_ranks", [False, True])
def test_masked_score_refused(locating, tmp_path, form, has_ranks):
    lists = pd.DataFrame({"user": [9, 9, 4, 4, 70], "item": list("abbab"), "score": [0.5, -math.inf] * 2 + [-math.inf]})
    lists = lists.assign(rank=[1, 2, 1, 2, 1]) if has_ranks else lists
    forms = {
        "frame": lists,
        "csv": text_file(tmp_path / "lists.csv", lists.to_csv(index=False)),
        "location": recgauge.Location(parquet_file(tmp_path / "lists", lists)),
    }
    test = {"user": [9, 4, 70], "item": list("aab")}
    result = locating.evaluate(test=test, recommendations=forms[form], metrics=["mrr", "user_coverage"])
    assert [result[name].value for name in ("mrr", "user_coverage")] == pytest.approx([1 / 3, 2 / 3])


def test_masked_scores_are_left_out_of_each_fold(gauge):
    test = {"user": [4, 9], "item": ["a", "a"], "fold": [0, 1]}
    lists = {"user": [4, 4, 9, 9], "item": list("baab"), "score": [-math.inf, 1, -math.inf, 1], "fold": [0, 0, 1, 1]}
    assert mrr(gauge, test, lists) == 0.5


def test_minus_infinity_is_no_prediction_of_a_rating(gauge):
    with pytest.raises(recgauge.InvalidInput, match="infinite"):
        gauge.evaluate(predictions={"rating": [4, 2], "score": [3.5, -math.inf]}, metrics="mae")


def timed_log(users):
    rng = np.random.default_rng(5)
    items = np.concatenate([rng.choice(400, 3, replace=False) for _ in range(users)])
    milliseconds = 1_700_000_000_000 + rng.integers(0, 10**9, 3 * users)
    return pd.DataFrame({"user": np.repeat(np.arange(users) * 13, 3), "item": items, "timestamp": milliseconds})


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("finer", ["test", "train"])
def test_test_copied_from_train_in_milliseconds(locating, tmp_path, way, finer):
    log = timed_log(users=60)
    seconds = log.assign(timestamp=log["timestamp"] // 1000)
    systems = {"old": log[["user", "item"]].assign(item=log["item"] + 1), "new": log[["user", "item"]]}

    def judged(**tables):
        given = {name: WAYS[way](parquet_file(tmp_path / name, table)) for name, table in tables.items()}
        result = locating.compare(**given, recommendations=systems, metrics="recall@3", repeats_normal=True)
        return result.differences[0].verdict, {finding.code: finding.figures for finding in result.findings}

    in_one_unit = judged(test=seconds, train=seconds)
    assert in_one_unit[0] == "withheld"
    assert judged(**{"test": seconds, "train": seconds, finer: log}) == in_one_unit


@pytest.mark.parametrize("way", WAYS)
def test_a_later_test_in_seconds_is_no_leak_though_its_numbers_are_smaller(locating, tmp_path, way):
    train = timed_log(users=60)
    test = train.assign(item=train["item"] + 400, timestamp=train["timestamp"] // 1000 + 10**7)
    given = {name: WAYS[way](parquet_file(tmp_path / name, rows)) for name, rows in (("train", train), ("test", test))}
    result = locating.evaluate(**given, recommendations=test[["user", "item"]], metrics="recall@3")
    assert "future_leakage" in result.reply.checks.passed


@pytest.mark.parametrize("way", WAYS)
def test_decimal_id_zero(locating, tmp_path, way):
    items = pa.array(map(Decimal, (0, 10, 2500)), pa.decimal128(38, 10))
    test = WAYS[way](parquet_file(tmp_path / "test", {"user": items, "item": items}))
    assert mrr(locating, test, {"user": [0, 10, 2500], "item": [0, 10, 2500]}) == 1


@pytest.mark.parametrize("least", [2**53, -(2**62), 2**63 + 8])
def test_whole_number_scores_past_2_to_the_53(gauge, tmp_path, least):
    rows = [f"{user},{item},{least + (item == 'b')}" for user in range(30) for item in "ab"]
    lists = text_file(tmp_path / "lists.csv", "\n".join(["user,item,score", *rows]))
    assert mrr(gauge, {"user": range(30), "item": ["b"] * 30}, lists) == 1


@pytest.mark.parametrize("way", WAYS)
def test_parquet_ids_as_uuids(locating, tmp_path, way):
    ids = [uuid.UUID(int=number * 3**70) for number in range(3)]
    column = pa.array([each.bytes for each in ids], pa.uuid())
    test = WAYS[way](parquet_file(tmp_path / "test", {"user": column, "item": column}))
    assert mrr(locating, test, {"user": list(map(str, ids)), "item": ids}) == 1


@pytest.mark.parametrize("way", WAYS)
def test_parquet_ids_as_plain_binary(locating, tmp_path, way):
    test = WAYS[way](parquet_file(tmp_path / "test", {"user": [b"42", "é".encode()], "item": [b"\xff\x00", b"\xfe"]}))
    assert mrr(locating, test, {"user": ["42", "é"], "item": [b"\xff\x00", b"\xff"]}) == 0.5


def test_a_split_file_of_uuids_and_bytes_gives_ids_that_match_the_file(gauge, tmp_path):
    users = pa.array([uuid.UUID(int=number).bytes for number in (5, 5, 9, 9)], pa.uuid())
    log = parquet_file(tmp_path / "log", {"user": users, "item": [b"a", b"b"] * 2, "timestamp": [2, 1] * 2})
    (fold,) = gauge.split(log, "leave_last").folds
    assert mrr(gauge, fold.test, log) == 1


def test_backslash_n_as_a_prediction(gauge, tmp_path):
    predictions = text_file(tmp_path / "hive.tsv", "rating\tprediction\n4\t3.5\n2\t\\N\n1\t2.5\n")
    assert gauge.evaluate(predictions=predictions, metrics="mae")["mae"].value == 1


def test_pandas_string_view_column(gauge):
    table = pa.table({"user": ["k", "k", "m"], "item": ["a", "b", "a"], "note": ["x", None, "y"]})
    views = table.cast(pa.schema(dict.fromkeys(table.column_names, pa.string_view())))
    frame = views.to_pandas(types_mapper=pd.ArrowDtype)
    assert mrr(gauge, {"user": ["k", "m"], "item": ["b", "a"]}, frame) == 0.75
    (fold,) = gauge.split(frame, "random", test_fraction=0.34).folds
    assert sorted([*fold.train["item"], *fold.test["item"]]) == ["a", "a", "b"]
