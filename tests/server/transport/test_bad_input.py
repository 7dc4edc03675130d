"""Each fault is INVALID_ARGUMENT with a reason and a place, and the server keeps serving."""

import math

import grpc
import pytest
from google.protobuf import json_format
from grpc_status import rpc_status

import recgauge
from recgauge.v1.evaluate_pb2 import EvaluateRequest

TEST = {"user": ["u", "v"], "item": ["a", "b"]}
LISTS = {"user": ["u", "u", "v"], "item": ["a", "b", "b"], "score": [0.9, 0.1, 0.5]}
GOOD = {"test": TEST, "recommendations": LISTS, "metrics": ["mrr@2"]}


def lists(**columns):
    return {"recommendations": {**LISTS, **columns}}


# Each with its reason, table, column, row, and words that the message must hold.
FAULTS = {
    "missing column": ({"test": {"who": ["u"], "item": ["a"]}}, "MISSING_COLUMN", "test", "user", None, '"who"'),
    "two spellings": (lists(user_id=[1, 1, 2]), "AMBIGUOUS_COLUMN", "recommendations", "user", None, '"user_id"'),
    "unknown metric": ({"metrics": ["ndgc@10"]}, "UNKNOWN_METRIC", "", "", None, 'Did you mean "ndcg"?'),
    "unknown option": ({"metrics": ["ndcg(gian=linear)"]}, "UNKNOWN_OPTION", "", "", None, 'Did you mean "gain"?'),
    "bad option": ({"metrics": ["ndcg(gain=liner)"]}, "INVALID_OPTION", "", "", None, 'Did you mean "linear"?'),
    "bad cut-off": ({"metrics": ["ndcg@0"]}, "INVALID_OPTION", "", "", None, "cut-off"),
    "bad convention": ({"convention": "rectool"}, "INVALID_REQUEST", "", "", None, 'Did you mean "rectools"?'),
    "bad confidence": ({"confidence": 95}, "INVALID_REQUEST", "", "", None, "send 0.95"),
    "input not sent": ({"metrics": ["rmse"]}, "MISSING_TABLE", "predictions", "", None, '"rmse" needs'),
    "ragged": (lists(score=[0.9]), "MALFORMED_TABLE", "recommendations", "score", 2, "1 rows"),
    "NaN score": (lists(score=[0.9, math.nan, 0.5]), "MISSING_VALUE", "recommendations", "score", 2, "NaN"),
    "infinity": (lists(score=[0.9, 0.1, math.inf]), "INVALID_VALUE", "recommendations", "score", 3, "infinite"),
    "text score": (lists(score=["1", "high", "2"]), "INVALID_VALUE", "recommendations", "score", 2, '"high"'),
    "missing id": (lists(item=["a", None, "b"]), "MISSING_VALUE", "recommendations", "item", 2, "missing"),
    "inexact id": (lists(item=[1.0, 2.0, 2.0**53]), "INVALID_VALUE", "recommendations", "item", 3, "exactly"),
    "empty test": ({"test": {"user": [], "item": []}}, "EMPTY_TABLE", "test", "", None, "no rows"),
    "not a table": ({"test": [1, 2]}, "MALFORMED_TABLE", "test", "", None, "list is not a table"),
    "no such file": ({"test": "no/such.csv"}, "UNREADABLE_FILE", "test", "", None, "no/such.csv"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_names_its_place_and_the_server_goes_on(gauge, fault):
    changes, reason, table, column, row, words = FAULTS[fault]
    with pytest.raises(recgauge.InvalidInput) as raised:
        gauge.evaluate(**{**GOOD, **changes})
    error = raised.value
    assert (error.reason, error.table, error.column, error.row) == (reason, table, column, row)
    assert words in str(error)
    assert gauge.evaluate(**GOOD)["mrr@2"].value == 1


def test_a_corrupt_file_is_refused(gauge, tmp_path):
    path = tmp_path / "test.parquet"
    path.write_bytes(b"PAR1" + bytes(range(200)))
    with pytest.raises(recgauge.InvalidInput) as raised:
        gauge.evaluate(**{**GOOD, "test": path})
    assert (raised.value.reason, raised.value.table) == ("UNREADABLE_FILE", "test")


def packed(kind, data):
    return {"type": f"PACKED_TYPE_{kind}", "data": data}


MALFORMED = {
    "ragged": {"texts": ["a"]},
    "two kinds of value": {"texts": ["a", "b"], "integers": [1, 2]},
    "a code past the dictionary": {"dictionary": ["a"], "integers": [0, 1]},
    "a negative code": {"dictionary": ["a"], "integers": [0, -1]},
    "floats as codes": {"dictionary": ["a"], "numbers": [0, 0]},
    "half a value": {"packed": packed("UINT16", "AAAA")},
    "no packed type": {"packed": {"data": "AAA="}},
    "a run of no rows": {"integers": [1, 2], "runLengths": packed("UINT8", "AgA=")},
    "lists that overrun": {"integers": [1, 2], "listLengths": packed("UINT8", "AgI=")},
    "a missing row past the end": {"integers": [1, 2], "missingRows": [2]},
}


def refusal(stub, item_column):
    test = {"columns": [{"name": "user", "texts": ["u", "v"]}, item_column]}
    with pytest.raises(grpc.RpcError) as raised:
        stub.Evaluate(json_format.ParseDict({"metrics": ["mrr"], "test": test}, EvaluateRequest()))
    return raised.value


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_column_is_invalid_argument_in_standard_details(stub, fault):
    failure = refusal(stub, {"name": "item", **MALFORMED[fault]})
    assert failure.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert dict(failure.trailing_metadata())["recgauge-reason"] == "MALFORMED_TABLE"
    assert b"item" in rpc_status.from_call(failure).details[0].value


def test_an_error_stays_small_however_long_the_names(stub):
    failure = refusal(stub, {"name": "列" * 50_000, "texts": ["a"]})
    assert failure.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert sum(len(value) for _, value in failure.trailing_metadata()) + 3 * len(failure.details().encode()) < 6000
