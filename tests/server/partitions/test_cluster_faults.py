"""A cluster that loses a worker still answers rightly, and one that cannot answer says so."""

import asyncio
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import recgauge
from tests.server.partitions.clusters import running_cluster
from tests.server.partitions.waiting import installed
from tests.servers import running_server, until

pytestmark = pytest.mark.slow

USERS = np.arange(4000)


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    return installed(tmp_path_factory.mktemp("waiting"), "1.0")


@pytest.fixture
def request_of(located, tmp_path):
    test, lists = located({"user": USERS, "item": USERS % 4}), located({"user": USERS, "item": USERS * 0})
    return {"test": test, "recommendations": lists, "metrics": f"patient_hit_rate(folder={tmp_path})"}


def serving(root, scheduler, plugin):
    return running_server(f"--data-root={root}", "--partition-rows=500", f"--scheduler={scheduler}", env=plugin)


def began(folder):
    return [int(path.name.partition("-")[0]) for path in folder.glob("*.began")]


def until_during(call, condition):
    """Waits for the condition, but raises the call's own error if that fails first."""
    until(lambda: condition() or (call.done() and call.result()))


def forget(folder):
    for path in [*folder.glob("*.began"), *folder.glob("go")]:
        path.unlink()


def test_cancelling_a_dead_worker_a_failing_plugin_and_a_dead_scheduler(root, plugin, request_of, tmp_path):
    """One cluster goes through all four, since it takes seconds to start."""
    with (
        ThreadPoolExecutor() as threads,
        running_cluster(tmp_path / "cluster", plugin, plugin) as cluster,
        serving(root, cluster.address, plugin) as server,
        recgauge.Client(server.address) as gauge,
    ):

        async def cancel():
            async with recgauge.AsyncClient(server.address) as client:
                call = asyncio.create_task(client.evaluate(**request_of))
                await asyncio.to_thread(until_during, call, lambda: len(began(tmp_path)) == 2)
                call.cancel()
                await asyncio.to_thread(until, lambda: not cluster.tasks())

        asyncio.run(cancel())
        until(lambda: not cluster.queued_on_workers())  # They hear of the cancellation after the scheduler does.
        (tmp_path / "go").touch()
        until(lambda: not any(cluster.client.run(lambda dask_worker: dask_worker.state.executing_count).values()))
        assert len(began(tmp_path)) == 2  # Of 16 partitions.

        forget(tmp_path)
        call = threads.submit(gauge.evaluate, **request_of)
        until_during(call, lambda: cluster.workers[0].pid in began(tmp_path))
        # A scheduler answers nobody while it unpickles a graph, which takes this long on a busy machine.
        cluster.client.run_on_scheduler(time.sleep, 7)
        cluster.workers[0].kill()
        (tmp_path / "go").touch()
        (result,) = call.result().values()
        assert (result.value, result.users) == (0.25, 4000)

        with pytest.raises(recgauge.ServerError, match=r"plugin waiting 1\.0 raised FileNotFoundError"):
            gauge.evaluate(**{**request_of, "metrics": f"patient_hit_rate(folder={tmp_path / 'absent'})"})
        until(lambda: not cluster.tasks())

        forget(tmp_path)
        call = threads.submit(gauge.evaluate, **request_of)
        until_during(call, lambda: began(tmp_path))
        cluster.client.close()
        cluster.scheduler.kill()
        assert call.exception().reason == "CLUSTER_UNAVAILABLE"


def test_a_frozen_worker_is_passed_over_and_a_busy_one_is_not(root, plugin, request_of, tmp_path):
    impatient = {**plugin, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "4s"}
    with (
        ThreadPoolExecutor() as threads,
        running_cluster(tmp_path / "cluster", plugin, plugin) as cluster,
        serving(root, cluster.address, impatient) as server,
        recgauge.Client(server.address) as gauge,
    ):
        frozen, busy = cluster.workers
        call = threads.submit(gauge.evaluate, **request_of)
        until_during(call, lambda: len(began(tmp_path)) == 2)
        tasks = cluster.client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.tasks))
        frozen.send_signal(signal.SIGSTOP)
        # The other worker stays in its task for as long as the frozen one is silent, until the call starts again.
        until_during(
            call, lambda: cluster.client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.tasks)) - tasks
        )
        (tmp_path / "go").touch()
        for reply in (call.result(), gauge.evaluate(**request_of)):
            (result,) = reply.values()
            assert (result.value, result.users) == (0.25, 4000)
        assert "UNAVAILABLE" not in server.log

        frozen.send_signal(signal.SIGCONT)
        assert sorted(cluster.client.run(os.getpid).values()) == sorted([frozen.pid, busy.pid])

        for worker in cluster.workers:
            worker.send_signal(signal.SIGSTOP)
        with recgauge.Client(server.address, retries=0) as once, pytest.raises(recgauge.ServerError) as error:
            once.evaluate(**request_of)
        assert error.value.reason == "CLUSTER_UNAVAILABLE"


def test_a_worker_with_other_versions_is_refused_by_name(root, plugin, request_of, tmp_path):
    with (
        running_cluster(tmp_path / "cluster", installed(tmp_path / "other", "0.9")) as cluster,
        serving(root, cluster.address, plugin) as server,
        recgauge.Client(server.address) as gauge,
        pytest.raises(recgauge.ServerError, match=r'"worker-0" has waiting 0\.9, but the server has waiting 1\.0'),
    ):
        gauge.evaluate(**request_of)


@pytest.mark.parametrize("is_silent", [False, True])
def test_a_scheduler_that_is_down_is_unavailable_but_small_tables_are_served(root, plugin, request_of, is_silent):
    impatient = {**plugin, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if is_silent:
            deaf.listen()
        with (
            serving(root, f"tcp://127.0.0.1:{deaf.getsockname()[1]}", impatient) as server,
            recgauge.Client(server.address) as gauge,
        ):
            with pytest.raises(recgauge.ServerError, match="scheduler"):
                gauge.evaluate(**request_of)
            assert '"code": "UNAVAILABLE"' in server.log
            table = {"user": [1], "item": [1]}
            assert gauge.evaluate(test=table, recommendations=table, metrics="mrr")["mrr"].value == 1
