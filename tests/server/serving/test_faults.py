"""No fault yields a partial table or a wrong number."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import grpc
import numpy as np
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

import recgauge
from recgauge._tables import files
from recgauge.v1.service_pb2_grpc import EvaluationServiceStub
from recgauge.v1.simulate_pb2 import SimulateRequest
from recgauge.v1.split_pb2 import SplitRequest
from recgauge.v1.transfer_pb2 import DownloadRequest, UploadRequest
from tests.server.metrics.test_plugins import install
from tests.server.serving.samples import table
from tests.server.serving.watching import DIRECT, TABLES, environment, family, health, hit_rate, watched_server
from tests.servers import python_path, until

pytestmark = pytest.mark.slow

PLUGIN = '''
import pathlib, time, warnings
from recgauge_plugin import RankedLists, UserValues, hookimpl, metric

@metric(higher_is_better=True, bounds=(0.0, 1.0))
def gated(lists: RankedLists, k: int | None) -> UserValues:
    """The hit rate, once the gate is open."""
    gate = pathlib.Path(__file__).with_name("gate")
    gate.touch()
    while gate.exists():
        time.sleep(0.01)
    return UserValues(lists.hit_counts(k) > 0)

@metric(higher_is_better=True, bounds=(0.0, 1.0))
def failing(lists: RankedLists, k: int | None) -> UserValues:
    """Fails with an id in its warning and its error."""
    warnings.warn(f"ann-{4700 + 11}")
    raise KeyError(f"ann-{4700 + 11}")

@hookimpl
def recgauge_metrics():
    return [gated, failing]
'''
QUOTA = 12_000_000
LONG_WORK = SimulateRequest(users=20_000, items=30_000)


@dataclass(frozen=True)
class Gate:
    """Holds a call in the middle of its work."""

    folder: Path
    pool: ThreadPoolExecutor

    def hold(self, gauge, **tables):
        held = self.pool.submit(lambda: gauge.evaluate(**(TABLES | tables), metrics=["gated", "hit_rate"]))
        until(lambda: (self.folder / "gate").exists() or (held.done() and held.result()))
        return held

    def open(self):
        (self.folder / "gate").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    install(folder, "gated-metrics", PLUGIN)
    return folder


@pytest.fixture
def gate(plugins):
    with ThreadPoolExecutor() as pool:
        yield (gate := Gate(plugins, pool))
        gate.open()


@pytest.fixture(scope="module")
def server(plugins):
    flags = ["--max-concurrent-calls=1", "--max-queue-seconds=1", f"--max-cache-bytes={QUOTA}"]
    with watched_server(*flags, PYTHONPATH=python_path(plugins)) as server:
        yield server


@pytest.fixture
def gauge(server):
    with recgauge.Client(server.address, timeout=120) as gauge:
        yield gauge


@pytest.fixture
def stub(server):
    with server.channel() as channel:
        yield EvaluationServiceStub(channel)


def scored(rows, seed):
    """About ten bytes a row, once stored. As a test set for TABLES' lists, each of the two users has a hit."""
    users = np.resize(TABLES["test"]["user"], rows)
    return {"user": users, "item": np.resize([1, 3], rows), "noise": np.random.default_rng(seed).random(rows)}


def stored(server):
    return sorted(path.name for path in server.data_dir.iterdir())


@pytest.mark.parametrize("how", ["cancelled", "expired"])
def test_an_abandoned_call_stops_working(server, stub, how):
    before = len(server.lines(method="Simulate"))
    if how == "cancelled":
        call = stub.Simulate.future(LONG_WORK)
        server.wait_for(calls=1)
        call.cancel()
    else:
        # A deadline that passes before the server has begun the call leaves no trace, so a longer one is tried.
        for seconds in (0.5, 2, 8, 32):
            stub.Simulate.future(LONG_WORK, timeout=seconds).exception()
            if server.metric("recgauge_calls_present", queue="calls") or server.lines(method="Simulate")[before:]:
                break
    # A call that ran to its end would be logged as OK.
    assert [line["code"] for line in until(lambda: server.lines(method="Simulate")[before:])] == ["CANCELLED"]
    server.wait_for(calls=0)


def test_an_abandoned_download_gives_up_its_turn(server, gauge, stub):
    upload = gauge.upload(scored(1_000_000, 0))
    before = len(server.lines(method="Download"))
    download = stub.Download(DownloadRequest(upload_id=upload.id))
    next(download)
    download.cancel()
    server.wait_for(transfers=0)
    until(lambda: server.lines(method="Download")[before:])  # A call is logged after it gives up its turn.
    assert server.lines(method="Download")[-1]["code"] == "CANCELLED"


def test_overload_is_refused_with_a_hint_after_a_wait_while_health_and_transfers_go_on(server, gauge, stub, gate):
    held = gate.hold(gauge)
    refused = stub.Simulate.future(SimulateRequest()).exception()
    assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert "--max-concurrent-calls" in refused.details()
    assert server.lines(reason="OVERLOADED")[-1]["seconds"] >= 1
    hint = error_details_pb2.RetryInfo()
    assert any(detail.Unpack(hint) for detail in rpc_status.from_call(refused).details)
    assert hint.retry_delay.seconds == 1
    with server.channel() as channel:
        assert health(channel) == "SERVING"
    assert gauge.download(gauge.upload(TABLES["test"]))["item"].tolist() == [1, 2]
    gate.open()
    assert held.result()["gated"].value == 0.5


def test_a_queued_call_is_served_when_its_turn_comes(plugins, gate):
    flags = ["--max-concurrent-calls=1", "--max-queue-seconds=3600"]
    with (
        watched_server(*flags, PYTHONPATH=python_path(plugins)) as server,
        recgauge.Client(server.address, retries=0) as gauge,
        server.channel() as channel,
    ):
        gate.hold(gauge)
        queued = EvaluationServiceStub(channel).Simulate.future(SimulateRequest(users=10))
        server.wait_for(calls=2)
        gate.open()
        assert len(queued.result().models) == 2


def test_the_sdk_outlasts_an_overload(server, gauge, gate):
    gate.hold(gauge)
    before = len(server.lines(reason="OVERLOADED"))
    retried = gate.pool.submit(hit_rate, gauge)
    until(lambda: server.lines(reason="OVERLOADED")[before:])
    gate.open()
    assert retried.result() == 0.5


def test_the_text_of_a_plugins_warning_or_exception_stays_out_of_the_log(server, gauge):
    with pytest.raises(recgauge.ServerError) as raised:
        gauge.evaluate(**TABLES, metrics="failing")
    warning, failure, _ = server.lines(request_id=raised.value.request_id)
    assert "UserWarning" in warning["message"] and "KeyError" in failure["traceback"]
    assert "ann-4711" not in server.log


@pytest.mark.parametrize("how", ["cancelled", "disconnected", "ended early"])
def test_a_broken_upload_stores_nothing(server, how):
    before, logged, broken = stored(server), len(server.lines()), threading.Event()

    def pieces():
        yield UploadRequest(file={"content": b"user,item\n1,1\n"})
        broken.wait()

    with server.channel() as channel:
        call = EvaluationServiceStub(channel).Upload.future(pieces())
        server.wait_for(transfers=1)
        {"cancelled": call.cancel, "disconnected": channel.close, "ended early": broken.set}[how]()
        (line,) = until(lambda: server.lines()[logged:])
    broken.set()
    assert line["code"] in ("CANCELLED", "INVALID_ARGUMENT")
    assert stored(server) == before


@pytest.mark.skipif(sys.platform != "linux", reason="Needs prlimit")
def test_a_full_disk_stores_no_part_and_spares_calls_that_need_no_disk(server, gauge):
    before, large = stored(server), scored(200_000, 1)
    # A write past this size fails partway, as it does on a full disk.
    usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)

    def limit_files(limits):
        for process in family(server.process):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)

    limit_files((500_000, usual[1]))
    try:
        with pytest.raises(recgauge.ServerError, match="--data-dir") as raised:
            gauge.upload(large)
        assert raised.value.reason == "STORAGE_FULL"
        assert set(stored(server)) <= set(before)
        assert hit_rate(gauge) == 0.5
    finally:
        limit_files(usual)
    assert hit_rate(gauge, test=large) == 1


@pytest.mark.parametrize("damage", ["emptied", "flipped", "swapped"])
def test_a_damaged_cache_file_is_never_read_as_a_table(server, gauge, damage):
    upload, other = gauge.upload(TABLES["test"]), gauge.upload(TABLES["recommendations"])
    path = server.data_dir / f"{upload.id}.table"
    contents = {
        "emptied": b"",
        "flipped": path.read_bytes().replace(b"ann", b"anm"),
        "swapped": path.with_stem(other.id).read_bytes(),
    }
    path.write_bytes(contents[damage])
    with pytest.raises(recgauge.InvalidInput, match="Send the table again"):
        gauge.download(upload.id)
    assert hit_rate(gauge, test=upload) == 0.5


def test_eviction_does_not_break_a_running_call(server, gauge, gate):
    upload = gauge.upload(scored(700_000, 2))
    held = gate.hold(gauge, test=recgauge.Upload(upload.id))
    gauge.upload(scored(700_000, 3))
    assert f"{upload.id}.table" not in stored(server)
    gate.open()
    assert held.result()["hit_rate"].value == 1


def test_a_split_is_not_broken_by_the_eviction_of_its_own_folds():
    rows = table(user=[row // 5 for row in range(100)], item=range(100))
    # The cache has room for the table, but not for all the folds.
    with watched_server("--max-cache-bytes=3000") as server, server.channel() as channel:
        reply = EvaluationServiceStub(channel).Split(SplitRequest(interactions=rows, strategy="k_fold", folds=10))
        assert f"{reply.folds[0].parts_id}.table" not in stored(server)
    assert sorted(row for fold in reply.folds for row in fold.test.row_numbers.columns[0].integers) == list(range(100))


def test_two_replicas_share_a_directory_while_each_evicts_the_others_entries(server, gauge):
    flags = [f"--data-dir={server.data_dir}", f"--max-cache-bytes={QUOTA}"]
    with watched_server(*flags) as replica, recgauge.Client(replica.address) as other, ThreadPoolExecutor(2) as pool:
        assert hit_rate(other, test=recgauge.Upload(gauge.upload(TABLES["test"]).id)) == 0.5

        def round_trips(writer, reader):
            for seed in range(10, 18):  # Both write the same entries, which add up to more than the quota.
                errors = np.random.default_rng(seed).random(200_000)
                upload = writer.upload({"prediction": errors, "rating": np.zeros(len(errors), int), "noise": errors})
                assert reader.evaluate(predictions=upload, metrics="mae")["mae"].value == pytest.approx(errors.mean())

        list(pool.map(round_trips, (gauge, other), (other, gauge)))
    assert {Path(name).suffix for name in stored(server)} == {".table"}


def test_sigterm_turns_health_off_lets_running_calls_finish_and_exits_0(plugins, gate):
    with (
        watched_server("--drain-seconds=3600", PYTHONPATH=python_path(plugins)) as server,
        recgauge.Client(server.address, retries=0) as gauge,
        server.channel() as channel,
    ):
        held = gate.hold(gauge)
        server.process.terminate()
        until(lambda: health(channel) == "NOT_SERVING")
        assert not gauge._connection.is_serving()
        with pytest.raises(recgauge.ServerError, match="shutting down") as raised:
            hit_rate(gauge)
        assert raised.value.reason == "UNAVAILABLE"
        gate.open()
        assert held.result()["gated"].value == 0.5
        assert server.process.wait(120) == 0


def test_sigterm_during_the_start_exits_0(tmp_path):
    install(tmp_path, "stopped-metrics", "import signal; signal.raise_signal(signal.SIGTERM)")
    line = [sys.executable, "-m", "recgauge_server", "--port=0", f"--data-dir={tmp_path / 'data'}"]
    ended = subprocess.run(line, env=environment(PYTHONPATH=python_path(tmp_path)), capture_output=True, timeout=120)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")


def test_a_callers_keepalive_pings_do_not_end_its_long_call(server):
    def pieces():
        yield UploadRequest(file={"content": b"user,item\n1,1\n"})
        time.sleep(6)  # By default gRPC hangs up at the third ping too many.
        yield UploadRequest(last=True)

    pinging = [("grpc.keepalive_time_ms", 200), ("grpc.http2.max_pings_without_data", 0)]
    with grpc.insecure_channel(server.address, DIRECT + pinging) as channel:
        assert EvaluationServiceStub(channel).Upload(pieces()).upload_id


def test_a_call_that_outlasts_the_drain_does_not_keep_the_server_alive(plugins, gate):
    with (
        watched_server("--drain-seconds=0", PYTHONPATH=python_path(plugins)) as server,
        recgauge.Client(server.address, retries=0) as gauge,
    ):
        held = gate.hold(gauge)
        server.process.terminate()
        assert server.process.wait(120) == 0
        assert held.exception().reason == "UNAVAILABLE"


def test_the_sdk_recovers_by_itself_from_sigkill_in_mid_upload_and_a_restart(tmp_path, monkeypatch):
    # Only the last row is a hit, so no part of the file would give the right number.
    test = tmp_path / "test.csv"
    test.write_text("user,item\n" + "ann-4711,9\n" * 400_000 + "ann-4711,1\n")
    whole_file = files.pieces
    with (
        ThreadPoolExecutor(1) as pool,
        watched_server() as first,
        recgauge.Client(first.address, retries=100) as gauge,  # However long the second server takes to start.
    ):

        def pieces_with_a_kill(*arguments):
            for number, piece in enumerate(whole_file(*arguments)):
                if number == 3 and first.process.returncode is None:
                    first.wait_for(transfers=1)
                    os.kill(first.process.pid, signal.SIGKILL)
                    first.process.wait()
                yield piece

        monkeypatch.setattr(files, "pieces", pieces_with_a_kill)
        call = pool.submit(hit_rate, gauge, test=test)
        assert first.process.wait(120) == -signal.SIGKILL
        assert stored(first) == []
        with watched_server(f"--port={first.address.rpartition(':')[2]}", f"--data-dir={first.data_dir}") as second:
            assert call.result() == 1
            assert [(line["method"], line["code"]) for line in second.lines()] == [("Upload", "OK"), ("Evaluate", "OK")]


def test_a_write_that_a_kill_left_unfinished_is_swept_once_no_replica_can_be_at_it(server, gauge):
    old, recent = (server.data_dir / f"{digit * 40}abcdefgh.unfinished" for digit in "01")
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))
    gauge.upload(TABLES["test"])
    assert (old.exists(), recent.exists()) == (False, True)
    recent.unlink()
