"""The ranking workload as most people first run it: CSV files on the command line, against a running server."""

import functools
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

import recgauge
from benchmarks import data
from benchmarks.measuring import KEEP_NOTHING, in_turns, warm_server
from benchmarks.workloads import ranking


def command() -> str:
    """Time the command beside pyarrow's reading of its files, and return a sentence with the results."""
    tables = data.lists_and_test()
    with tempfile.TemporaryDirectory() as folder, warm_server(KEEP_NOTHING) as server:
        expected = ranking(server.gauge, tables)

        def saved(prefix: str, frames: dict) -> dict[str, Path]:
            files = {name: Path(folder, f"{prefix}{name}.csv") for name in frames}
            for name, frame in frames.items():
                csv.write_csv(pa.table(frame), files[name])
            return files

        def run(files: dict[str, Path]) -> bytes:
            line = [Path(sys.executable).with_name("recgauge"), "evaluate", f"--server={server.address}", "--json"]
            line += [f"--{name}={file}" for name, file in files.items()]
            line += ["--convention=rectools", *(f"--metric={metric}" for metric in expected)]
            return subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout

        large, small = saved("", tables), saved("small-", data.lists_and_test(users=10))
        (reply := Path(folder, "reply.json")).write_bytes(run(large))
        assert all(math.isclose(each.value, expected[metric]) for metric, each in recgauge.load(reply).items())
        runs = [functools.partial(run, large), functools.partial(run, small)]
        whole, start, read = in_turns(
            [*runs, lambda: list(map(csv.read_csv, large.values()))], 5, before=server.forget_uploads
        )
    return (
        f"CSV: the ranking workload takes {whole:.2f} s by the command line, of which {start:.2f} s is the command's "
        f"own start. The rest is {(whole - start) / read:.1f}x pyarrow's reading of the files ({read:.2f} s; the "
        "target is 4x)."
    )
