"""The service as a caller without our client sees it."""

import subprocess
import sys

import grpc
import pytest
from google.protobuf import json_format
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from recgauge.v1.evaluate_pb2 import EvaluateRequest
from recgauge.v1.table_pb2 import Column, Table, TableFile
from recgauge.v1.transfer_pb2 import DownloadRequest, UploadRequest

TEST = {"columns": [{"name": "user", "texts": ["u", "v"]}, {"name": "item", "integers": [1, 2]}]}
USERS, ITEMS = ["u", "u", "v", "v"], [1, 2, 1, 2]
CSV = b"user,item\nu,1\nu,2\nv,1\nv,2\n"


def mrr(stub, recommendations):
    request = json_format.ParseDict({"metrics": ["mrr@2"], "test": TEST}, EvaluateRequest())
    request.recommendations.CopyFrom(recommendations)
    return stub.Evaluate(request).results[0].estimate.value


def batch(users, items, **more):
    return UploadRequest(columns=[Column(name="user", **users), Column(name="item", **items)], **more)


def test_the_three_forms_of_table_give_one_value(stub):
    pieces = [
        batch({"dictionary": ["u"], "integers": [0, 0]}, {"integers": [1, 2]}),
        batch({"dictionary": ["v"], "integers": [1, 1]}, {"numbers": [1, 2]}, last=True),
    ]
    file = [UploadRequest(file=TableFile(content=CSV[:13])), UploadRequest(file=TableFile(content=CSV[13:]), last=True)]
    forms = [
        Table(columns=[Column(name="user", texts=USERS), Column(name="item", integers=ITEMS)]),
        Table(file=TableFile(content=CSV)),
        Table(upload_id=stub.Upload(iter(pieces)).upload_id),
        Table(upload_id=stub.Upload(iter(file)).upload_id),
    ]
    assert [mrr(stub, form) for form in forms] == [(1 + 1 / 2) / 2] * 4


def test_an_upload_is_named_by_its_content_and_comes_back_whole(stub):
    ids = [
        stub.Upload(iter([batch({"texts": USERS}, {"integers": items}, last=True)])).upload_id
        for items in (ITEMS, ITEMS, ITEMS[::-1])
    ]
    assert ids[0] == ids[1] != ids[2]
    (piece,) = stub.Download(DownloadRequest(upload_id=ids[0]))
    assert (piece.columns[0].texts, piece.columns[1].integers) == (USERS, ITEMS)
    (piece,) = stub.Download(DownloadRequest(upload_id=ids[0], format="csv"))
    assert piece.content.replace(b'"', b"") == CSV


def test_an_upload_without_its_last_piece_stores_nothing(stub):
    with pytest.raises(grpc.RpcError, match="ended early"):
        stub.Upload(iter([batch({"texts": USERS}, {"integers": ITEMS})]))


@pytest.mark.parametrize("upload_id", ["0" * 40, "../log", "x"])
def test_an_unknown_id_is_not_found(stub, upload_id):
    with pytest.raises(grpc.RpcError) as raised:
        mrr(stub, Table(upload_id=upload_id))
    assert raised.value.code() == grpc.StatusCode.NOT_FOUND


def test_health_and_reflection_are_the_standard_services(server_address):
    with grpc.insecure_channel(server_address, [("grpc.enable_http_proxy", 0)]) as channel:
        for service in ("", "recgauge.v1.EvaluationService"):
            reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
            assert reply.status == reply.SERVING
        database = ProtoReflectionDescriptorDatabase(channel)
        assert "recgauge.v1.EvaluationService" in database.get_services()
        assert database.FindFileContainingSymbol("recgauge.v1.EvaluateRequest").package == "recgauge.v1"


@pytest.mark.slow
def test_a_second_server_will_not_share_the_port(server_address, tmp_path):
    host, port = server_address.split(":")
    command = [sys.executable, "-m", "recgauge_server", f"--port={port}", f"--data-dir={tmp_path}"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (host, ended.returncode) == ("127.0.0.1", 2)
    assert "choose another --port" in ended.stderr
