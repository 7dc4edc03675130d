"""The process that forks workers and collects their exit statuses, and kills them all when the server has gone."""

import contextlib
import ctypes
import gc
import os
import signal
import socket
import threading
from collections.abc import Callable
from multiprocessing import Pipe, reduction
from multiprocessing.connection import Connection

from recgauge_server.serving.workers.board import Board
from recgauge_server.serving.workers.worker import work
from recgauge_server.transport.handlers import Handlers


class Nursery:
    """The server's handle on the nursery. It must be made before gRPC or any thread starts."""

    def __init__(self, handlers: Handlers, boards: "ctypes.Array[Board]") -> None:
        self._connection, theirs = Pipe()
        self._lock = threading.Lock()
        gc.freeze()  # Otherwise each worker's garbage collector would touch, and so copy, the memory that all share.

        def serve() -> None:
            self._connection.close()
            _serve(theirs, handlers, boards)

        self._pid = _forked(serve)
        theirs.close()

    def start_worker(self, board: int, channel: socket.socket, crash_report: int) -> int:
        """Forks a worker that has these two files and the board of this number, and returns its process id."""
        with self._lock:
            self._connection.send(("start", board))
            for descriptor in (channel.fileno(), crash_report):
                reduction.send_handle(self._connection, descriptor, self._pid)
            answer: int | OSError = self._connection.recv()
        if isinstance(answer, OSError):
            raise answer
        return answer

    def exit_code(self, pid: int) -> int | None:
        """How a worker ended, as the negative number of the signal if one killed it. None if it has not ended yet."""
        with self._lock:
            self._connection.send(("collect", pid))
            code: int | None = self._connection.recv()
            return code

    def is_alive(self) -> bool:
        with self._lock:
            return not self._connection.poll()

    def close(self) -> None:
        """Ends the nursery, and with it every worker."""
        with self._lock:
            self._connection.close()
        os.waitpid(self._pid, 0)


def kill(pid: int) -> None:
    """Kills a worker, and any process that a plugin started in it."""
    for send in (os.kill, os.killpg):  # A worker that has only just been forked leads no group yet.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            send(pid, signal.SIGKILL)


def _forked(run: Callable[[], None]) -> int:
    """The id of a new process, which leads a group of its own, runs this function and exits."""
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        run()
    finally:
        os._exit(1)


def _serve(server: Connection, handlers: Handlers, boards: "ctypes.Array[Board]") -> None:
    for number in (signal.SIGTERM, signal.SIGINT):  # A service manager may signal us all. The server ends the calls.
        signal.signal(number, signal.SIG_IGN)
    workers: dict[int, Board] = {}
    try:
        while True:
            order, number = server.recv()
            if order == "start":
                server.send(_start(server, handlers, boards[number], workers))
            else:
                server.send(_collect(number, workers))
    finally:  # The connection closes however the server ends.
        for pid in workers:
            kill(pid)
        for pid, board in workers.items():
            os.waitpid(pid, 0)
            board.remove_staging()


def _start(server: Connection, handlers: Handlers, board: Board, workers: dict[int, Board]) -> int | OSError:
    channel, crash_report = (reduction.recv_handle(server) for _ in range(2))

    def run() -> None:
        server.close()
        work(handlers, Connection(channel), crash_report, board)

    try:
        pid = _forked(run)
    except OSError as error:
        return error
    finally:
        os.close(channel)
        os.close(crash_report)
    workers[pid] = board
    return pid


def _collect(pid: int, workers: dict[int, Board]) -> int | None:
    ended, status = os.waitpid(pid, os.WNOHANG)
    if not ended:
        return None
    del workers[pid]
    return os.waitstatus_to_exitcode(status)
