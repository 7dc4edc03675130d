"""Who may call, and what the server says about each call."""

import socket
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
import trustme
from grpc_reflection.v1alpha import reflection_pb2

import recgauge
from recgauge._access import Access
from recgauge.v1 import service_pb2
from recgauge_server.serving.certificates import Certificates
from recgauge_server.serving.listening import check_exposure
from recgauge_server.serving.settings import CannotStart, read_settings
from recgauge_server.serving.tokens import Tokens
from tests.server.serving.watching import DIRECT, TABLES, environment, health, hit_rate, watched_server

pytestmark = pytest.mark.slow

FIRST, SECOND, FROM_ENVIRONMENT, WRONG = "first-secret", "second-secret", "third-secret", "wrong-secret"
RPCS = [
    f"/{service.full_name}/{method.name}"
    for file in (service_pb2.DESCRIPTOR, reflection_pb2.DESCRIPTOR)
    for service in file.services_by_name.values()
    for method in service.methods
]
EVALUATE = ["evaluate", "--test=test.csv", "--recommendations=test.csv", "-m", "hit_rate"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    ours, theirs = trustme.CA(), trustme.CA()
    ours.cert_pem.write_to_path(folder / "ca.pem")
    theirs.cert_pem.write_to_path(folder / "other-ca.pem")
    for name, authority in {"server": ours, "client": ours, "stranger": theirs}.items():
        issued = authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    (folder / "tokens").write_bytes(f"\ufeff{FIRST}\r\n\r\n {SECOND} \r\n".encode())  # As Notepad might save it.
    (folder / "blank").write_text("\n")
    (folder / "test.csv").write_text("user,item\n1,1\n2,2\n")
    return folder


@pytest.fixture(scope="module")
def guarded(files):
    """TLS and tokens, all set through the environment."""
    with watched_server(
        RECGAUGE_TLS_CERT=files / "server.pem",
        RECGAUGE_TLS_KEY=files / "server.key",
        RECGAUGE_TOKEN_FILE=files / "tokens",
        RECGAUGE_TOKEN=FROM_ENVIRONMENT,
    ) as server:
        yield server


@pytest.fixture(scope="module")
def mutual(files):
    names = {"cert": "server.pem", "key": "server.key", "client-ca": "ca.pem"}
    with watched_server(*(f"--tls-{option}={files / name}" for option, name in names.items())) as server:
        yield server


def secure_channel(server, files, identity=None):
    names = ["ca.pem", *([f"{identity}.key", f"{identity}.pem"] if identity else [])]
    credentials = grpc.ssl_channel_credentials(*((files / name).read_bytes() for name in names))
    return grpc.secure_channel(server.address, credentials, DIRECT)


def codes(channel, *metadata):
    """How each RPC ends on one empty message. On the wire, any RPC is a pair of streams."""
    found = set()
    for rpc in RPCS:
        call = channel.stream_stream(rpc)(iter([b""]), metadata=metadata, timeout=60)
        try:
            list(call)
        except grpc.RpcError as failure:
            found.add(failure.code().name)
        else:
            found.add("OK")
    return found


def command(files, address, *arguments, **variables):
    line = [Path(sys.executable).with_name("recgauge"), *arguments, f"--server={address}"]
    return subprocess.run(line, capture_output=True, text=True, cwd=files, env=environment(**variables), timeout=120)


@pytest.mark.parametrize(
    "header",
    [None, "", "Bearer", f"Bearer {WRONG}", f"Bearer {FIRST[:-1]}", f"Bearer {FIRST}x", f"Basic {FIRST}", FIRST],
)
def test_a_missing_or_wrong_token_is_refused_on_every_rpc(guarded, files, header):
    with secure_channel(guarded, files) as channel:
        assert codes(channel, *([] if header is None else [("authorization", header)])) == {"UNAUTHENTICATED"}


def test_the_right_token_or_certificate_reaches_every_rpc(guarded, mutual, files):
    with secure_channel(guarded, files) as one, secure_channel(mutual, files, "client") as other:
        answers = {"OK", "INVALID_ARGUMENT", "NOT_FOUND"}
        assert codes(one, ("authorization", f"bearer {FIRST}")) == codes(other) == answers


@pytest.mark.parametrize("identity", [None, "stranger"])
def test_a_missing_or_wrong_certificate_is_refused_on_every_rpc(mutual, files, identity):
    before = mutual.log
    with secure_channel(mutual, files, identity) as channel:
        assert codes(channel) == {"UNAVAILABLE"}
    assert mutual.log == before


def test_a_server_with_tls_takes_no_call_in_clear(guarded):
    with guarded.channel() as channel:
        assert codes(channel, ("authorization", f"Bearer {FIRST}")) == {"UNAVAILABLE"}


def test_health_needs_no_token(guarded, files):
    with secure_channel(guarded, files) as channel:
        assert health(channel) == "SERVING"


def test_the_sdk_takes_a_token_as_text_from_a_file_or_from_the_environment(guarded, files, monkeypatch):
    monkeypatch.setenv("RECGAUGE_TOKEN", FROM_ENVIRONMENT)
    for given in ({"token": SECOND}, {"token_file": files / "tokens"}, {}):
        with recgauge.Client(guarded.address, ca=files / "ca.pem", **given) as gauge:
            upload = gauge.upload(TABLES["test"])
            assert gauge.download(upload)["item"].tolist() == [1, 2]
            assert hit_rate(gauge, test=upload) == 0.5


def test_the_sdk_shows_its_certificate_and_checks_the_servers(mutual, files):
    identity = {"client_cert": files / "client.pem", "client_key": files / "client.key"}
    with recgauge.Client(mutual.address, ca=files / "ca.pem", **identity) as gauge:
        assert hit_rate(gauge) == 0.5
    for faulty in ({"ca": files / "other-ca.pem", **identity}, {"tls": True, **identity}, {"ca": files / "ca.pem"}):
        with recgauge.Client(mutual.address, retries=0, **faulty) as gauge:  # noqa: SIM117
            with pytest.raises(recgauge.ServerError, match="settings for TLS"):
                hit_rate(gauge)


def test_the_sdk_sends_no_token_in_clear_beyond_loopback():
    with pytest.raises(recgauge.InvalidInput, match="in clear"):
        Access(token=FIRST).metadata("localhost.example:1", is_encrypted=False)
    allowed = Access(token=FIRST, allow_insecure=True).metadata("localhost.example:1", is_encrypted=False)
    assert allowed == [("authorization", f"Bearer {FIRST}")]


def test_the_command_line_takes_tokens_and_certificates(guarded, mutual, files):
    for ended in (
        command(files, guarded.address, *EVALUATE, "--ca=ca.pem", "--token-file=tokens"),
        command(files, guarded.address, *EVALUATE, RECGAUGE_CA="ca.pem", RECGAUGE_TOKEN=SECOND),
        command(files, mutual.address, *EVALUATE, "--ca=ca.pem", "--client-cert=client.pem", "--client-key=client.key"),
    ):
        assert ended.returncode == 0, ended.stderr
        assert "hit_rate" in ended.stdout


def test_the_command_line_repeats_the_request_id_of_a_refusal(guarded, files):
    ended = command(files, guarded.address, *EVALUATE, "--ca=ca.pem", RECGAUGE_TOKEN=WRONG)
    assert ended.returncode == 3
    assert guarded.lines(code="UNAUTHENTICATED")[-1]["request_id"] in ended.stderr
    assert WRONG not in ended.stderr


def test_the_health_probe_tells_a_serving_server_from_none_and_reads_no_token(guarded, files):
    ended = command(files, guarded.address, "health", "--ca=ca.pem", RECGAUGE_TOKEN_FILE="absent")
    assert (ended.returncode, ended.stdout) == (0, "SERVING\n")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        ended = command(files, f"127.0.0.1:{silent.getsockname()[1]}", "health")
    assert (ended.returncode, ended.stdout) == (3, "")


def test_each_call_is_logged_and_counted_once_without_tokens_or_ids(guarded, files):
    logged = len(guarded.lines())
    counted = guarded.metric("recgauge_calls_total", method="Evaluate", code="INVALID_ARGUMENT")
    with recgauge.Client(guarded.address, ca=files / "ca.pem", token=FIRST) as gauge:
        hit_rate(gauge)
        with pytest.raises(recgauge.InvalidInput, match="ann-4711") as invalid:
            hit_rate(gauge, recommendations={"user": [1], "item": [1], "score": ["ann-4711"]})
    with recgauge.Client(guarded.address, ca=files / "ca.pem", token=WRONG) as gauge:  # noqa: SIM117
        with pytest.raises(recgauge.ServerError) as refused:
            hit_rate(gauge)
    lines = guarded.lines()[logged:]
    assert [(line["method"], line["code"], line.get("reason")) for line in lines] == [
        ("Evaluate", "OK", None),
        ("Evaluate", "INVALID_ARGUMENT", "INVALID_VALUE"),
        ("Evaluate", "UNAUTHENTICATED", "UNAUTHENTICATED"),
    ]
    assert [line["request_id"] for line in lines[1:]] == [invalid.value.request_id, refused.value.request_id]
    assert [word for word in ("secret", "ann-4711", "bob-4712") if word in guarded.log] == []
    assert guarded.metric("recgauge_calls_total", method="Evaluate", code="INVALID_ARGUMENT") == counted + 1
    assert guarded.metric("recgauge_call_seconds_count") == len(guarded.lines(message="call"))
    assert guarded.metric("recgauge_cache_bytes") == sum(path.stat().st_size for path in guarded.data_dir.iterdir())


# These call the checks themselves, so that a broken one could not leave a server listening.
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "localhost.example", ""])
def test_listening_beyond_loopback_takes_tls_and_authentication_or_a_flag(host):
    def check(*flags, has_tokens=False):
        check_exposure(read_settings([f"--host={host}", *flags]), has_tokens)

    for flags, has_tokens in [([], False), ([], True), (["--tls-cert=a"], False), (["--allow-insecure=false"], True)]:
        with pytest.raises(CannotStart, match="--allow-insecure"):
            check(*flags, has_tokens=has_tokens)
    check("--allow-insecure")
    check("--tls-cert=a", has_tokens=True)
    check("--tls-cert=a", "--tls-client-ca=b")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--tls-client-ca=ca.pem", "needs both"),
        ("--tls-cert=server.pem --tls-key=client.key", "matches the certificate"),
        ("--tls-cert=server.pem --tls-key=server.key --tls-client-ca=blank", "must be PEM"),
        ("--token-file=blank", "holds no token"),
        ("--token-file=absent", "Cannot read absent"),
    ],
)
def test_faulty_files_never_give_an_open_server(files, monkeypatch, flags, cause):
    monkeypatch.chdir(files)
    settings = read_settings(flags.split())
    with pytest.raises(CannotStart, match=cause):
        Tokens(settings), Certificates(settings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("correct horse", "line 1: a token is"),
        (f"{FIRST}\n#{SECOND}", "line 2: a token is"),
        ("caf\u00e9", "line 1: a token is"),
        ("", "holds no token"),
    ],
)
@pytest.mark.parametrize("variable", ["RECGAUGE_TOKEN", "RECGAUGE_TOKEN_FILE"])
def test_no_word_of_a_phrase_no_comment_and_no_empty_secret_lets_a_caller_in(tmp_path, variable, text, cause):
    (tmp_path / "tokens").write_text(text, encoding="utf-8")
    value = text if variable == "RECGAUGE_TOKEN" else tmp_path / "tokens"
    with pytest.raises(AssertionError, match=cause) as raised, watched_server(**{variable: value}):
        pass
    assert "secret" not in str(raised.value).replace(str(tmp_path), "")
