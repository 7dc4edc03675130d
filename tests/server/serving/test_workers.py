"""One call cannot hurt another. Throughout each test, a second caller keeps getting the right answer."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
import psutil
import pytest

import recgauge
from recgauge.v1.service_pb2_grpc import EvaluationServiceStub
from recgauge.v1.transfer_pb2 import DownloadRequest, UploadRequest
from tests.server.serving.samples import request_type, table
from tests.server.serving.unruly import install_unruly
from tests.server.serving.watching import TABLES, family, health, hit_rate, is_running, watched_server
from tests.servers import python_path, until

pytestmark = pytest.mark.slow

CALL_MEMORY = 400_000_000
FLAGS = [f"--max-call-memory={CALL_MEMORY}", "--max-concurrent-calls=4", "--max-queue-seconds=240"]


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    install_unruly(folder := tmp_path_factory.mktemp("plugins"))
    return folder


@pytest.fixture
def began(plugins):
    """Returns the ids of the processes in which a metric hangs."""
    for path in (plugins / "began").iterdir():
        path.unlink()
    return lambda: [int(path.name) for path in (plugins / "began").iterdir()]


@pytest.fixture(scope="module")
def server(plugins):
    with watched_server(*FLAGS, "--max-idle-seconds=2", PYTHONPATH=python_path(plugins)) as server:
        yield server


@contextmanager
def bystander(server):
    """Another caller, who never retries, and who must get every answer right, and one more at the end."""
    done = threading.Event()

    def call():
        with recgauge.Client(server.address, retries=0) as gauge:
            answers = {hit_rate(gauge, test=gauge.upload(TABLES["test"]))}
            while not done.wait(0.05):
                answers.add(hit_rate(gauge))
            return answers | {hit_rate(gauge, test=gauge.upload(TABLES["test"]))}

    with ThreadPoolExecutor(1) as pool:
        answers = pool.submit(call)
        try:
            yield
        finally:
            done.set()
        assert answers.result() == {0.5}


@pytest.fixture
def gauge(server):
    with bystander(server), recgauge.Client(server.address) as gauge:
        yield gauge


@pytest.fixture
def stub(server):
    with bystander(server), server.channel() as channel:
        yield EvaluationServiceStub(channel)


def evaluation(metric):
    tables = {name: table(**columns) for name, columns in TABLES.items()}
    return request_type("Evaluate")(**tables, metrics=[metric])


def test_a_crash_fails_that_call_once_and_names_the_plugin(server, gauge):
    before = len(server.lines(reason="PLUGIN_FAILED"))
    with pytest.raises(recgauge.ServerError, match="metric crashing of the plugin unruly-metrics") as raised:
        gauge.evaluate(**TABLES, metrics="crashing")
    assert raised.value.reason == "PLUGIN_FAILED" and "Segmentation fault" in str(raised.value)
    death, _ = server.lines(request_id=raised.value.request_id)
    assert "unruly-metrics" in death["message"] and "in crashing" in death["traceback"]
    assert len(server.lines(reason="PLUGIN_FAILED")) == before + 1


def test_a_plugin_that_exits_fails_its_call_and_its_child_is_killed(gauge, began):
    with pytest.raises(recgauge.ServerError, match=r"metric exiting .*exit status 3"):
        gauge.evaluate(**TABLES, metrics="exiting")
    (child,) = began()
    until(lambda: not is_running(child))


def test_a_call_past_its_memory_is_refused_once_and_names_the_option_and_the_metric(server, gauge):
    before = len(server.lines(reason="LIMIT_EXCEEDED"))
    with pytest.raises(recgauge.InvalidInput, match=r"metric greedy .*400,000,000 bytes.*--max-call-memory") as raised:
        gauge.evaluate(**TABLES, metrics="greedy")
    assert raised.value.reason == "LIMIT_EXCEEDED"
    assert len(server.lines(reason="LIMIT_EXCEEDED")) == before + 1


def test_a_simulation_of_a_huge_catalog_is_refused(gauge):
    with pytest.raises(recgauge.InvalidInput, match="--max-"):
        gauge.simulate(users=2, items=19_000_000)


def test_a_leak_does_not_build_up(gauge):
    workers = {
        gauge.evaluate(**TABLES, metrics="leaking")["leaking"].value for _ in range(2 * CALL_MEMORY // 40_000_000)
    }
    assert len(workers) > 4


@pytest.mark.parametrize("how", ["cancelled", "expired"])
def test_calls_that_hang_in_every_turn_are_killed_when_their_callers_give_up(stub, began, how):
    calls = [stub.Evaluate.future(evaluation("looping"), timeout=3 if how == "expired" else None) for _ in range(4)]
    until(lambda: len(began()) == 4 or all(call.done() for call in calls))
    for call in calls:
        call.cancel() if how == "cancelled" else call.exception()
    until(lambda: not any(map(is_running, began())))


def test_a_slow_built_in_metric_gives_up_its_turns_after_its_deadline(server, gauge):
    random, users, items = np.random.default_rng(0), 30_000, 1000
    lists = {"user": np.repeat(np.arange(users), 100), "item": (np.arange(100 * users) * 7) % items}
    tables = {
        "recommendations": gauge.upload(lists),
        "test": gauge.upload({"user": np.arange(users), "item": np.zeros(users, int)}),
        "items": gauge.upload({"item": np.arange(items), "embedding": random.random((items, 768))}),
    }

    def call(_):
        with recgauge.Client(server.address, timeout=3) as hasty, pytest.raises(recgauge.ServerError) as raised:
            hasty.evaluate(**tables, metrics="diversity(distance=jaccard)@100")
        return raised.value.reason

    before = len(server.lines(code="CANCELLED"))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(call, range(4))) == {"DEADLINE_EXCEEDED"}
    until(lambda: len(server.lines(code="CANCELLED")) > before)
    server.wait_for(calls=0)


def test_stalled_uploads_in_every_turn_time_out(stub):
    released = threading.Event()

    def pieces():
        yield UploadRequest(file={"content": b"user,item\n1,1\n"})
        released.wait()

    try:
        failures = [call.exception() for call in [stub.Upload.future(pieces()) for _ in range(4)]]
    finally:
        released.set()
    for failure in failures:
        assert failure.code() == grpc.StatusCode.DEADLINE_EXCEEDED and "--max-idle-seconds" in failure.details()
        assert dict(failure.trailing_metadata())["recgauge-reason"] == "STALLED"


def test_a_download_that_nobody_reads_gives_up_its_turn(server, gauge, stub):
    upload = gauge.upload({"noise": np.random.default_rng(0).random(8_000_000)})
    before = len(server.lines(method="Download"))
    download = stub.Download(DownloadRequest(upload_id=upload.id, packed=True))
    next(download)
    until(lambda: server.lines(method="Download")[before:])
    with pytest.raises(grpc.RpcError):
        list(download)


def test_an_unread_download_gives_up_its_turn_though_its_worker_has_died(server):
    with recgauge.Client(server.address) as gauge, server.channel() as channel:
        upload = gauge.upload({"noise": np.random.default_rng(0).random(8_000_000)})
        download = EvaluationServiceStub(channel).Download(DownloadRequest(upload_id=upload.id, packed=True))
        next(download)
        time.sleep(0.5)  # For gRPC's buffers to fill.
        for worker in family(server.process)[2:]:
            worker.kill()
        server.wait_for(transfers=0)


def test_what_one_call_leaks_does_not_count_against_the_next(server):
    with recgauge.Client(server.address) as gauge:

        def worker_of(metric):
            return gauge.evaluate(**TABLES, metrics=metric)[metric].value

        until(lambda: worker_of("leaking") == worker_of("hungry"))


def test_calls_are_still_watched_after_the_server_ran_out_of_files(server, began):
    process = psutil.Process(server.process.pid)
    limits = process.rlimit(psutil.RLIMIT_NOFILE)
    with server.channel() as channel:
        hanging = EvaluationServiceStub(channel).Evaluate.future(evaluation("looping"))
        until(began)
        process.rlimit(psutil.RLIMIT_NOFILE, (3, limits[1]))
        try:
            until(lambda: "could not be watched" in server.log)
        finally:
            process.rlimit(psutil.RLIMIT_NOFILE, limits)
        hanging.cancel()
        until(lambda: not any(map(is_running, began())))


def test_a_worker_that_is_killed_while_idle_costs_no_call(server):
    with recgauge.Client(server.address) as gauge:
        hit_rate(gauge)  # It leaves an idle worker, whatever earlier tests did.
    server.wait_for(calls=0, transfers=0)
    _, _, *workers = family(server.process)
    for worker in workers:
        worker.kill()
    until(lambda: not any(is_running(worker.pid) for worker in workers))
    with bystander(server), server.channel() as channel:
        assert workers and health(channel) == "SERVING"


def test_bytes_that_are_no_request_are_refused(server):
    with server.channel() as channel, pytest.raises(grpc.RpcError) as raised:
        channel.unary_unary("/recgauge.v1.EvaluationService/Evaluate")(b"\xff\xff")
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("victim", ["server", "nursery"])
def test_no_worker_outlives_sigkill(plugins, began, victim):
    with watched_server(PYTHONPATH=python_path(plugins)) as server, server.channel() as channel:
        hanging = EvaluationServiceStub(channel).Evaluate.future(evaluation("looping"))
        until(began)
        with bystander(server):
            pass
        processes = family(server.process)
        assert len(processes) >= 4
        processes[0 if victim == "server" else 1].send_signal(signal.SIGKILL)
        if victim == "nursery":
            hanging.cancel()
        assert server.process.wait(120) == (-signal.SIGKILL if victim == "server" else 1)
        until(lambda: not any(is_running(process.pid) for process in processes))


def test_a_private_server_has_no_workers_unless_its_memory_is_bounded():
    for flags, has_workers in [((), False), ((f"--max-call-memory={CALL_MEMORY}",), True)]:
        known = set(psutil.Process().children())
        with recgauge.Client.local(*flags) as gauge:
            assert hit_rate(gauge) == 0.5
            (private,) = set(psutil.Process().children()) - known
            assert bool(private.children()) == has_workers
