"""Times every RPC and design on a million rows and on ten million, by frame, CSV and location, and prints Markdown.

Run `python -m benchmarks.sweep [CASE ...]`. No path may take over 13 times as long on ten times the rows.
"""

import argparse
import fnmatch
import functools
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import recgauge
from benchmarks.measuring import KEEP_NOTHING, Server, warm_server
from benchmarks.sweep_cases import CASES, SPLIT_FOLDER, WAYS, Case, Simulated

FEW_ROWS, MANY_ROWS = 1_000_000, 10_000_000
MOST_GROWTH = 13
_RUNS_ON_FEW = 2

Run = Callable[[], object]


@dataclass(frozen=True)
class Timing:
    """The seconds of one path at both sizes."""

    on_few: float
    on_many: float

    @property
    def is_over(self) -> bool:
        return self.on_many > MOST_GROWTH * self.on_few

    def __str__(self) -> str:
        growth = f"{self.on_many / self.on_few:.1f}x"
        return f"{self.on_few:.2f} s, {self.on_many:.2f} s, " + (f"**{growth}**" if self.is_over else growth)


@dataclass(frozen=True)
class Bench:
    """A warm server, and the folder under which it reads the tables and writes splits."""

    server: Server
    root: Path

    def prepared(self, case: Case | Simulated, way: str, rows: int) -> Run:
        """The call on this many rows, with its tables written, and loaded if they go as frames."""
        if isinstance(case, Simulated):
            return functools.partial(case.run, self.server.gauge, rows)
        folder = self._written(case, rows)
        return functools.partial(case.run, self.server.gauge, *(_table(folder / name, way) for name in case.takes))

    def seconds(self, run: Run) -> float:
        """The time of one call, which finds nothing that an earlier one left."""
        self.server.forget_uploads()
        shutil.rmtree(self.root / "out" / SPLIT_FOLDER, ignore_errors=True)
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    def timing(self, case: Case | Simulated, way: str) -> Timing:
        """The least time at each size. The larger is run once, and once more if it seems to grow too fast."""
        on_few, on_many = (self.prepared(case, way, rows) for rows in (FEW_ROWS, MANY_ROWS))
        timing = Timing(min(self.seconds(on_few) for _ in range(_RUNS_ON_FEW)), self.seconds(on_many))
        if timing.is_over:
            return Timing(timing.on_few, min(timing.on_many, self.seconds(on_many)))
        return timing

    def _written(self, case: Case, rows: int) -> Path:
        """The folder that holds the case's tables as Parquet and as CSV. They are made if it is not there."""
        folder = self.root / f"{case.tables.__name__}-{rows}"
        if not folder.exists():
            unfinished = Path(tempfile.mkdtemp(dir=self.root))
            for name, frame in case.tables(rows).items():
                table = _with_plain_text(frame)
                pyarrow.parquet.write_table(table, unfinished / f"{name}.parquet")
                pyarrow.csv.write_csv(table, unfinished / f"{name}.csv", pyarrow.csv.WriteOptions(quoting_style="none"))
            unfinished.rename(folder)
        return folder


def _with_plain_text(frame: pd.DataFrame) -> pa.Table:
    """The frame with its categories as text, which is how most people hold them."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    columns = [each.cast(pa.string()) if pa.types.is_dictionary(each.type) else each for each in table.columns]
    return pa.table(columns, names=table.column_names)


def _table(stem: Path, way: str) -> object:
    path = stem.with_suffix(".csv" if way == "CSV" else ".parquet")
    if way == "frame":
        return _frame(path)
    with path.open("rb") as file:
        while file.read(2**20):  # This brings it into the system's cache, so that the disk is not what is timed.
            pass
    return path if way == "CSV" else recgauge.Location(str(path))


@functools.lru_cache(maxsize=8)
def _frame(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path)


@contextmanager
def bench(root: Path) -> Iterator[Bench]:
    (root / "out").mkdir(parents=True, exist_ok=True)
    with warm_server(KEEP_NOTHING, f"--data-root={root}", f"--output-root={root / 'out'}") as server:
        yield Bench(server, root)


def ways_of(case: Case | Simulated) -> list[str]:
    """The ways in which a case's tables can be given. A simulation has none, and stands in the first column."""
    return list(WAYS[:1] if isinstance(case, Simulated) else case.ways)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The cases are {', '.join(CASES)}.")
    parser.add_argument("cases", nargs="*", default=["*"], metavar="CASE", help="a name, or a pattern such as split-*")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the tables here, for later runs")
    arguments = parser.parse_args()
    for pattern in arguments.cases:
        if not fnmatch.filter(CASES, pattern):
            parser.error(f"no case is called {pattern}. They are {', '.join(CASES)}.")
    names = [name for pattern in arguments.cases for name in fnmatch.filter(CASES, pattern)]
    print(f"Each cell has the time on {FEW_ROWS:,} rows, the time on {MANY_ROWS:,}, and the growth.\n")
    print(f"| Case | {' | '.join(f'By {way}' for way in WAYS)} |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary, bench((arguments.keep or Path(temporary)).resolve()) as timer:
        for name in names:
            cells = [str(timer.timing(CASES[name], way)) if way in ways_of(CASES[name]) else "" for way in WAYS]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
