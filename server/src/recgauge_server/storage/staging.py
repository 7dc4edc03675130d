"""Writes a folder under a hidden name and then renames it, so that it appears whole or not at all.

The folder holds a label, which says what request made it. A repeat of that request may then succeed, as a retry needs.
The label is locked while the folder is being written, so a folder that a dead server left can be told and removed.
"""

import contextlib
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from recgauge_server.context import Progress
from recgauge_server.errors import CallError, Reason, quoted, refuse

_PREFIX = ".recgauge-"
_PATTERN = _PREFIX + "[0-9a-f]" * 16
_LABEL = ".request"


@contextmanager
def staged(out: Path, request: str, progress: Progress) -> Iterator[Path]:
    """A hidden folder that becomes `out` on success. If the same request has made `out` already, that is kept."""
    if os.path.lexists(out) and not _is_made_by(out, request):
        _refuse_taken(out)
    progress.staging = staging = out.with_name(_PREFIX + secrets.token_hex(8))
    try:
        with writing():
            staging.mkdir(parents=True)
            _remove_orphans(out.parent)
            label = (staging / _LABEL).open("w", buffering=1)
        with label:
            with writing():
                fcntl.flock(label, fcntl.LOCK_EX)
                print(request, file=label)
            yield staging
            with writing():
                _publish(staging, out, request)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        progress.staging = None


def is_staging(folder: Path) -> bool:
    """Whether a folder has the kind of name that `staged` gives."""
    return folder.match(_PATTERN)


def _publish(staging: Path, out: Path, request: str) -> None:
    try:
        out.mkdir()  # It claims the name, which a rename alone would take from an empty folder.
    except FileExistsError:
        if not (_is_made_by(out, request) and _listing(out) == _listing(staging)):
            _refuse_taken(out)
    else:
        staging.rename(out)


def _is_made_by(folder: Path, request: str) -> bool:
    with contextlib.suppress(OSError):
        return (folder / _LABEL).read_bytes().strip() == request.encode()
    return False


def _listing(folder: Path) -> set[tuple[Path, int]]:
    """The name and the size of each data file."""
    return {(path.relative_to(folder), path.stat().st_size) for path in folder.rglob("*.parquet")}


def _refuse_taken(out: Path) -> NoReturn:
    refuse(f"out, {quoted(out.name, 200)}, exists, and does not hold this split. Name a new folder.")


def _remove_orphans(parent: Path) -> None:
    """Removes the hidden folders that no living process is writing. A label is empty until it has been locked."""
    for label in list(parent.glob(f"{_PATTERN}/{_LABEL}")):
        with contextlib.suppress(OSError), label.open("r+") as file:
            if file.read():
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(label.parent, ignore_errors=True)


@contextmanager
def writing() -> Iterator[None]:
    """A context that turns a failure to write into an error for the caller."""
    try:
        yield
    except OSError as error:
        problem = f"The split cannot be written: {os.strerror(error.errno or 0)}. Name another out, or make room."
        raise CallError(Reason.STORAGE_FULL, problem) from None
