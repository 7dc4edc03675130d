"""Bad input, and the replies as another language sees them."""

import grpc
import pytest

import recgauge
from recgauge.v1.split_pb2 import SplitRequest
from recgauge.v1.table_pb2 import Table
from recgauge.v1.transfer_pb2 import DownloadRequest
from tests.server.splitting.samples import table

LOG = table(list("uuuvvw"), "abcabc", timestamp=[1, 2, 3, 4, 5, 6])


def message(log):
    columns = [
        {"name": name, "texts" if isinstance(values[0], str) else "integers": values} for name, values in log.items()
    ]
    return Table(columns=columns)


def refusal(stub, log, **fields):
    with pytest.raises(grpc.RpcError) as caught:
        stub.Split(SplitRequest(interactions=log and message(log), **fields))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    return caught.value.details()


@pytest.mark.parametrize("strategy", ["leave_last", "temporal", "rolling", "prequential"])
def test_a_strategy_in_time_needs_timestamps(stub, strategy):
    assert "needs timestamps" in refusal(stub, table("uu", "ab"), strategy=strategy)


@pytest.mark.parametrize("fraction", [0, 1, -0.2, 20, float("nan"), float("inf")])
@pytest.mark.parametrize("option", ["test_fraction", "validation_fraction"])
def test_a_fraction_is_between_0_and_1(stub, option, fraction):
    assert "between 0 and 1" in refusal(stub, LOG, strategy="random", **{option: fraction})


@pytest.mark.parametrize(
    ("strategy", "options", "words"),
    [
        ("temporl", {}, '"temporal"'),
        ("new_users", {"folds": 4}, "more folds (4) than users (3)"),
        ("k_fold", {"folds": 7}, "more folds (7) than rows (6)"),
        ("k_fold", {"folds": 1}, "at least 2"),
        ("temporal", {"at": "1"}, "leaves train empty: the rows run from 1 to 6"),
        ("temporal", {"at": "7"}, "leaves test empty"),
        ("temporal", {"at": "soon"}, "Write a number, or a time"),
        ("temporal", {"at": "2024-01-01"}, "as a plain number"),
        ("temporal", {"at": "4", "validation_at": "5"}, "must come before the test set"),
        ("temporal", {"at": "4", "test_fraction": 0.5}, "not both"),
        ("random", {"test_fraction": 0.01}, "leaves the held-out part empty"),
        ("random", {"test_fraction": 0.99}, "leaves train empty"),
        ("random", {"test_fraction": 0.5, "validation_fraction": 0.5}, "nothing to train on"),
        ("random", {"n": 1}, "does not take the option n"),
        ("random", {"min_user_rows": 4}, "leave no rows"),
        ("leave_last", {"n": 0}, "at least 1"),
        ("leave_last", {"n": 3}, "3 users too short to split"),
        ("new_users", {"drop_cold_users": True}, "dropped as cold_user"),
        ("rolling", {"window": "0"}, "window is 0"),
        ("rolling", {"window": "1M"}, "Write a length of time"),
        ("rolling", {"window": "9" * 19}, "leaves train empty"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(stub, strategy, options, words):
    assert words in refusal(stub, LOG, strategy=strategy, **options)


def test_one_timestamp_cannot_be_cut(stub):
    assert "share the first timestamp" in refusal(stub, {**LOG, "timestamp": [1] * 6}, strategy="temporal")


def test_folds_past_the_limit_are_refused(gauge):
    with pytest.raises(recgauge.InvalidInput, match="--max-folds"):
        gauge.split(LOG, "k_fold", folds=10**9)


def test_a_split_needs_a_table_with_rows(stub, gauge):
    assert "needs this table" in refusal(stub, None, strategy="random")
    with pytest.raises(recgauge.InvalidInput, match="no rows"):
        gauge.split(table("", ""), "random")


def test_row_numbers_and_steps_come_inline(stub):
    (fold,) = stub.Split(SplitRequest(interactions=message(LOG), strategy="prequential")).folds
    numbers = {column.name: list(column.integers) for column in fold.test.row_numbers.columns}
    assert numbers == {"row": [1, 2, 4], "step": [0, 1, 0]}


def test_the_rows_of_a_large_fold_come_by_id(stub):
    rows = range(200_000)
    log = table([row % 100 for row in rows], rows, timestamp=list(rows))
    (fold,) = stub.Split(SplitRequest(interactions=message(log), strategy="temporal")).folds
    pieces = stub.Download(DownloadRequest(upload_id=fold.train.row_numbers.upload_id))
    assert [row for piece in pieces for row in piece.columns[0].integers] == list(range(160_000))
