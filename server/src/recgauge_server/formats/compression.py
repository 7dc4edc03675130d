"""Inflates gzip within the limits."""

from collections.abc import Iterator

import pyarrow as pa

from recgauge_server.formats.formats import signed_format
from recgauge_server.formats.source import Source
from recgauge_server.formats.text import check_lines, line_ends

_PIECE = 2**20
# Real tables shrink less than this. One that shrank more is measured to its end before any more is kept.
_USUAL_RATIO = 20
# gzip states no size, and inflating up to the limit on bytes takes many seconds.
# So a file that has grown past this size must also keep to the limit on its ratio.
_ALWAYS_INFLATED = 128 * 2**20


def inflated(source: Source, content: pa.Buffer) -> pa.Buffer:
    """The inflated content of a gzip file. Any other file is returned as it is."""
    if content[:2].to_pybytes() != b"\x1f\x8b":
        return content
    kept = bytearray()
    size = lines = 0
    is_text = True
    for piece, consumed in _pieces(content):
        if not size:
            is_text = not signed_format(piece)
        size += len(piece)
        source.check_bytes(size)
        if size > _ALWAYS_INFLATED:
            source.limits.check("max_gzip_ratio", size // consumed, table=source.table)
        if is_text:
            lines += line_ends(piece)
            check_lines(source, lines)
        if size <= _USUAL_RATIO * content.size:
            kept += piece
    return pa.py_buffer(kept) if len(kept) == size else _opened(content).read_buffer(size)


def _opened(content: pa.Buffer | pa.BufferReader) -> pa.NativeFile:
    return pa.input_stream(content, compression="gzip")


def _pieces(content: pa.Buffer) -> Iterator[tuple[bytes, int]]:
    """The inflated content in pieces, each with the number of compressed bytes read so far."""
    with _opened(compressed := pa.BufferReader(content)) as stream:
        while piece := stream.read(_PIECE):
            yield piece, compressed.tell()
