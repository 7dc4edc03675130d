"""A file's bytes. The server does the reading, so that every language gets the same result."""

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


def read(name: str, file: File) -> tuple[table_pb2.TableFile, bytes]:
    """What describes the file, and its bytes. They are read once, because a pipe cannot be read again."""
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
        format=file.format or ("parquet" if path.is_dir() else ""),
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
        part = content[start : start + _PIECE_BYTES]
        yield UploadRequest(file=table_pb2.TableFile(content=part)), len(part)
    yield UploadRequest(last=True), 0


def _zipped(folder: Path) -> bytes:
    """Names that start with a dot or an underscore are writers' own bookkeeping."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for path in sorted(folder.rglob("*")):
            inner = path.relative_to(folder)
            if path.is_file() and not any(part.startswith((".", "_")) for part in inner.parts):
                with path.open("rb") as member:
                    if member.read(4) != b"PAR1":  # Nothing else in a folder may leave the machine.
                        raise OSError(0, f"it is a folder, and its {inner} is not a Parquet file")
                members.writestr(zipfile.ZipInfo(inner.as_posix()), path.read_bytes())
    return archive.getvalue()
