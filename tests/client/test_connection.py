"""Which addresses the client trusts, which token it sends, and which failures it tries again."""

import os
import threading
import time

import numpy as np
import pytest

import recgauge
from recgauge._access import is_loopback
from recgauge._tables import wire
from recgauge_plugin import RankedLists, UserValues, metric
from tests.server.serving.watching import TABLES, environment, hit_rate
from tests.servers import running_server, until

LOOPBACK = """
    localhost LocalHost:1 127.0.0.1 127.8.9.10:1 [::1] [::1]:1 ::1 [0:0:0:0:0:0:0:1]:1 [::ffff:127.0.0.1]:1
    dns:localhost dns:///localhost dns:///localhost:1 dns:///127.0.0.1:1 dns:///[::1]:1
    ipv4:127.0.0.1 ipv4:///127.0.0.1:1 ipv4:127.0.0.1:1,127.0.0.2:2 ipv6:[::1]:1 ipv6:::1 ipv6:[::1]:1,[::1]:2
    unix:socket unix:///run/socket unix-abstract:name
"""
ELSEWHERE = """
    localhost.example localhost.example:1 notlocalhost 127.0.0.1.example 127.0.0.256 127.0.0.01 0.0.0.0 [::]:1 ::1:1
    localhost@host.example localhost:1@host.example localhost:1/x localhost,host.example 127.0.0.1,192.0.2.1
    dns:///localhost.example dns://192.0.2.1/localhost dns://localhost/host.example dns://localhost dns:///
    ipv4:192.0.2.1 ipv4:127.0.0.1,192.0.2.1 ipv4:192.0.2.1:1,127.0.0.1:1 ipv4:localhost ipv4: ipv4://127.0.0.1/192.0.2.1
    ipv6:[::1]:1,[2001:db8::1]:1 [::ffff:192.0.2.1]:1 ::1%x.example xds:///localhost unix.example:1
"""


@pytest.mark.parametrize("address", LOOPBACK.split())
def test_every_spelling_of_this_machine_is_loopback(address):
    assert is_loopback(address)


@pytest.mark.parametrize("address", [*ELSEWHERE.split(), "", "localhost\n", "127.0.0.\N{ARABIC-INDIC DIGIT ONE}"])
def test_look_alikes_and_lists_with_another_address_are_not(address):
    assert not is_loopback(address)


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    file = tmp_path_factory.mktemp("secrets") / "tokens"
    file.write_text("first= name=search share=50%\nsecond name=ads\n")
    return file


@pytest.fixture(scope="module")
def server(tokens):
    with running_server(f"--token-file={tokens}", "--max-idle-seconds=1", env=environment()) as server:
        yield server


@pytest.mark.slow
@pytest.mark.parametrize("host", ["dns:///localhost", "ipv4:127.0.0.1"])
def test_the_token_of_a_servers_own_file_reaches_loopback_past_a_proxy(server, tokens, host, monkeypatch):
    monkeypatch.setenv("grpc_proxy", f"http://{server.address}")  # It is no proxy, so a call through it would fail.
    monkeypatch.setenv("no_grpc_proxy", "nothing.example")
    with recgauge.Client(f"{host}:{server.address.rpartition(':')[2]}", token_file=tokens) as gauge:
        assert hit_rate(gauge) == 0.5


@pytest.mark.slow
def test_an_upload_that_stands_still_is_said_to_have_stalled(server, monkeypatch):
    attempts, has_ended = [], threading.Event()

    def no_pieces(columns):
        attempts.append(columns)
        has_ended.wait()
        yield from ()

    monkeypatch.setattr(wire, "pieces", no_pieces)
    with recgauge.Client(server.address, token="second") as gauge, pytest.raises(recgauge.ServerError) as caught:
        gauge.upload({"user": [1]})
    has_ended.set()
    assert (caught.value.reason, len(attempts)) == ("STALLED", 1)
    assert "--max-idle-seconds" in str(caught.value)


@pytest.mark.slow
def test_a_download_that_stands_still_is_said_to_have_stalled(server, monkeypatch):
    def with_a_pause(pieces):
        next(pieces)
        until(lambda: any("Download" in line for line in server.log.splitlines()))
        list(pieces)

    with recgauge.Client(server.address, token="second") as gauge:
        upload = gauge.upload({"score": np.random.default_rng(0).random(8_000_000)})
        monkeypatch.setattr(wire, "decode", with_a_pause)
        with pytest.raises(recgauge.ServerError, match="--max-idle-seconds") as caught:
            gauge.download(upload)
    assert caught.value.reason == "STALLED"


@pytest.mark.slow
def test_a_crash_and_a_call_past_its_memory_are_made_once(tmp_path):
    runs = tmp_path / "runs"

    def note(name):
        with runs.open("a") as file:
            print(name, file=file)

    @metric(higher_is_better=True)
    def crashes(lists: RankedLists, k: int | None) -> UserValues:
        """Ends its process."""
        note("crashes")
        os._exit(1)

    @metric(higher_is_better=True)
    def grows(lists: RankedLists, k: int | None) -> UserValues:
        """Holds 800 MB."""
        note("grows")
        held = np.ones(100_000_000)
        time.sleep(60)
        return UserValues(held[:2])

    with recgauge.Client.local("--max-call-memory=400000000", metrics=[crashes, grows]) as gauge:
        for name, reason in {"crashes": "PLUGIN_FAILED", "grows": "LIMIT_EXCEEDED"}.items():
            with pytest.raises(recgauge.Error) as caught:
                gauge.evaluate(**TABLES, metrics=name)
            assert caught.value.reason == reason
        assert hit_rate(gauge) == 0.5
    assert runs.read_text().split() == ["crashes", "grows"]


def test_an_internal_error_is_not_tried_again():
    attempts = []

    def crash():
        attempts.append(1)
        raise recgauge.ServerError("The call crashed.", reason="INTERNAL")

    with recgauge.Client("unix:unused") as gauge, pytest.raises(recgauge.ServerError):
        gauge._connection.retrying(crash)
    assert attempts == [1]
