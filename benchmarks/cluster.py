"""The job of scale.py on two Dask workers of one thread each, against the server alone.

Run `python -m benchmarks.cluster [ROWS]`, which takes 100 million rows by default. All of it runs on this machine and
on loopback, so it shows what Dask costs, and not what more machines would gain.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import distributed

from benchmarks import scale

WORKERS = 2
_DASK = Path(sys.executable).with_name("dask")
_ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_START_SECONDS = 120


@contextmanager
def local_cluster() -> Iterator[str]:
    """Start a scheduler and the workers with Dask's own commands, and yield the scheduler's address."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as processes:
        address_file = str(Path(folder, "scheduler.json"))

        def start(*arguments: str) -> None:
            command = [_DASK, *arguments, "--scheduler-file", address_file, *_ON_LOOPBACK]
            process = processes.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            processes.callback(process.kill)

        start("scheduler", "--port", "0", "--preload", "dask.dataframe")
        for _ in range(WORKERS):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", folder)
        with distributed.Client(scheduler_file=address_file, set_as_default=False, timeout=_START_SECONDS) as client:
            client.wait_for_workers(WORKERS, _START_SECONDS)
            address = client.scheduler.address
        yield address


def main(rows: int = 100_000_000) -> None:
    print(f"| {rows:,} rows | Time | Server peak |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = scale.write(folder, rows // 100)
        seconds, peak = scale.time_on(folder, expected)
        print(f"| The server alone | {seconds:.1f} s | {peak:.2f} GB |", flush=True)
        with local_cluster() as address:
            seconds, peak = scale.time_on(folder, expected, f"--scheduler={address}")
        print(f"| {WORKERS} Dask workers | {seconds:.1f} s | {peak:.2f} GB |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
