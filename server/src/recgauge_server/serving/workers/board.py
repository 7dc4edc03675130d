"""A little memory that a worker shares with the server, which can be read even if the worker hangs or has died."""

import ctypes
import mmap
import os
import shutil
from pathlib import Path

from recgauge_server.context import Progress
from recgauge_server.storage.staging import is_staging

_TEXT_BYTES = 500
_PATH_BYTES = 4096


class Board(ctypes.Structure):
    """The state of one worker's call. The server writes `is_abandoned`, and the worker all the rest."""

    _fields_ = (
        ("is_abandoned", ctypes.c_bool),
        ("stage", ctypes.c_char * _TEXT_BYTES),
        ("done", ctypes.c_int64),
        ("total", ctypes.c_int64),
        ("staging", ctypes.c_char * _PATH_BYTES),
        ("running_metrics", ctypes.c_char * _TEXT_BYTES),
    )

    def clear(self) -> None:
        ctypes.memset(ctypes.addressof(self), 0, ctypes.sizeof(self))

    def write_text(self, field: str, text: str) -> None:
        setattr(self, field, text.encode(errors="replace")[:_TEXT_BYTES])

    def text(self, field: str) -> str:
        return bytes(getattr(self, field)).decode(errors="replace")

    def copy_to(self, progress: Progress) -> None:
        progress.stage, progress.done, progress.total = self.text("stage"), self.done, self.total

    def remove_staging(self) -> None:
        """Remove the folder that a worker was writing when it was killed, if there is one."""
        folder = Path(os.fsdecode(self.staging))
        if is_staging(folder):  # A worker that was killed while it wrote the path has left only the start of it.
            shutil.rmtree(folder, ignore_errors=True)


def shared_boards(count: int) -> "ctypes.Array[Board]":
    """Boards that this process shares with all those that are forked from it."""
    return (Board * count).from_buffer(mmap.mmap(-1, count * ctypes.sizeof(Board)))


class ProgressOnBoard(Progress):
    """A worker's progress, of which every change is put on its board."""

    def __init__(self, board: Board) -> None:
        self._board = board
        super().__init__(lambda: not board.is_abandoned)

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name in ("done", "total"):
            setattr(self._board, name, value)
        elif name == "stage":
            self._board.write_text(name, self.stage)
        elif name == "staging":
            self._board.staging = os.fsencode(self.staging or "")
