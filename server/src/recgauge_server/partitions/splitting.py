"""Splits a dataset, and writes each fold's parts as folders of Parquet."""

import functools
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.errors import CallError, Reason
from recgauge_server.limits import Limits
from recgauge_server.partitions.logs import LogRecipe, PartitionedLogs
from recgauge_server.partitions.runner import Runner
from recgauge_server.partitions.shards import plan_cuts
from recgauge_server.splitting.labels import PARTS, rows_of
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.splitting.split import Split, interactions_table, split
from recgauge_server.storage.dataset import Dataset
from recgauge_server.tables.kinds import INTERACTIONS
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.roles import role_of
from recgauge_server.tables.table import assign_roles


def split_dataset(
    dataset: Dataset,
    columns: Mapping[str, str],
    options: SplitOptions,
    out: Path,
    limits: Limits,
    start: Callable[[], Runner],
    rows_each: int,
) -> Split:
    """The split of a dataset, written under `out`. Each fold's `stored_as` is the name of its folder there."""
    head = {INTERACTIONS: RawTable(dataset.head)}
    table = interactions_table(head[INTERACTIONS], columns, options, limits)
    assigned = assign_roles(head, columns)
    layout, cuts, count = plan_cuts(head, {INTERACTIONS: dataset}, assigned, rows_each, limits)
    with _staging(out) as staging, start() as runner:
        runner.shuffle(cuts, count)
        logs = PartitionedLogs.read(LogRecipe(layout, assigned[INTERACTIONS], table.headers, options), table, runner)
        write = functools.partial(_write_fold, staging, _written_headers(dataset.head.column_names), options.list_by)
        return split(logs, options, write)


def _written_headers(headers: Sequence[str]) -> list[str]:
    """The headers with any `fold` column renamed, since Evaluate would divide the written part by it."""
    written = list(headers)
    for at, name in enumerate(headers):
        if role_of(name) == "fold":
            while name in written:
                name = f"source_{name}"
            written[at] = name
    return written


def _write_fold(
    staging: Path, headers: Sequence[str], list_by: str | None, fold: int, partition: int, log: Log, labels: pa.Table
) -> str:
    """Writes a partition's rows of each part of a fold, and their row numbers. Returns the fold's folder's name."""
    raw, folder = log.table.raw, staging / f"fold_{fold}"
    assert raw.portion
    data = raw.data.rename_columns(headers)
    for part in PARTS:
        rows = np.flatnonzero(rows_of(labels["part"].to_numpy(), part))
        if not len(rows):
            continue
        own, numbers = data.take(rows), {"row": raw.portion.rows[rows]}
        if part == "test" and "step" in labels.column_names:
            numbers["step"] = labels["step"].take(rows)
            if list_by:
                own = own.append_column(list_by, numbers["step"])
        _write_file(own, folder / part, partition)
        _write_file(pa.table(numbers), folder / f"{part}_rows", partition)
    return folder.name


def _write_file(table: pa.Table, folder: Path, partition: int) -> None:
    with _writing():
        # The staging folder above these is never made again: if it has gone, the call has ended.
        folder.parent.mkdir(exist_ok=True)
        folder.mkdir(exist_ok=True)
        # A task may run twice at once, when Dask takes its worker for dead.
        unfinished = folder / f".{secrets.token_hex(8)}"
        pq.write_table(table, unfinished)
        unfinished.replace(folder / f"part-{partition:05}.parquet")


@contextmanager
def _staging(out: Path) -> Iterator[Path]:
    """A hidden folder that becomes `out` on success, so that `out` appears whole or not at all."""
    staging = out.with_name(f".recgauge-{secrets.token_hex(8)}")
    try:
        with _writing():
            staging.mkdir(parents=True)
        yield staging
        with _writing():
            out.mkdir()  # It claims the name, which a rename alone would take from an empty folder.
            staging.rename(out)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _writing() -> Iterator[None]:
    """A context that turns a failure to write into an error for the caller."""
    try:
        yield
    except OSError as error:
        problem = f"The split cannot be written: {os.strerror(error.errno or 0)}. Name another out, or make room."
        raise CallError(Reason.STORAGE_FULL, problem) from None
