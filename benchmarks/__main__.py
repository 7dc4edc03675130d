"""Times workloads beside their peers and prints a Markdown table. Linux only, for the peak memory."""

import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import recgauge
from benchmarks.workloads import WORKLOADS, Tables, Values, Workload

HERE = Path(__file__).parent
PEER_PYTHON = HERE.parent / ".venvs/peers/bin/python"
PEER_REPEATS = 3
OUR_REPEATS = 5


def time_peer(workload: Workload, tables: Tables) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_parquet(Path(folder, f"{name}.parquet"), index=False)
        command = [PEER_PYTHON, HERE / "peers.py", workload.task, folder, str(PEER_REPEATS)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def median_seconds(run: Callable[[], Values], before: Callable[[], None] = lambda: None) -> float:
    seconds = []
    for _ in range(OUR_REPEATS):
        before()
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def time_ours(workload: Workload, tables: Tables, expected: Values) -> tuple[float, float, int]:
    """Seconds over the wire and on uploaded tables, and the server's peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "recgauge_server", "--port=0", f"--data-dir={folder}", "--log-level=warning"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

        def forget_uploads() -> None:
            for path in Path(folder).iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()

        try:
            with recgauge.Client(server.stdout.readline().split()[-1]) as gauge:
                for name, value in workload.ours(gauge, tables).items():
                    if not abs(value - expected[name]) <= workload.tolerance:
                        sys.exit(f"{name} is {value}, but {workload.peer} says {expected[name]}")
                wire = median_seconds(lambda: workload.ours(gauge, tables), forget_uploads)
                uploads = {name: gauge.upload(table) for name, table in tables.items()}
                uploaded = median_seconds(lambda: workload.ours(gauge, uploads))
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            return wire, uploaded, int(peak[1]) * 1024
        finally:
            server.terminate()
            server.wait()


def main(names: list[str]) -> None:
    print("| | Workload | Peer | Over the wire | Uploaded | Server peak |\n|---|---|---|---|---|---|")
    for name in names or WORKLOADS:
        workload = WORKLOADS[name]
        tables = workload.tables()
        peer = time_peer(workload, tables)
        wire, uploaded, peak = time_ours(workload, tables, peer["values"])
        print(
            f"| {name} | {workload.title} | {workload.peer} {peer['seconds']:.1f} s, {peer['peak'] / 1e9:.1f} GB "
            f"| {wire:.2f} s, {peer['seconds'] / wire:.1f}x | {uploaded:.2f} s, {peer['seconds'] / uploaded:.1f}x "
            f"| {peak / 1e9:.2f} GB |",
            flush=True,
        )


main(sys.argv[1:])
