"""Gets tables to the server and back: small ones inline, large ones through its cache."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from recgauge._connection import Connection
from recgauge._errors import InvalidInput
from recgauge._older_server import check_understood
from recgauge._progress import is_shown, progress, stages
from recgauge._tables import files, wire
from recgauge._tables.embeddings import Embeddings
from recgauge._tables.sources import File, Location, Runs, Table, Upload, is_file
from recgauge.v1 import table_pb2
from recgauge.v1.transfer_pb2 import DownloadRequest, UploadRequest

_INLINE_BYTES = 2**20
_MOST_EXPIRIES = 2


@dataclass(frozen=True)
class PreparedTable:
    """A table that has been read, and can be sent as often as needed."""

    name: str
    inline: Callable[[int], table_pb2.Table | None]
    """Returns the table as one message, or None if that would take more than the given number of bytes."""
    pieces: Callable[[], Iterator[tuple[UploadRequest, int]]]
    """Returns the pieces of an upload, each with its share of `size`."""
    size: int
    """The bytes of a file, or the rows of any other table."""


def _reference(name: str, table: Upload | Location) -> table_pb2.Table:
    if isinstance(table, Upload):
        return table_pb2.Table(upload_id=table.id)
    if not (location := os.fspath(table.path).encode(errors="replace").decode()):
        raise InvalidInput(f"{name}: the location is empty. Name a folder.", reason="UNREADABLE_FILE", table=name)
    return table_pb2.Table(location=location)


def prepare(name: str, table: Table) -> PreparedTable:
    """Read a file or a table in memory, so that it can be sent."""
    if is_file(table):
        about, content = files.read(name, table if isinstance(table, File) else File(table))

        def whole(most_bytes: int) -> table_pb2.Table | None:
            if len(content) > most_bytes:
                return None
            message = table_pb2.Table(file=about)
            message.file.content = content
            return message

        return PreparedTable(name, whole, lambda: files.pieces(about, content), len(content))

    from recgauge._tables.frames import read_columns  # It needs narwhals, which is slow to import.

    columns = read_columns(name, table)
    if not columns:
        return PreparedTable(name, lambda most: table_pb2.Table(), lambda: iter([(UploadRequest(last=True), 0)]), 0)
    return PreparedTable(
        name, lambda most: wire.inline(columns, most), lambda: wire.pieces(columns), len(columns[0][1])
    )


def _parts_of(name: str, table: Runs | Embeddings) -> dict[str, Table]:
    """The tables that it is made of, under the names that the server gives them."""
    if isinstance(table, Runs):
        return {f"{name} run {number}": run for number, run in enumerate(table.tables, 1)}
    return {f"{field} of {name}": part for field, part in table._tables().items()}


def _of_parts(table: Runs | Embeddings, parts: Sequence[table_pb2.Table]) -> table_pb2.Table:
    """The message of a table that was sent in parts, from theirs."""
    if isinstance(table, Runs):
        return table_pb2.Table(runs=parts)
    users, items, *candidates = parts
    embeddings = table_pb2.Embeddings(
        user_vectors=users, item_vectors=items, candidates=next(iter(candidates), None), similarity=table.similarity
    )
    return table_pb2.Table(embeddings=embeddings)


@dataclass(frozen=True)
class Sender:
    """Makes calls that carry tables."""

    connection: Connection
    show_progress: bool

    def call(self, method: str, tables: Mapping[str, Table], request: Callable[[dict[str, Any]], object]) -> Any:
        """Make a call on the tables that are not None. `request` builds its message from theirs."""
        if any(isinstance(table, (Runs, Embeddings)) for table in tables.values()):
            return self._call_in_parts(method, tables, request)
        given = {name: table for name, table in tables.items() if table is not None}
        ready = {
            name: prepare(name, table) for name, table in given.items() if not isinstance(table, (Upload, Location))
        }
        messages = {name: _reference(name, table) for name, table in given.items() if name not in ready}
        room = 3 * _INLINE_BYTES
        for name, table in ready.items():
            messages[name] = table.inline(min(room, _INLINE_BYTES)) or table_pb2.Table(upload_id=self.upload(table))
            room -= messages[name].ByteSize()
        try:
            built = request(messages)
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"An argument has the wrong type or range: {error}", reason="INVALID_REQUEST") from None
        is_long = any(isinstance(table, Location) for table in given.values())
        attempt = self._watched if is_long and is_shown(self.show_progress) else self.connection.call
        expiries = dict.fromkeys(given, 0)
        while True:
            try:
                reply = self.connection.retrying(functools.partial(attempt, method, built))
                check_understood(built, reply)
                return reply
            except InvalidInput as error:
                name = error.table
                if error.reason != "UPLOAD_NOT_FOUND" or expiries.get(name, _MOST_EXPIRIES) == _MOST_EXPIRIES:
                    raise
                expiries[name] += 1
                if name in ready:
                    messages[name].upload_id = self.upload(ready[name])
                else:
                    self._renew(given[name], error)
                built = request(messages)

    def _call_in_parts(
        self, method: str, tables: Mapping[str, Table], request: Callable[[dict[str, Any]], object]
    ) -> Any:
        """Send each part of `Runs` and `Embeddings` as a table of its own, and gather their messages for `request`."""
        parts = {
            name: _parts_of(name, table) for name, table in tables.items() if isinstance(table, (Runs, Embeddings))
        }
        each = {name: table for name, table in tables.items() if name not in parts}
        for own in parts.values():
            each |= own

        def gathered(messages: dict[str, Any]) -> object:
            whole = {name: messages[name] for name in tables if name in messages}
            for name, own in parts.items():
                whole[name] = _of_parts(tables[name], [messages.get(part, table_pb2.Table()) for part in own])
            return request(whole)

        return self.call(method, each, gathered)

    def _watched(self, method: str, request: object) -> Any:
        with stages("Starting", 0) as show:
            return self.connection.watch(method, request, show)

    def upload(self, table: PreparedTable) -> str:
        """Put a table in the server's cache, and return its id."""

        def attempt() -> str:
            with progress(f"Uploading {table.name}", table.size, self.show_progress) as advance:

                def pieces() -> Iterator[UploadRequest]:
                    for piece, amount in table.pieces():
                        yield piece
                        if amount:  # gRPC asks for the next piece only once the server has taken this one.
                            self.connection.has_answered = True
                        advance(amount)

                return str(self.connection.call("Upload", pieces()).upload_id)

        try:
            return self.connection.retrying(attempt)
        except InvalidInput as error:
            # The server cannot know what an upload is for.
            raise InvalidInput(f"{table.name}: {error}", **{**vars(error), "table": table.name}) from None

    def download(self, table: table_pb2.Table, widen: bool = True) -> dict[str, NDArray[Any]]:
        """The columns of a table in a reply, or in the server's cache.

        `widen` makes numbers 64 bits wide, since the wire's narrow types would wrap around in a caller's arithmetic.
        """
        if not table.upload_id:
            return wire.decode([table.columns])
        request = DownloadRequest(upload_id=table.upload_id, packed=True)
        columns = self.connection.retrying(
            lambda: wire.decode(piece.columns for piece in self.connection.stream("Download", request))
        )
        for name, values in columns.items():
            if widen and values.dtype.kind in "iuf" and values.itemsize < 8:
                columns[name] = values.astype(float if values.dtype.kind == "f" else "int64")
        return columns

    def download_file(self, upload_id: str, file_format: str) -> bytes:
        request = DownloadRequest(upload_id=upload_id, format=file_format)
        return self.connection.retrying(
            lambda: b"".join(piece.content for piece in self.connection.stream("Download", request))
        )

    def _renew(self, upload: Upload, expiry: InvalidInput) -> None:
        """Send an expired upload again, or raise `expiry` if its table is gone or has changed.

        Ids are hashes, so another id means that the caller has changed the table.
        """
        if upload._source is None or self.upload(prepare(expiry.table, upload._source)) != upload.id:
            raise expiry
