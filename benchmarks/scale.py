"""The ranking workload from Parquet, at 1, 10 and 100 million recommendation rows, in no order of user."""

import math
import tempfile
from pathlib import Path

import pandas as pd

import recgauge
from benchmarks import data
from benchmarks.measuring import median_seconds, warm_server
from benchmarks.workloads import ranking

BLOCK_USERS = 10_000


def write(folder: Path, users: int) -> dict[str, float]:
    """Write the tables as Parquet, and return the metrics' expected values.

    The tables are copies of one block of users under other ids, so they have the same values as that block.
    """
    block = data.lists_and_test(BLOCK_USERS)
    copies = users // BLOCK_USERS
    for name, table in block.items():
        (folder / name).mkdir()
        rows = table.assign(user_id=pd.factorize(table.user_id)[0]).sample(frac=1, random_state=0, ignore_index=True)
        for file in range(copies):
            # Each file takes every row from another copy, so that a user's rows are spread over the files.
            copy = (rows.index + file) % copies
            users = data.user_ids((rows.user_id + BLOCK_USERS * copy).to_numpy())
            rows.assign(user_id=users).to_parquet(folder / name / f"{file}.parquet")
    with warm_server() as server:
        return ranking(server.gauge, block)


def time_on(folder: Path, expected: dict[str, float], *flags: str, repeats: int = 3) -> tuple[float, float]:
    """Return the median seconds and the peak memory in GB of a server with these flags, on what `write` wrote."""
    tables = {name: recgauge.Location(name) for name in ("test", "recommendations")}
    with warm_server(f"--data-root={folder}", *flags) as server:

        def run() -> None:
            values = ranking(server.gauge, tables)
            assert all(math.isclose(values[metric], value, abs_tol=1e-9) for metric, value in expected.items())

        return median_seconds(run, repeats), server.peak_gigabytes


def measure(users: int) -> tuple[float, float]:
    """Return the median seconds and the server's peak memory in GB, for this many users."""
    with tempfile.TemporaryDirectory() as folder:
        return time_on(Path(folder), write(Path(folder), users))


def steps() -> str:
    """Return a Markdown table of the time and memory at each size."""
    lines, before = ["| Rows | Time | Growth | Server peak |", "|---|---|---|---|"], None
    for users in (10_000, 100_000, 1_000_000):
        seconds, peak = measure(users)
        growth = f"{seconds / before:.1f}x" if before else ""
        lines.append(f"| {100 * users:,} | {seconds:.1f} s | {growth} | {peak:.2f} GB |")
        before = seconds
    return "\n".join(lines)
