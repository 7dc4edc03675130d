"""Confines the locations that a request names to the folders that the operator allowed."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from recgauge_server.errors import CallError, Reason, quoted


@dataclass(frozen=True)
class Roots:
    """The folders that requests may read and write, as real paths with no link in them.

    Those that may be written may be read too.
    """

    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()

    def to_read(self, location: str | Path, table: str) -> Path:
        """The real path of a location that exists under a root.

        An absent location gets the same error as a forbidden one, so that a caller learns nothing of other folders.
        """
        roots = [*self.readable, *self.writable]
        for path in _within(location, roots):
            if os.path.exists(path):  # noqa: PTH110 - Path.exists raises on some errors.
                return path
        raise _forbidden(f"there is no {quoted(location, 200)} under the server's --data-root", roots, table)

    def to_write(self, location: str) -> Path:
        """The real path of a location under a writable root."""
        paths, shown = _within(location, self.writable), quoted(location, 200)
        if not paths:
            raise _forbidden(f"out, {shown}, is not under the server's --output-root", self.writable, "")
        return paths[0]


def _within(location: str | Path, roots: Sequence[Path]) -> list[Path]:
    """The real paths under the roots that a location may stand for. A relative one is tried under each root."""
    if "\0" in str(location):
        return []
    paths = [Path(os.path.realpath(root / location)) for root in roots]
    inside = [path for path in paths if any(map(path.is_relative_to, roots))]
    # At a loop of links, realpath gives up and leaves the links after it as they are.
    return [path for path in inside if not any(map(os.path.islink, (path, *path.parents)))]


def _forbidden(problem: str, roots: Sequence[Path], table: str) -> CallError:
    cure = "Links and .. cannot lead out of it." if roots else "The server was started without one."
    return CallError(Reason.LOCATION_NOT_ALLOWED, f"{problem}. {cure}", table=table)


def open_plainly(path: Path) -> BinaryIO:
    """Opens a regular file by its real path, one folder at a time and following no link.

    A link that was made after the path was checked therefore cannot lead out of the roots.
    """
    descriptor = os.open(path.anchor, os.O_RDONLY)
    for depth, step in enumerate(path.parts[1:], 2):
        try:
            # O_PATH passes through a folder without the right to list it.
            mode = os.O_RDONLY if depth == len(path.parts) else getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY
            inner = os.open(step, mode | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
        finally:
            os.close(descriptor)
        descriptor = inner
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError("it is not a regular file")
    return os.fdopen(descriptor, "rb", buffering=0)
