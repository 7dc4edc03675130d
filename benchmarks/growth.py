"""How time and memory grow on requests of awkward shapes. Run `python -m benchmarks.growth [NAME ...]`, on Linux."""

import functools
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import recgauge
from benchmarks.measuring import warm_server

Call = Callable[[recgauge.Client], object]


def report(name: str, call: Call, *flags: str) -> None:
    """Print the seconds of one call on a new server, and the peak memory of its largest worker."""
    with warm_server("--max-call-memory=8000000000", *flags) as server:
        start = time.perf_counter()
        call(server.gauge)
        seconds = time.perf_counter() - start
        statuses = (Path(f"/proc/{each.pid}/status") for each in psutil.Process(server.pid).children(recursive=True))
        peak = max(int(size) for path in statuses for size in re.findall(r"VmHWM:\s*(\d+)", path.read_text()))
        print(f"{name}: {seconds:.2f} s, {peak * 1024 / 1e6:,.0f} MB", flush=True)


def systems(users: int = 1_000_000, count: int = 50, metrics: int = 3) -> None:
    """Systems of ten rows each, against a test row for every user."""
    ids = np.arange(users)
    test = {"user": ids, "item": ids % 100}
    lists = {f"s{at}": {"user": ids[at : at + 10], "item": ids[at : at + 10] % (at + 2)} for at in range(count)}
    asked = [f"ndcg@{k}" for k in range(1, metrics + 1)]
    name = f"{users:,} users, {count} systems, {metrics} metrics"
    report(name, lambda gauge: gauge.compare(test=test, recommendations=lists, metrics=asked))


def simulation(items: int = 19_000_000) -> None:
    report(f"simulate {items:,} items", lambda gauge: gauge.simulate(users=2, items=items))


def columns(count: int = 1000) -> None:
    """Two rows of many text columns, which are too long to go inside the request."""
    table = {"user": [1, 2], "item": [1, 2], **{f"c{at}": ["a" * 1000, "b" * 1000] for at in range(count)}}
    report(f"upload {count:,} text columns", lambda gauge: gauge.upload(table))


def locations(*sizes: int) -> None:
    """As many items as users, in partitions of 100,000 rows."""
    for users in sizes or (40_000, 400_000):
        random = np.random.default_rng(0)
        ids, rows_each = random.permutation(users) * 7919 + 10**9, {"train": 10, "test": 2, "recommendations": 10}
        with tempfile.TemporaryDirectory() as root:
            for name, rows in rows_each.items():
                table = {"user": np.repeat(ids, rows), "item": random.choice(ids, users * rows)}
                pq.write_table(pa.table(table), Path(root, name))
            tables = {name: recgauge.Location(name) for name in rows_each}
            call = functools.partial(recgauge.Client.evaluate, **tables, metrics=["novelty@10", "catalog_coverage@10"])
            report(f"{users:,} users and items", call, f"--data-root={root}", "--partition-rows=100000")


if __name__ == "__main__":
    CASES = {case.__name__: case for case in (systems, simulation, columns, locations)}
    for chosen in sys.argv[1:] or CASES:
        CASES[chosen]()
