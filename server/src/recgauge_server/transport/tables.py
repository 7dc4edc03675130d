"""Tables, from a request's messages and into a reply's."""

from dataclasses import dataclass

import pyarrow as pa
from google.protobuf.message import Message

from recgauge.v1 import table_pb2
from recgauge_server.calls.sources import Embeddings, Location, ScoredSource, SentFile, TableSource, Uploaded
from recgauge_server.errors import CallError, Reason
from recgauge_server.formats.options import FileOptions
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.limits import Limits
from recgauge_server.storage.store import Store
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.transport import encode
from recgauge_server.transport.decode import Batches

_MOST_INLINE_ROWS = 10_000


def table_source(key: TableKey, message: table_pb2.Table, limits: Limits) -> TableSource:
    """How the request gives this table. Columns in the message itself are decoded here."""
    if len(message.ListFields()) > 1:
        raise CallError(Reason.MALFORMED_TABLE, "set only one of columns, file, upload_id and location.", table=key)
    if message.runs:
        problem = "only recommendations, predictions and scores can be several training runs. Send one table."
        raise CallError(Reason.MALFORMED_TABLE, problem, table=key)
    if message.HasField("embeddings"):
        raise CallError(Reason.MALFORMED_TABLE, "only lists can be given as embeddings. Send a table.", table=key)
    if message.location:
        return Location(message.location)
    if message.upload_id:
        return Uploaded(message.upload_id)
    if message.HasField("file"):
        return SentFile(pa.py_buffer(message.file.content), file_options(message.file))
    batches = Batches(str(key), limits)
    batches.add(message.columns)
    return RawTable(batches.finish())


def table_sources(message: Message, limits: Limits) -> dict[TableKey, TableSource]:
    """The source of every table of the message."""
    return {key: table_source(key, table, limits) for key, table in _tables_in(message, None).items()}


def _tables_in(message: Message, system: str | None) -> dict[TableKey, table_pb2.Table]:
    """Every table that is a field of the message. The field's name is the table's kind."""
    return {
        TableKey(Kind(field.name), system): value
        for field, value in message.ListFields()
        if isinstance(value, table_pb2.Table)
    }


def scored_sources(message: Message, limits: Limits, system: str | None = None) -> dict[TableKey, ScoredSource]:
    """The same for a message in which a model's output may be several training runs, or embeddings."""
    tables = _tables_in(message, system)
    return {
        key: _scored_source(key, table, limits) for whole in tables.items() for key, table in _each_run(*whole, limits)
    }


def _scored_source(key: TableKey, message: table_pb2.Table, limits: Limits) -> ScoredSource:
    """The table's source or, where lists are taken, the embeddings that stand for them."""
    if not message.HasField("embeddings") or len(message.ListFields()) > 1 or not key.kind.traits.is_ranked:
        return table_source(key, message, limits)
    given = {Kind(field.name): table for field, table in message.embeddings.ListFields() if field.name != "similarity"}
    for kind in (Kind.USER_VECTORS, Kind.ITEM_VECTORS):
        if kind not in given:
            raise MissingTable(key.part(kind), "ranking")
    tables = {kind: table_source(key.part(kind), table, limits) for kind, table in given.items()}
    return Embeddings(tables, message.embeddings.similarity)


def _each_run(key: TableKey, message: table_pb2.Table, limits: Limits) -> list[tuple[TableKey, table_pb2.Table]]:
    """The table itself or, if it is a system's training runs, the table of each."""
    if not message.runs or len(message.ListFields()) > 1 or not key.kind.traits.has_runs:
        return [(key, message)]
    limits.check("max_runs", len(message.runs), table=key)
    if len(message.runs) < 2:
        problem = "it is sent as training runs, but has only one. Send two runs or more, or the table by itself."
        raise CallError(Reason.INVALID_REQUEST, problem, table=key)
    return [(key._replace(run=number), run) for number, run in enumerate(message.runs)]


def file_options(file: table_pb2.TableFile) -> FileOptions:
    return FileOptions(
        format=file.format,
        name=file.name,
        header=tuple(file.header),
        encoding=file.encoding,
        decimal=file.decimal,
        date_order=file.date_order,
    )


@dataclass
class ReplyTables:
    """Puts tables into one reply: inline while it has room, and after that as ids for Download."""

    store: Store
    _room: int = encode.PIECE_BYTES

    def has_room(self, rows: int, size: int) -> bool:
        """Whether the reply can hold a table of so many rows and bytes."""
        return rows <= _MOST_INLINE_ROWS and size <= self._room

    def message(self, table: pa.Table) -> table_pb2.Table:
        size = table.nbytes + 8 * table.num_rows * table.num_columns  # A plain integer takes up to ten bytes.
        if not self.has_room(table.num_rows, size):
            return table_pb2.Table(upload_id=self.store.put(RawTable(table)))
        self._room -= size
        return table_pb2.Table(columns=encode.columns(encode.expanded(table), packed=False))
