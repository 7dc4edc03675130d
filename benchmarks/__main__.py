"""Times workloads beside their peers, and prints Markdown. Name some to run only those, such as A, H or scale."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import from_csv, scale, small
from benchmarks.measuring import KEEP_NOTHING, Server, median_seconds, private_server, warm_server
from benchmarks.workloads import WORKLOADS, Tables, Values, Workload

HERE = Path(__file__).parent
PEER_REPEATS = 3
OUR_REPEATS = 5
OTHERS = {"csv": from_csv.command, "F": small.small_call, "start": small.start_up, "scale": scale.steps}


def time_peer(workload: Workload, tables: Tables) -> dict:
    """Run the peer in its own interpreter, and return its `values`, `seconds` and `peak` memory in bytes."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_parquet(Path(folder, f"{name}.parquet"), index=False)
        python = HERE.parent / ".venvs" / workload.venv / "bin/python"
        command = [python, HERE / "peers.py", workload.task, folder, str(PEER_REPEATS)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def time_ours(workload: Workload, tables: Tables, expected: Values) -> tuple[float, float, float, float]:
    """Return the seconds over the wire to a shared and to a private server and on uploaded tables, and the peak GB."""

    def checked(server: Server, given: Tables, before: Callable[[], None] = lambda: None) -> float:
        for name, value in workload.ours(server.gauge, given).items():
            if not abs(value - expected[name]) <= workload.tolerance:
                sys.exit(f"{name} is {value}, but {workload.peer} says {expected[name]}")
        seconds = median_seconds(lambda: workload.ours(server.gauge, given), OUR_REPEATS, before)
        peaks.append(server.peak_gigabytes)
        return seconds

    peaks, wire = [], []
    for start in (warm_server, private_server):
        with start(KEEP_NOTHING) as server:
            wire.append(checked(server, tables, server.forget_uploads))
    with warm_server() as server:
        uploaded = checked(server, {name: server.gauge.upload(table) for name, table in tables.items()})
    return *wire, uploaded, max(peaks)


def main(names: list[str]) -> None:
    if unknown := set(names) - WORKLOADS.keys() - OTHERS.keys():
        sys.exit(f"There is no workload {min(unknown)}. They are {', '.join([*WORKLOADS, *OTHERS])}.")
    if beside_peers := [name for name in names if name in WORKLOADS]:
        print("| | Workload | Peer | Over the wire | Private server | Target | Uploaded | Server peak |")
        print("|---" * 8 + "|")
    for name in beside_peers:
        workload = WORKLOADS[name]
        tables = workload.tables()
        peer = time_peer(workload, tables)
        wire, private, uploaded, peak = time_ours(workload, tables, peer["values"])
        print(
            f"| {name} | {workload.title} | {workload.peer} {peer['seconds']:.1f} s, {peer['peak'] / 1e9:.1f} GB "
            f"| {wire:.2f} s, {peer['seconds'] / wire:.1f}x | {private:.2f} s, {peer['seconds'] / private:.1f}x "
            f"| {workload.target}x "
            f"| {uploaded:.2f} s, {peer['seconds'] / uploaded:.1f}x | {peak:.2f} GB |",
            flush=True,
        )
    for name in names:
        if name in OTHERS:
            print(f"\n{OTHERS[name]()}", flush=True)


main(sys.argv[1:] or [*WORKLOADS, "csv", "F", "start"])
