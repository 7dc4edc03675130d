"""What one call's handler works with."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa

from recgauge.v1 import table_pb2
from recgauge_server.errors import CallError, Reason
from recgauge_server.formats.options import FileOptions
from recgauge_server.formats.read import read_file
from recgauge_server.limits import Limits
from recgauge_server.metrics.registry import Registry
from recgauge_server.partitions.runner import Progress, Runner
from recgauge_server.partitions.settings import PartitionSettings
from recgauge_server.storage.dataset import Dataset, open_dataset
from recgauge_server.storage.store import Store
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.transport import encode
from recgauge_server.transport.decode import Batches

_MOST_INLINE_ROWS = 10_000


class Abandoned(Exception):
    """The caller has cancelled, or its deadline has passed."""


@dataclass
class Call:
    registry: Registry
    limits: Limits
    store: Store
    is_active: Callable[[], bool]
    engine: PartitionSettings
    progress: Progress = field(init=False)
    _inline_room: int = encode.PIECE_BYTES

    def __post_init__(self) -> None:
        self.progress = Progress(functools.partial(_checkpoint, self.is_active))

    def checkpoint(self) -> None:
        """gRPC never stops a running handler, so handlers call this between steps."""
        self.progress.checkpoint()

    def runner(self) -> Runner:
        return self.engine.start(self.progress)

    def dataset(self, key: TableKey, message: table_pb2.Table) -> Dataset:
        _check_form(key, message)
        return open_dataset(key, message.location, self.engine.roots, self.limits)

    def table(self, key: TableKey, message: table_pb2.Table) -> RawTable:
        self.checkpoint()
        _check_form(key, message)
        if message.location:
            return self.dataset(key, message).whole()
        if message.upload_id:
            return self.store.get(message.upload_id, key)
        if message.HasField("file"):
            return read_file(key, pa.py_buffer(message.file.content), file_options(message.file), self.limits)
        batches = Batches(str(key), self.limits)
        batches.add(message.columns)
        return RawTable(batches.finish())

    def has_room(self, rows: int, size: int) -> bool:
        """Whether the reply can hold a table of so many rows and bytes."""
        return rows <= _MOST_INLINE_ROWS and size <= self._inline_room

    def reply_table(self, table: pa.Table) -> table_pb2.Table:
        """Inline while the reply has room, else an id for Download."""
        size = table.nbytes + 8 * table.num_rows * table.num_columns  # A plain integer takes up to ten bytes.
        if not self.has_room(table.num_rows, size):
            return table_pb2.Table(upload_id=self.store.put(RawTable(table)))
        self._inline_room -= size
        return table_pb2.Table(columns=encode.columns(encode.expanded(table), packed=False))


def _checkpoint(is_active: Callable[[], bool]) -> None:
    if not is_active():
        raise Abandoned


def _check_form(key: TableKey, message: table_pb2.Table) -> None:
    if len(message.ListFields()) > 1:
        raise CallError(Reason.MALFORMED_TABLE, "set only one of columns, file, upload_id and location.", table=key)


def file_options(file: table_pb2.TableFile) -> FileOptions:
    return FileOptions(
        format=file.format,
        name=file.name,
        header=tuple(file.header),
        encoding=file.encoding,
        decimal=file.decimal,
        date_order=file.date_order,
    )
