"""What the programs that write Parquet leave in it means the same by location as it does when sent."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from recgauge import InvalidInput, Location

pytestmark = pytest.mark.slow


def test_a_saved_index_is_no_feature(finely, root):
    items = pd.DataFrame({"item": [1, 2], "x": [1.0, 0.0], "y": [0.0, 1.0], "__null_dask_index__": [50, 51]})
    items.to_parquet(path := root / "items from dask")
    lists = {"user": [1, 1], "item": [1, 2]}
    at_right_angles = finely.evaluate(recommendations=lists, items=Location(path), metrics="diversity@2")
    assert at_right_angles["diversity@2"].value == pytest.approx(1)


def test_an_index_alone_is_not_taken_for_an_empty_table(finely, root):
    pd.DataFrame(index=[5, 3, 9]).to_parquet(path := root / "index alone")
    with pytest.raises(InvalidInput, match="no such column"):
        finely.evaluate(test={"user": [1], "item": [1]}, recommendations=Location(path), metrics="mrr")


def test_a_saved_index_does_not_bear_on_a_split(finely, root):
    log = pd.DataFrame({"user": np.arange(60) // 3, "item": 7, "rating": np.arange(60) % 3})
    log.set_axis(np.random.default_rng(0).permutation(60)).to_parquet(path := root / "log from pandas")
    (fold,) = finely.split(Location(path), "user_stratified", n=1, out="without index").folds
    test = pq.read_table(fold.test_id.path).to_pandas().sort_values("user", ignore_index=True)
    expected = log.take(finely.split(log, "user_stratified", n=1).folds[0].test_rows)
    assert test.equals(expected.reset_index(drop=True))


def test_an_index_of_consecutive_users_is_a_column(finely, root):
    users = pd.RangeIndex(100, 40_100, 2, name="user")
    pd.DataFrame({"half": users // 20_100}, users).to_parquet(root / "halves", row_group_size=3000)
    pd.DataFrame({"items": [[1, 2], [2, 1]]}, users[[0, -1]]).to_parquet(root / "ends")
    result = finely.evaluate(
        test={"user": [100, 40_098], "item": [1, 1]},
        recommendations=Location("ends"),
        users=Location("halves"),
        segment_by="half",
        metrics="mrr",
    )
    assert [segment.estimate.value for segment in result.reply.results[0].segments] == [1, 0.5]


def test_a_column_may_be_categories_in_one_file_and_text_in_the_next(finely, root):
    lists = pd.DataFrame({"user": ["a", "a", "b", "b"], "item": ["x", "y", "x", "y"]})
    (folder := root / "two writers").mkdir()
    lists[:2].astype("category").to_parquet(folder / "0.parquet")
    lists[2:].to_parquet(folder / "1.parquet")
    test = {"user": ["a", "b"], "item": ["x", "y"]}
    assert finely.evaluate(test=test, recommendations=Location(folder), metrics="mrr")["mrr"].value == 0.75


def test_a_split_reads_plural_headers_and_writes_each_name_once(finely, located):
    log = {"user": [1, 1], "items": [10, 20], "timestamps": ["2024-02-01", "2024-01-01"]}
    (fold,) = finely.split(located({**log, "fold": [3, 4], "source_fold": [5, 6]}), "leave_last", out="plural").folds
    assert pq.read_table(fold.test_id.path).to_pylist() == [
        {"user": 1, "items": 10, "timestamps": "2024-02-01", "source_source_fold": 3, "source_fold": 5}
    ]
