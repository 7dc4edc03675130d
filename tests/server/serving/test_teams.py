"""Several teams share a server: their names, their shares, and secrets that change while it runs."""

import socket
import subprocess
import sys

import pytest
import trustme
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

import recgauge
from recgauge.v1.service_pb2_grpc import EvaluationServiceStub
from recgauge_server.serving.settings import CannotStart, read_settings
from recgauge_server.serving.tokens import Tokens
from tests.server.serving.samples import request_type
from tests.server.serving.test_workers import evaluation
from tests.server.serving.unruly import install_unruly
from tests.server.serving.watching import environment, hit_rate, watched_server
from tests.servers import python_path, running_server, until

pytestmark = pytest.mark.slow

TOKENS = "one-secret name=search share=50%\nold-secret  name=search share=50%\ntwo-secret name=feed\nplain-secret\n"
TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    install_unruly(folder := tmp_path_factory.mktemp("teams"))
    (folder / "tokens").write_text(TOKENS)
    flags = [f"--token-file={folder / 'tokens'}", "--max-concurrent-calls=4", "--max-queue-seconds=1"]
    with watched_server(*flags, PYTHONPATH=python_path(folder)) as server:
        yield server


def bearer(token):
    return [("authorization", f"Bearer {token}")]


def outcome(server, **access):
    with recgauge.Client(server.address, retries=0, **access) as gauge:
        try:
            return hit_rate(gauge)
        except recgauge.ServerError as error:
            return error.reason


def test_a_teams_name_reaches_the_log_and_prometheus(server):
    counted = server.metric("recgauge_calls_total", team="feed", code="OK")
    assert (outcome(server, token="two-secret"), outcome(server, token="plain-secret")) == (0.5, 0.5)
    assert [line.get("team") for line in server.lines(message="call")[-2:]] == ["feed", None]
    assert server.metric("recgauge_calls_total", team="feed", code="OK") == counted + 1
    assert "secret" not in server.log


def test_a_team_holds_no_more_than_its_share_whichever_token_it_uses(server):
    with server.channel() as channel:
        evaluate = EvaluationServiceStub(channel).Evaluate
        held = [evaluate.future(evaluation("looping"), metadata=bearer(each)) for each in ("one-secret", "old-secret")]
        server.wait_for(calls=2)
        third = evaluate.future(evaluation("hit_rate"), metadata=bearer("one-secret"))
        assert outcome(server, token="two-secret") == 0.5
        assert 'The team "search" is using its whole share' in third.exception().details()
        for call in held:
            call.cancel()
    server.wait_for(calls=0)
    assert outcome(server, token="one-secret") == 0.5


@pytest.mark.parametrize(("sent", "logged"), [(TRACE, TRACE), ("ann-4711", None), (f"{TRACE} ann-4711", None)])
def test_only_a_well_formed_traceparent_reaches_the_log(server, sent, logged):
    with server.channel() as channel:
        metadata = [*bearer("two-secret"), ("traceparent", sent)]
        EvaluationServiceStub(channel).ListMetrics(request_type("ListMetrics")(), metadata=metadata)
    assert server.lines(method="ListMetrics")[-1].get("traceparent") == logged


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_lists_and_describes_every_service(server, version):
    with server.channel() as channel:
        method = channel.stream_stream(
            f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
            ServerReflectionRequest.SerializeToString,
            ServerReflectionResponse.FromString,
        )

        def ask(**question):
            return next(method(iter([ServerReflectionRequest(**question)]), metadata=bearer("two-secret")))

        names = [service.name for service in ask(list_services="").list_services_response.service]
        assert {"recgauge.v1.EvaluationService", f"grpc.reflection.{version}.ServerReflection"} <= set(names)
        for name in names:
            files = ask(file_containing_symbol=name).file_descriptor_response.file_descriptor_proto
            assert name.rpartition(".")[0] in [FileDescriptorProto.FromString(each).package for each in files]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Bearer a-secret", "line 1: a token is"),
        ("name=search a-secret", "line 1: a token is"),
        ("a-secret share=50%", "line 1: a token is"),
        ("a-secret name=search share=0%", "line 1: a token is"),
        ("a-secret name=search share=50%\nb-secret name=search", "line 2: give every token of the team search"),
        ("a-secret name=search\na-secret name=feed", "line 2: an earlier line"),
    ],
)
def test_a_faulty_line_of_tokens_is_named_without_its_token(tmp_path, text, cause):
    (tmp_path / "tokens").write_text(text)
    with pytest.raises(CannotStart, match=cause) as raised:
        Tokens(read_settings([f"--token-file={tmp_path / 'tokens'}"]))
    assert "-secret" not in str(raised.value)


def test_tokens_and_certificates_reload_and_faulty_ones_change_nothing(tmp_path):
    def issue(name):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(tmp_path / name)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "new.pem")
        (tmp_path / "new.pem").replace(tmp_path / "server.pem")
        return tmp_path / name

    first, tokens, pem = issue("first.pem"), tmp_path / "tokens", tmp_path / "server.pem"
    tokens.write_text("old-secret")
    with watched_server(f"--token-file={tokens}", f"--tls-cert={pem}", f"--tls-key={pem}") as server:
        assert outcome(server, token="old-secret", ca=first) == 0.5
        second = issue("second.pem")
        tokens.write_text("new-secret")
        until(lambda: outcome(server, token="new-secret", ca=second) == 0.5)
        assert outcome(server, token="old-secret", ca=second) == "UNAUTHENTICATED"
        assert outcome(server, token="new-secret", ca=first) == "UNAVAILABLE"

        tokens.write_text("")
        pem.write_text("half a certificate")
        until(lambda: all(f"The earlier {name} stay" in server.log for name in ("tokens", "certificates")))
        assert outcome(server, token="new-secret", ca=second) == 0.5
        assert outcome(server, ca=second) == "UNAUTHENTICATED"


@pytest.mark.parametrize("first_host", ["127.0.0.1", "localhost"])
def test_a_second_server_on_localhost_cannot_take_a_port_in_use(tmp_path, first_host):
    with running_server(f"--host={first_host}") as first:
        port = first.address.rpartition(":")[2]
        for family, _, _, _, address in socket.getaddrinfo(first_host, port, type=socket.SOCK_STREAM):
            with socket.socket(family) as taker, pytest.raises(OSError):
                taker.bind(address)
        flags = ["--host=localhost", f"--port={port}", f"--data-dir={tmp_path}"]
        line = [sys.executable, "-m", "recgauge_server", *flags]
        second = subprocess.run(line, env=environment(), capture_output=True, text=True, timeout=120)
    assert second.returncode == 2 and "choose another --port" in second.stderr
