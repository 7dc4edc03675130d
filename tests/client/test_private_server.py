"""`Client.local()` works wherever its caller runs, and says so when its server is gone."""

import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import recgauge
from recgauge.v1.simulate_pb2 import SimulateRequest
from tests.server.serving.watching import hit_rate

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["x" * 110, "a b%20c#d?"])
def test_it_starts_in_any_temporary_folder_and_among_the_variables_of_kubernetes(monkeypatch, name):
    monkeypatch.setenv("RECGAUGE_PORT", "tcp://127.0.0.1:50051")
    monkeypatch.setenv("RECGAUGE_METRICS_PORT", "tcp://127.0.0.1:9090")
    with tempfile.TemporaryDirectory(prefix=name) as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        with recgauge.Client.local() as gauge:
            assert hit_rate(gauge) == 0.5


def test_its_callers_threads_wait_for_each_other_and_are_never_turned_away(monkeypatch):
    monkeypatch.setenv("RECGAUGE_MAX_QUEUE_SECONDS", "0")
    with recgauge.Client.local("--max-concurrent-calls=1") as gauge, ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: gauge._connection.call("Simulate", SimulateRequest()), range(4))
        assert [len(reply.models) for reply in replies] == [2] * 4


def test_a_server_that_was_killed_is_said_to_have_stopped():
    with recgauge.Client.local() as gauge:
        assert hit_rate(gauge) == 0.5
        gauge._server._process.kill()
        gauge._server._process.wait()
        with pytest.raises(recgauge.ServerError, match="local server has stopped"):
            hit_rate(gauge)
