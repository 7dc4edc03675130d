"""The Upload and Download calls, which stream a table into the cache and out of it."""

from collections.abc import Iterator

import pyarrow as pa

from recgauge.v1.transfer_pb2 import DownloadRequest, DownloadResponse, UploadRequest, UploadResponse
from recgauge_server.calls.call import Call
from recgauge_server.errors import CallError, Reason
from recgauge_server.tables.kinds import INTERACTIONS, Kind, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import with_numbers
from recgauge_server.transport import encode
from recgauge_server.transport.decode import Batches
from recgauge_server.transport.tables import file_options


def upload(pieces: Iterator[UploadRequest], call: Call) -> UploadResponse:
    """Stores a stream of column batches, or of a file's bytes, and replies with its id in the cache."""
    batches, content = Batches("", call.limits), bytearray()
    options, has_columns, ended = None, False, False
    for piece in pieces:
        if piece.HasField("file"):
            options = options or file_options(piece.file)
        has_columns = has_columns or bool(piece.columns)
        if ended or (options and has_columns):
            problem = "An upload is either batches of columns or a file's bytes, and only its final piece is `last`."
            raise CallError(Reason.MALFORMED_TABLE, problem)
        ended = piece.last
        batches.add(piece.columns)
        content += piece.file.content
        call.limits.check("max_table_bytes", len(content))
        call.store.cache.check_size(len(content))
    call.context.checkpoint()
    if not ended:
        problem = "The upload ended early, so nothing was stored. Set `last` on its final piece."
        raise CallError(Reason.MALFORMED_TABLE, problem)
    if options:
        return UploadResponse(upload_id=call.store.put_file(pa.py_buffer(content), options))
    return UploadResponse(upload_id=call.store.put(RawTable(batches.finish())))


def download(request: DownloadRequest, call: Call) -> Iterator[DownloadResponse]:
    """Streams a table from the cache: as a file's bytes if a format is asked for, else as column batches."""
    raw = call.store.get(request.upload_id, TableKey(Kind.UPLOAD), INTERACTIONS)
    table = encode.expanded(raw.data if request.format else with_numbers(raw))
    if request.format:
        content = encode.file_bytes(table, request.format.lower(), raw.decimal == "," or raw.decimal_comma)
        for start in range(0, content.size, encode.PIECE_BYTES):
            yield DownloadResponse(content=content[start : start + encode.PIECE_BYTES].to_pybytes())
    else:
        for batch in encode.batches(table, request.packed):
            yield DownloadResponse(columns=batch)
