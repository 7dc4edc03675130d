"""Sends a file or a folder as it is. The server parses it, so that every language gets the same result."""

import io
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

from recgauge._errors import InvalidInput
from recgauge._tables.sources import File
from recgauge.v1 import table_pb2
from recgauge.v1.transfer_pb2 import UploadRequest

_PIECE_BYTES = 2**20
_PARQUET_SIGNATURE = b"PAR1"
_WITHHELD = b"?"


def read(name: str, file: File) -> tuple[table_pb2.TableFile, bytes]:
    """A file's description and its bytes. The bytes are read once, because a pipe cannot be read again."""
    if not os.fspath(file.path):
        raise InvalidInput(f"{name}: the path is empty. Name a file.", reason="UNREADABLE_FILE", table=name)
    path = Path(os.path.expanduser(file.path))  # noqa: PTH111 - Path.expanduser raises on an unknown ~name.
    try:
        content = _zipped(path) if path.is_dir() else path.read_bytes()
    except OSError as error:
        message = f"{name}: cannot read {path}: {error.strerror}. Check the path."
        raise InvalidInput(message, reason="UNREADABLE_FILE", table=name) from None
    about = table_pb2.TableFile(
        name=path.name.encode(errors="replace").decode(),
        format=file.format,
        header=file.header.split(",") if isinstance(file.header, str) else file.header,
        encoding=file.encoding,
        decimal=file.decimal,
        date_order=file.date_order,
    )
    return about, content


def pieces(about: table_pb2.TableFile, content: bytes) -> Iterator[tuple[UploadRequest, int]]:
    """The pieces of an upload, each with its number of bytes."""
    yield UploadRequest(file=about), 0
    for start in range(0, len(content), _PIECE_BYTES):
        piece, part = UploadRequest(), content[start : start + _PIECE_BYTES]
        piece.file.content = part
        yield piece, len(part)
    yield UploadRequest(last=True), 0


def _zipped(folder: Path) -> bytes:
    """A zip with the name of every file in the folder, from which the server decides what the folder is."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for path in sorted(folder.rglob("*")):
            if path.is_file() or path.is_symlink():
                name = path.relative_to(folder).as_posix().encode(errors="backslashreplace").decode()
                members.writestr(zipfile.ZipInfo(name), _content_to_send(path))
    return archive.getvalue()


def _content_to_send(path: Path) -> bytes:
    """A file's bytes if it is Parquet or empty. Any other file may be private, so one byte stands in for it."""
    if not path.is_file():
        return _WITHHELD  # A link to a folder or to nothing. Passing over it would lose rows in silence.
    try:
        with path.open("rb") as file:
            start = file.read(len(_PARQUET_SIGNATURE))
            return start + file.read() if start in (_PARQUET_SIGNATURE, b"") else _WITHHELD
    except PermissionError:
        return _WITHHELD  # The server refuses the folder if this file is one that counts.
