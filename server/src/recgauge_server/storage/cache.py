"""The upload cache: Arrow tables on disk, named by the hash of their bytes and bounded by a quota and an age.

An entry appears by one rename and is checked against its name whenever it is read, so a crash, a full disk or
a damaged file can lose an entry but never change one. It is mapped into memory, and a mapping outlives its file's
name, so eviction cannot disturb a running call. Worker processes and replicas may share the folder.

Listing a folder of many entries is slow. Such a folder has a ledger, a file that holds its size in bytes, and is listed
only when it is full or swept.
"""

import contextlib
import fcntl
import logging
import os
import re
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import blake3
import pyarrow as pa

from recgauge_server.errors import CallError, Reason, quoted

logger = logging.getLogger(__name__)

_ID = re.compile(r"[0-9a-f]{40}")
_ENTRY, _UNFINISHED = ".table", ".unfinished"
_LEDGER = ".recgauge-size"
_FEW_ENTRIES = 64
_SPARE_ROOM = 0.05
"""The share of the quota that a full cache of many entries frees at once, so that it is seldom listed."""
_LONGEST_PAUSE_SECONDS = 120
"""An unfinished file that has not grown for so long was left by a process that was killed."""
_WORTH_THREADS = 2**22


@dataclass(frozen=True)
class Cache:
    """A folder of stored tables, with its quota and the age at which an unused entry expires."""

    folder: Path
    max_bytes: int
    max_age_seconds: float

    def put(self, table: pa.Table) -> str:
        """Store a table, with its schema's metadata, and return its id."""
        self.check_size(table.nbytes)
        size = _stream(table, pa.MockOutputStream())
        self.check_size(size)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._has_booked(size):
                self.evict(room=size)
            return self._write(table)
        except OSError as error:
            logger.error("An upload could not be stored: %s", error)
            cause = os.strerror(error.errno or 0)
            problem = f"The server cannot store the table: {cause}. Its --data-dir needs attention."
            raise CallError(Reason.STORAGE_FULL, problem) from None

    def get(self, upload_id: str, table: str = "") -> pa.Table:
        """The table stored under an id. If it is absent, expired or damaged, the error names it as `table`."""
        if _ID.fullmatch(upload_id):
            path = self._path(upload_id)
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime <= self.max_age_seconds:
                    _mark_used(path)
                    content = _mapped(path)
                    if _hash(content) == upload_id:
                        return pa.ipc.open_stream(content).read_all()
                    logger.warning("The cache entry %s is damaged, and is dropped", path.name)
                path.unlink()
        raise not_found(upload_id, table)

    def check_size(self, size: int) -> None:
        """Refuses a table of this many bytes if it is larger than the whole cache."""
        if size > self.max_bytes:
            raise CallError(
                Reason.LIMIT_EXCEEDED,
                f"{size:,} is past the limit of {self.max_bytes:,} bytes in the upload cache. "
                "Send less, or start the server with a higher --max-cache-bytes.",
            )

    def size(self) -> int:
        """The bytes that the entries take up."""
        return sum(size for _, size, _ in self._files(_ENTRY))

    def evict(self, room: int = 0) -> None:
        """Drop what has expired, then the entries used longest ago until `room` more bytes fit."""
        now = time.time()
        for written, _, path in self._files(_UNFINISHED):
            if now - written > _LONGEST_PAUSE_SECONDS:
                path.unlink(missing_ok=True)
        entries = sorted(self._files(_ENTRY), reverse=True)
        has_many, quota = len(entries) > _FEW_ENTRIES, self.max_bytes
        if has_many and room + sum(size for _, size, _ in entries) > quota:
            quota = int(quota * (1 - _SPARE_ROOM))
        needed = kept = room
        for used, size, path in entries:
            needed += size
            if needed > quota or now - used > self.max_age_seconds:
                path.unlink(missing_ok=True)
            else:
                kept += size
        if has_many:
            with self._locked_ledger(os.O_CREAT) as ledger:
                _write_size(ledger, kept)
        else:
            (self.folder / _LEDGER).unlink(missing_ok=True)

    def _has_booked(self, size: int) -> bool:
        """Adds so many bytes to the ledger, if there is one and they fit, and returns whether it did."""
        with contextlib.suppress(FileNotFoundError, ValueError), self._locked_ledger() as ledger:
            total = int(ledger.read()) + size
            if total <= self.max_bytes:
                _write_size(ledger, total)
                return True
        return False

    @contextlib.contextmanager
    def _locked_ledger(self, flags: int = 0) -> Iterator[BinaryIO]:
        with os.fdopen(os.open(self.folder / _LEDGER, os.O_RDWR | flags, 0o600), "r+b") as ledger:
            fcntl.flock(ledger, fcntl.LOCK_EX)
            yield ledger

    def _files(self, suffix: str) -> Iterator[tuple[float, int, Path]]:
        """The last use, size and path of each cache file with this suffix. Other files in the folder are left alone."""
        with contextlib.suppress(FileNotFoundError), os.scandir(self.folder) as entries:
            for entry in entries:
                if entry.name.endswith(suffix) and _ID.match(entry.name):
                    with contextlib.suppress(FileNotFoundError):
                        status = entry.stat()
                        yield status.st_mtime, status.st_size, Path(entry.path)

    def _path(self, upload_id: str) -> Path:
        return self.folder / (upload_id + _ENTRY)

    def _write(self, table: pa.Table) -> str:
        """Writes a temporary file and renames it to its id, so that nobody reads an unfinished entry."""
        path = self.folder / (secrets.token_hex(20) + _UNFINISHED)
        try:
            path.touch(mode=0o600)
            with pa.OSFile(str(path), "wb") as file:
                _stream(table, file)
            upload_id = _hash(_mapped(path))
            _mark_used(path)
            path.replace(self._path(upload_id))
            return upload_id
        finally:
            path.unlink(missing_ok=True)


def _write_size(ledger: BinaryIO, size: int) -> None:
    ledger.seek(0)
    ledger.write(b"%020d" % size)


def not_found(upload_id: str, table: str) -> CallError:
    """The error for an upload id that stands for nothing."""
    problem = f"the upload {quoted(upload_id)} has expired, or never existed. Send the table again."
    return CallError(Reason.UPLOAD_NOT_FOUND, problem, table=table)


def _mark_used(path: Path) -> None:
    """Sets a file's time to the present.

    The time is given explicitly, because the file system's clock is too coarse to order calls in quick succession.
    """
    now = time.time_ns()
    os.utime(path, ns=(now, now))


def _stream(table: pa.Table, sink: pa.NativeFile) -> int:
    """Writes the table as an Arrow stream, and returns the number of bytes."""
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return int(sink.tell())


def _mapped(path: Path) -> pa.Buffer:
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()


def _hash(content: pa.Buffer) -> str:
    """The id of an entry with this content: 40 hexadecimal digits of its BLAKE3 hash."""
    threads = blake3.blake3.AUTO if content.size > _WORTH_THREADS else 1
    return blake3.blake3(memoryview(content).cast("B"), max_threads=threads).hexdigest(20)
