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


@pytest.mark.parametrize(
    ("table", "right", "wrong"),
    [
        ("items", {"item": [10, 30]}, {"item": ["010", "020"]}),
        ("target_items", [20], ["i20"]),
        ("baseline", TEST, {**TEST, "item": [0, 1]}),
        ("perturbed_recommendations", LISTS, {**LISTS, "user": list("aabb")}),
    ],
)
def test_a_side_table_that_spells_its_ids_another_way_is_named(gauge, table, right, wrong):
    assert "no_id_overlap" in mrr(gauge, **{table: right}).passed
    (finding,) = [each for each in mrr(gauge, **{table: wrong}).findings if each.code == "no_id_overlap"]
    assert f"of {table} is" in finding.message


def test_a_side_table_may_match_only_the_end_of_a_long_table(gauge):
    train = {"user": np.arange(20_000), "item": np.append(np.arange(100, 20_098), [10, 7])}
    assert "no_id_overlap" in mrr(gauge, train=train, target_items=[7]).passed


def test_a_value_in_single_precision_reaches_the_threshold_that_spells_it(gauge):
    values = np.array([0.7, 0.6999], np.float32)
    assert mrr(gauge, test={**TEST, "rating": values}, metrics="mrr(relevant=0.7)")["mrr(relevant=0.7)"].users == 1
    for rating, prediction, option in (([1, 0], values, "threshold"), (values, [1, 0], "positive")):
        predictions = {"rating": rating, "prediction": prediction}
        (result,) = gauge.evaluate(predictions=predictions, metrics=f"accuracy({option}=0.7)").values()
        assert result.value == 1


def test_a_repeated_test_row_that_predictions_with_their_own_ratings_lack_is_counted(gauge):
    test = {"user": [1, 1, 1, 2], "item": [1, 1, 2, 1], "rating": [1, 5, 3, 3]}
    predictions = {"user": [1, 1], "item": [1, 2], "rating": [1, 3], "prediction": [1, 3]}
    result = gauge.evaluate(test=test, predictions=predictions, metrics=["mae", "prediction_coverage"])
    assert (result["mae"].rows_skipped, result["prediction_coverage"].value) == (2, 0.5)


@pytest.mark.parametrize("kind", [pd.Index, pd.Series, lambda ids: range(ids[0], ids[1] + 1, 10)])
def test_any_array_in_a_cell_is_a_list_and_not_one_id(gauge, kind):
    assert mrr(gauge, recommendations={"user": [1, 2], "item": [kind([10, 20])] * 2})["mrr"].value == 0.75


def test_a_gap_in_a_list_is_named_by_the_row_of_its_list(gauge):
    with pytest.raises(recgauge.InvalidInput, match='column "item", row 2: the list has a missing value'):
        mrr(gauge, recommendations={"user": [1, 2], "item": [[10, 20], [10, None]]})


@pytest.mark.parametrize("role", ["user", "item"])
@pytest.mark.parametrize(
    ("in_test", "in_lists", "fires"),
    [
        (["01", "20"], [1, 20], True),
        ([0, 20], ["000", "20"], True),
        (["01", "20"], ["01", "20"], False),
        (["01", "20"], [3, 20], False),
        (["01", "1"], [1, 20], False),
        (["01", "20"], ["1", "02"], False),
    ],
)
def test_ids_that_lost_their_leading_zeros_in_one_table_are_named(gauge, role, in_test, in_lists, fires):
    result = mrr(gauge, test={**TEST, role: in_test}, recommendations={**TEST, role: in_lists})
    assert ("leading_zeros_lost" in codes(result)) == fires


def test_real_lists_that_went_through_pandas_are_named(gauge, data):
    folder = data / "movietweetings"
    result = mrr(gauge, test=folder / "test.csv", recommendations=pd.read_csv(folder / "recommendations_als.csv"))
    assert (result.findings[0].code, result.findings[0].severity) == ("leading_zeros_lost", "severe")
    assert result.findings[0].message.startswith("recommendations lacks the leading zeros that test has")


@pytest.mark.parametrize("mark", [".", " ", "'", "\u202f"])
def test_ids_saved_with_a_thousands_mark_are_refused(gauge, tmp_path, mark):
    (path := tmp_path / "test.csv").write_text(f"user;item\n1;10\n1{mark}234;20\n", encoding="utf-8")
    with pytest.raises(recgauge.InvalidInput, match="saved as a quantity"):
        mrr(gauge, test=path)


@pytest.mark.parametrize("targets", [lambda: {20}, lambda: [np.float32(20)], lambda: iter([20]), lambda: "20"])
def test_target_items_may_come_in_any_collection(gauge, targets):
    result = mrr(gauge, target_items=targets(), perturbed_recommendations=LISTS, metrics="target_hit_ratio@2")
    assert result["target_hit_ratio@2"].value == 1
