"""The life of a worker process, which answers one call at a time until it is killed.

The server sends a call's method, its id and its request. The pieces of an upload follow by themselves, up to an empty
one. The worker sends the bytes of each reply, and then None or the exception that the call failed with.
"""

import contextlib
import faulthandler
import functools
from multiprocessing.connection import Connection
from pathlib import Path

from recgauge_server.metrics import guard
from recgauge_server.serving.workers.board import Board, ProgressOnBoard
from recgauge_server.transport import journal
from recgauge_server.transport.handlers import Handlers

_IDLE_SECONDS = 10


def work(handlers: Handlers, server: Connection, crash_report: int, board: Board) -> None:
    """Answers calls until the server hangs up. A crash writes its Python traceback to the file `crash_report`."""
    faulthandler.enable(crash_report, all_threads=False)
    guard.RUNNING.announce = functools.partial(board.write_text, "running_metrics")
    with contextlib.suppress(OSError):  # If the machine runs out of memory, Linux then kills this and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            if not server.poll(_IDLE_SECONDS):
                handlers.allocator.give_back()
            server.send(_answer(handlers, server, board))


def _answer(handlers: Handlers, server: Connection, board: Board) -> Exception | None:
    """Takes the next call and sends its replies. Returns what it failed with, if anything."""
    method, request_id, request = server.recv()
    requests = iter(server.recv_bytes, b"") if request is None else [request]
    with journal.logging_under(request_id):
        try:
            for reply in handlers.replies(method, requests, ProgressOnBoard(board)):
                server.send(reply)
        except Exception as error:
            return journal.for_the_caller(error)
    return None
