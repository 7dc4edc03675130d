"""Arrow IPC files and streams.

Arrow inflates a compressed batch whole, and has no way to ask its size first. So the sizes are read here from the
FlatBuffers that describe each batch (Message.fbs and File.fbs in Arrow's format).
"""

import struct
from collections.abc import Iterator

import pyarrow as pa

from recgauge_server.formats.source import Source
from recgauge_server.formats.tidy import with_named_range
from recgauge_server.formats.views import without_views
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.sizes import decoded_bytes

_MAGIC = b"ARROW1"
# The numbers of fields in the FlatBuffers tables Message, DictionaryBatch, RecordBatch and Footer.
_MESSAGE_HEADER = 2
_DICTIONARY_DATA = 1
_BATCH_LENGTH, _BATCH_BUFFERS, _BATCH_COMPRESSION = 0, 2, 3
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3


def read_arrow(source: Source, content: pa.Buffer) -> RawTable:
    """The table in an Arrow file or stream, whose size is checked against the limits before it is inflated."""
    is_file = content[: len(_MAGIC)].to_pybytes() == _MAGIC
    reader = pa.ipc.open_file(content) if is_file else pa.ipc.open_stream(content)
    source.check_columns(len(reader.schema))
    rows = size = 0
    try:
        messages = _file_messages(content) if is_file else pa.ipc.MessageReader.open_stream(content)
        for message in messages:
            more_rows, more_bytes = _measure(message)
            rows += more_rows
            size += more_bytes
            source.check_rows(rows)
            source.check_bytes(size)
    except (struct.error, EOFError):
        source.unreadable("the file is damaged: a batch lies outside it. Save it again.")
    data = reader.read_all()
    data.validate(full=True)
    source.check_bytes(decoded_bytes(data))
    return RawTable(without_views(with_named_range(data)))


def _file_messages(content: pa.Buffer) -> Iterator[pa.Message]:
    """The dictionaries and batches that an Arrow file's footer points to."""
    end = content.size - len(_MAGIC) - 4
    footer = content[end - _number("<I", content, end) : end]
    for field in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for start, *_ in _structs(footer, _number("<I", footer, 0), field, "<qqq"):
            yield pa.ipc.read_message(content[start:])


def _measure(message: pa.Message) -> tuple[int, int]:
    """The rows that a message adds to the table, and the bytes that it inflates to."""
    if message.type not in ("record batch", "dictionary"):
        return 0, 0
    flat, body = message.metadata, message.body or pa.py_buffer(b"")
    batch = _child(flat, _number("<I", flat, 0), _MESSAGE_HEADER)
    rows = 0
    if message.type == "dictionary":
        batch = _child(flat, batch, _DICTIONARY_DATA)
    elif length := _field(flat, batch, _BATCH_LENGTH):
        rows = max(_number("<q", flat, length), 0)
    if not _field(flat, batch, _BATCH_COMPRESSION) and b"experimental_compression" not in flat.to_pybytes():
        return rows, body.size
    # A compressed buffer starts with its full size, or with -1 if it was left as it is.
    buffers = _structs(flat, batch, _BATCH_BUFFERS, "<qq")
    return rows, sum(max(_number("<q", body, start), stored) for start, stored in buffers if stored > 0)


def _number(form: str, flat: pa.Buffer, at: int) -> int:
    """The number at this offset, in a format of the `struct` module."""
    if not 0 <= at < flat.size:
        raise EOFError
    return int(struct.unpack_from(form, flat, at)[0])


def _field(flat: pa.Buffer, table: int, number: int) -> int:
    """The offset at which a FlatBuffers table stores a field; 0 if the field is absent."""
    directory = table - _number("<i", flat, table)
    entry = 4 + 2 * number
    offset = _number("<H", flat, directory + entry) if entry < _number("<H", flat, directory) else 0
    return table + offset if offset else 0


def _child(flat: pa.Buffer, table: int, number: int) -> int:
    """Where the table or vector that a field points to starts; 0 if it is absent."""
    at = _field(flat, table, number)
    return at + _number("<I", flat, at) if at else 0


def _structs(flat: pa.Buffer, table: int, number: int, form: str) -> Iterator[tuple[int, ...]]:
    """The entries of a field that is a vector of structs, each in this format of the `struct` module."""
    vector = _child(flat, table, number)
    count = _number("<I", flat, vector) if vector else 0
    return struct.iter_unpack(form, flat[vector + 4 : vector + 4 + count * struct.calcsize(form)].to_pybytes())
