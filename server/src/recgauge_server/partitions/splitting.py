"""Splits a dataset, and writes each fold's parts as folders of Parquet."""

import functools
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import blake3
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.context import CallContext
from recgauge_server.partitions.logs import LogRecipe, PartitionedLogs
from recgauge_server.partitions.runner import Runner
from recgauge_server.partitions.shards import plan_cuts
from recgauge_server.splitting.labels import PARTS, rows_of
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.splitting.split import Split, interactions_table, split
from recgauge_server.storage.dataset import Dataset
from recgauge_server.storage.staging import staged, writing
from recgauge_server.tables.kinds import INTERACTIONS
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.roles import role_of
from recgauge_server.tables.table import assign_roles


def split_dataset(
    dataset: Dataset,
    columns: Mapping[str, str],
    options: SplitOptions,
    out: Path,
    context: CallContext,
    start: Callable[[], Runner],
    rows_each: int,
) -> Split:
    """The split of a dataset, written under `out`. Each fold's `stored_as` is the name of its folder there."""
    head, limits = {INTERACTIONS: RawTable(dataset.head)}, context.limits
    table = interactions_table(head[INTERACTIONS], columns, options, limits)
    assigned = assign_roles(head, columns)
    layout, cuts, count = plan_cuts(head, {INTERACTIONS: dataset}, assigned, rows_each, limits)
    with staged(out, _identity(dataset, columns, options), context.progress) as staging, start() as runner:
        runner.shuffle(cuts, count)
        logs = PartitionedLogs.read(LogRecipe(layout, assigned[INTERACTIONS], table.headers, options), table, runner)
        write = functools.partial(_write_fold, staging, _written_headers(dataset.head.column_names), options.list_by)
        return split(logs, options, write)


def _identity(dataset: Dataset, columns: Mapping[str, str], options: SplitOptions) -> str:
    """A hash that is the same for two splits if they ask the same of the same, unchanged files."""
    files = []
    for footer in dataset.footers:
        with footer.file.open() as content:
            status = os.fstat(content.fileno())
        files.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return blake3.blake3(repr((files, sorted(columns.items()), options)).encode()).hexdigest()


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
    with writing():
        # The staging folder above these is never made again: if it has gone, the call has ended.
        folder.parent.mkdir(exist_ok=True)
        folder.mkdir(exist_ok=True)
        # A task may run twice at once, when Dask takes its worker for dead.
        unfinished = folder / f".{secrets.token_hex(8)}"
        pq.write_table(table, unfinished)
        unfinished.replace(folder / f"part-{partition:05}.parquet")
