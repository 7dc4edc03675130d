"""Times workloads beside their peers, and prints Markdown. Name some to run only those, such as A, H or scale."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import scale, small
from benchmarks.measuring import median_seconds, warm_server
from benchmarks.workloads import WORKLOADS, Tables, Values, Workload

HERE = Path(__file__).parent
PEER_REPEATS = 3
OUR_REPEATS = 7
OTHERS = {"F": small.small_call, "start": small.start_up, "scale": scale.steps}


def time_peer(workload: Workload, tables: Tables) -> dict:
    """Run the peer in its own interpreter, and return its `values`, `seconds` and `peak` memory in bytes."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_parquet(Path(folder, f"{name}.parquet"), index=False)
        python = HERE.parent / ".venvs" / workload.venv / "bin/python"
        command = [python, HERE / "peers.py", workload.task, folder, str(PEER_REPEATS)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def time_ours(workload: Workload, tables: Tables, expected: Values) -> tuple[float, float, float]:
    """Return the seconds over the wire, the seconds on uploaded tables, and the server's peak memory in GB."""
    with warm_server() as server:
        for name, value in workload.ours(server.gauge, tables).items():
            if not abs(value - expected[name]) <= workload.tolerance:
                sys.exit(f"{name} is {value}, but {workload.peer} says {expected[name]}")
        wire = median_seconds(lambda: workload.ours(server.gauge, tables), OUR_REPEATS, server.forget_uploads)
        uploads = {name: server.gauge.upload(table) for name, table in tables.items()}
        return wire, median_seconds(lambda: workload.ours(server.gauge, uploads), OUR_REPEATS), server.peak_gigabytes


def main(names: list[str]) -> None:
    if unknown := set(names) - WORKLOADS.keys() - OTHERS.keys():
        sys.exit(f"There is no workload {min(unknown)}. They are {', '.join([*WORKLOADS, *OTHERS])}.")
    if beside_peers := [name for name in names if name in WORKLOADS]:
        print("| | Workload | Peer | Over the wire | Target | Uploaded | Server peak |\n|---|---|---|---|---|---|---|")
    for name in beside_peers:
        workload = WORKLOADS[name]
        tables = workload.tables()
        peer = time_peer(workload, tables)
        wire, uploaded, peak = time_ours(workload, tables, peer["values"])
        print(
            f"| {name} | {workload.title} | {workload.peer} {peer['seconds']:.1f} s, {peer['peak'] / 1e9:.1f} GB "
            f"| {wire:.2f} s, {peer['seconds'] / wire:.1f}x | {workload.target}x "
            f"| {uploaded:.2f} s, {peer['seconds'] / uploaded:.1f}x | {peak:.2f} GB |",
            flush=True,
        )
    for name in names:
        if name in OTHERS:
            print(f"\n{OTHERS[name]()}", flush=True)


main(sys.argv[1:] or [*WORKLOADS, "F", "start"])
