"""The costs that do not depend on the data: one small call, and starting up."""

import compileall
import functools
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks import data
from benchmarks.measuring import in_turns, median_seconds, private_server, warm_server
from benchmarks.workloads import ranking

DEPENDENCIES = (
    "blake3, grpc, grpc_health.v1.health, grpc_reflection.v1alpha.reflection, numba, numpy, pluggy, "
    "pyarrow.compute, pyarrow.csv, pyarrow.parquet, scipy.special"
)


def small_call() -> str:
    """Time a small call on an idle server and on a busy one, and return a sentence with the results."""
    tables = data.lists_and_test(users=100, k=10)
    with private_server() as server, grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        check = functools.partial(health_pb2_grpc.HealthStub(channel).Check, health_pb2.HealthCheckRequest())
        call = functools.partial(ranking, server.gauge, tables, (10,))
        with warm_server() as shared:
            runs = (check, call, functools.partial(ranking, shared.gauge, tables, (10,)))
            health, alone, on_shared = (1000 * seconds for seconds in in_turns(runs, 21, 20))

        large = {name: server.gauge.upload(table) for name, table in data.lists_and_test().items()}
        done = threading.Event()

        def keep_busy() -> None:
            while not done.is_set():
                ranking(server.gauge, large)

        busy = threading.Thread(target=keep_busy)
        busy.start()
        beside = 1000 * median_seconds(call, 300)
        done.set()
        busy.join()
    return (
        f"F: 100 users x 10 with six metrics take {alone:.1f} ms, which is {alone / health:.1f}x a health check "
        f"({health:.2f} ms; the target is 10x), and {beside:.0f} ms while the ranking workload runs. "
        f"That is on a private server. On a shared one it takes {on_shared:.1f} ms."
    )


def start_up() -> str:
    """Time the command line with no server running, and return a sentence with the results."""
    for source in ("client", "server", "plugins"):
        compileall.compile_dir(Path(__file__).parents[1] / source / "src", quiet=1)  # As an installation does.
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for name, table in data.lists_and_test(users=100, k=10).items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
            files += [f"--{name}", Path(folder, f"{name}.csv")]
        command = Path(sys.executable).with_name("recgauge")
        lines = (
            [command, "evaluate", *files],
            [sys.executable, "-c", f"import {DEPENDENCIES}"],
            [command, "--help"],
        )
        runs = [functools.partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL) for line in lines]
        whole, imports, usage = in_turns(runs, 21)
    return (
        f"Start-up: a local evaluation of a small file takes {whole:.2f} s, which is {whole / imports:.2f}x importing "
        f"the server's dependencies ({imports:.2f} s; the target is 1.5x). --help takes {usage:.2f} s."
    )
