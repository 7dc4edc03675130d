"""The Split call. A table's folds are kept in the cache, and a dataset's are written to a folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from recgauge_server.calls.call import Call
from recgauge_server.calls.sources import Location, TableSource, Uploaded
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.partitions.splitting import split_dataset
from recgauge_server.splitting import split as splitting
from recgauge_server.splitting.labels import PARTS
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.logs import OneLog
from recgauge_server.splitting.options import SplitOptions, resolved
from recgauge_server.tables.kinds import INTERACTIONS, TableKey


@dataclass(frozen=True)
class StoredSplit:
    """A split, the options as they were resolved, and where its rows are."""

    split: splitting.Split
    options: SplitOptions
    interactions_id: str = ""
    """For a split in memory: the id in the cache of the table that was split."""
    folder: Path | None = None
    """For a dataset: the folder that holds a folder for each fold."""
    file_format: str = "parquet"
    """The format that keeps every value of the parts as it came."""


def split(
    sources: Mapping[TableKey, TableSource],
    columns: Mapping[str, str],
    options: SplitOptions,
    out: str,
    call: Call,
    on_labels: Callable[[pa.Table], None],
) -> StoredSplit:
    """The split of the interactions: in partitions and into `out` if they are a location, else in memory.

    In memory, `on_labels` is shown each fold's labels as they are made, since the cache may evict them at once.
    """
    if INTERACTIONS not in sources:
        problem = "a split needs this table. Send it, with the columns user, item and perhaps timestamp."
        raise CallError(Reason.MISSING_TABLE, problem, table=INTERACTIONS)
    source = sources[INTERACTIONS]
    if bool(out) != isinstance(source, Location):
        refuse("A dataset's split is written to `out`, a new folder under --output-root. Other tables take no `out`.")
    options = resolved(options, call.limits)
    if isinstance(source, Location):
        return _in_partitions(source, columns, options, out, call)
    return _in_memory(source, columns, options, call, on_labels)


def _in_partitions(
    source: Location, columns: Mapping[str, str], options: SplitOptions, out: str, call: Call
) -> StoredSplit:
    dataset = call.dataset(INTERACTIONS, source).with_fields(columns.values())
    folder = call.partitions.roots.to_write(out)
    result = split_dataset(dataset, columns, options, folder, call.context, call.runner, call.partitions.partition_rows)
    return StoredSplit(result, options, folder=folder)


def _in_memory(
    source: TableSource,
    columns: Mapping[str, str],
    options: SplitOptions,
    call: Call,
    on_labels: Callable[[pa.Table], None],
) -> StoredSplit:
    raw = call.table(INTERACTIONS, source)
    interactions_id = source.upload_id if isinstance(source, Uploaded) else call.store.put(raw)

    def store_fold(fold: int, partition: int, log: Log, labels: pa.Table) -> str:
        on_labels(labels)
        return call.store.put_fold(labels, interactions_id, PARTS, options.list_by)

    logs = OneLog.read(splitting.interactions_table(raw, columns, options, call.limits), options, call.context)
    result = splitting.split(logs, options, store_fold)
    return StoredSplit(result, options, interactions_id, file_format="csv" if raw.from_text else "parquet")
