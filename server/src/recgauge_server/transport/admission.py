"""Lets a few calls work at once and a few more wait, so that threads are always left for health checks."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from recgauge_server.errors import CallError, Reason


class Admission:
    def __init__(self, working: int, waiting: int, wait_seconds: float) -> None:
        self._working = threading.Semaphore(working)
        self._present = threading.Semaphore(working + waiting)
        self._wait_seconds = wait_seconds
        self._refusal = (
            f"The server is busy: it works on {working} calls at once. Try again in a second, or start it with "
            "a higher --max-concurrent-calls."
        )

    @contextmanager
    def turn(self, checkpoint: Callable[[], None]) -> Iterator[None]:
        if not self._present.acquire(blocking=False):
            raise CallError(Reason.OVERLOADED, self._refusal)
        try:
            give_up = time.monotonic() + self._wait_seconds
            while not self._working.acquire(timeout=min(0.1, self._wait_seconds)):
                checkpoint()
                if time.monotonic() >= give_up:
                    raise CallError(Reason.OVERLOADED, self._refusal)
            try:
                yield
            finally:
                self._working.release()
        finally:
            self._present.release()
