"""Everyday slips that would otherwise give a wrong number in silence."""

import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recgauge

TEST = {"user": [1, 2], "item": [10, 20]}
LISTS = {"user": [1, 1, 2, 2], "item": [10, 20, 10, 20], "rank": [1, 2, 1, 2]}


def mrr(gauge, **changes):
    return gauge.evaluate(**{"test": TEST, "recommendations": LISTS, "metrics": "mrr", **changes})


def codes(result):
    return {finding.code for finding in result.findings}


def test_a_click_log_taken_as_all_relevant_is_named(gauge):
    log = {"user": LISTS["user"], "item": LISTS["item"], "clicked": [0, 1, 0, 1]}
    assert "zeros_count_as_relevant" in codes(mrr(gauge, test=log))
    assert "zeros_count_as_relevant" not in codes(mrr(gauge, test=log, metrics="mrr(relevant=1)"))
    assert "zeros_count_as_relevant" in mrr(gauge, test={**log, "clicked": [0, 1, 5, 9]}).passed


def test_a_score_beats_the_position_at_which_a_log_showed_the_item(gauge):
    rescored = {"user": [1, 1], "item": [20, 10], "position": [1, 2], "score": [0.1, 0.9]}
    assert mrr(gauge, test={"user": [1], "item": [10]}, recommendations=rescored)["mrr"].value == 1


def test_another_table_does_not_change_the_order_of_numeric_ties(gauge):
    tied = {"test": {"user": [1], "item": [10]}, "recommendations": {"user": [1, 1], "item": [9, 10], "score": [1, 1]}}
    assert mrr(gauge, **tied, convention="replay", train={"user": [1], "item": ["x"]})["mrr"].value == 1


def test_users_that_match_nobody_are_named(gauge):
    assert "no_id_overlap" in codes(mrr(gauge, users={"user": ["u1"], "plan": ["a"]}, segment_by="plan"))
    assert "no_id_overlap" in mrr(gauge, users={"user": [1], "plan": ["a"]}, segment_by="plan").passed


@pytest.mark.parametrize("items", [[b"10", b"20"], [decimal.Decimal("10.00"), decimal.Decimal(20)], [np.array(10), 20]])
def test_an_id_is_the_same_in_any_wrapping(gauge, items):
    assert mrr(gauge, test={**TEST, "item": items})["mrr"].value == 0.75


def test_a_record_batch_is_a_table(gauge):
    assert mrr(gauge, test=pa.record_batch(TEST))["mrr"].value == 0.75


COARSE = np.array([2**24 + 1, 5], np.float32)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"test": ""}, "path is empty"),
        ({"test": {**TEST, "item": list(COARSE)}}, "exactly"),
        ({"test": {**TEST, "item": pd.Series(COARSE).astype("category")}}, "exactly"),
        ({"test": {**TEST, "item": ["a", "\udc80"]}}, "not valid Unicode"),
        ({"columns": {"user": "item", "item": "item"}}, "both"),
        ({"metrics": "mrr@2,recall@2"}, "not one metric"),
        ({"confidence": "high"}, "wrong type"),
        ({"segments": "plan"}, "no option 'segments'"),
        ({"metrics": "mae", "predictions": {"rating": [1], "prediction": [1]}, "per_user": True}, "each row's user"),
    ],
)
def test_a_slip_is_refused(gauge, changes, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        mrr(gauge, **changes)


def test_a_folder_with_other_files_than_parquet_is_not_sent(gauge, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    with pytest.raises(recgauge.InvalidInput, match=r"notes\.txt is not a Parquet file"):
        mrr(gauge, test=tmp_path)
