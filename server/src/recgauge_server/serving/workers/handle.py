"""The server's handle on one worker process."""

import contextlib
import os
import socket
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection

import psutil

from recgauge_server.limits import MIB
from recgauge_server.serving.workers.board import Board
from recgauge_server.serving.workers.nursery import Nursery, kill

_DYING_SECONDS = 5
_SOCKET_BYTES = 4 * MIB


@dataclass(frozen=True)
class Death:
    """How a worker ended."""

    exit_code: int | None
    running_metrics: str
    traceback: str


class WorkerHandle:
    """A new worker, with the connection to it."""

    def __init__(self, nursery: Nursery, board: Board, board_number: int) -> None:
        self.board, self.board_number, self._nursery = board, board_number, nursery
        ours, theirs = socket.socketpair()
        for end in (ours, theirs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
        # It is closed only once nothing refers to it, since a broken upload's thread may still be writing.
        self.connection = Connection(ours.detach())
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        self._crash_report = os.fdopen(reading, "rb", buffering=0)
        with theirs, os.fdopen(writing, "wb"):
            self._process = psutil.Process(nursery.start_worker(board_number, theirs, writing))
        self._memory_at_birth = self._own_memory()
        self.left_over = 0
        """The bytes that earlier calls left in use, which do not count against the present one."""

    def _own_memory(self) -> int:
        """The bytes in use, without mapped files, which the system can drop at any time."""
        with contextlib.suppress(psutil.Error):
            usage = self._process.memory_info()
            return int(usage.rss - getattr(usage, "shared", 0))
        return 0

    @property
    def memory(self) -> int:
        """The bytes that the worker has taken since it was forked."""
        return self._own_memory() - self._memory_at_birth

    @property
    def has_ended(self) -> bool:
        with contextlib.suppress(psutil.Error):
            return bool(self._process.status() == psutil.STATUS_ZOMBIE)
        return True

    def kill(self) -> None:
        kill(self._process.pid)

    def end(self) -> Death:
        """Kills the worker if it still lives, waits until its memory is free, and removes what it was writing."""
        self.kill()
        give_up = time.monotonic() + _DYING_SECONDS
        while (code := self._nursery.exit_code(self._process.pid)) is None and time.monotonic() < give_up:
            time.sleep(0.005)
        self.board.remove_staging()
        with self._crash_report as report:
            return Death(code, self.board.text("running_metrics"), (report.read() or b"").decode(errors="replace"))
