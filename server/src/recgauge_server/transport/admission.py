"""Lets a few calls work at once and a few more wait, and refuses the rest."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from recgauge_server.errors import CallError, Reason


class Admission:
    """A queue of calls, in which a call waits up to `wait_seconds` for its turn to work."""

    def __init__(self, most_working: int, most_waiting: int, wait_seconds: float) -> None:
        self._most_working = most_working
        self._most_waiting = most_waiting
        self._wait_seconds = wait_seconds
        self._working = 0
        self._waiting: list[object] = []
        self._closed = False
        self._changed = threading.Condition()

    def present(self) -> int:
        """The number of calls that are working or waiting."""
        return self._working + len(self._waiting)

    def close(self) -> None:
        """Refuses new calls from here on. Those that are working or waiting may finish."""
        self._closed = True

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.present(), seconds)

    @contextmanager
    def turn(self, checkpoint: Callable[[], None]) -> Iterator[None]:
        """A context that is entered when the call may work. `checkpoint` raises if its caller has given up."""
        with self._changed:
            self._wait(checkpoint)
            self._working += 1
        try:
            yield
        finally:
            with self._changed:
                self._working -= 1
                self._changed.notify_all()

    def _wait(self, checkpoint: Callable[[], None]) -> None:
        """Returns when this call is first in line and a place is free, or refuses it. The lock must be held."""
        if self._closed:
            raise CallError(Reason.UNAVAILABLE, "The server is shutting down. Try again.")
        ticket, give_up = object(), time.monotonic() + self._wait_seconds
        self._waiting.append(ticket)
        try:
            while self._waiting[0] is not ticket or self._working >= self._most_working:
                if self._waiting.index(ticket) >= self._most_waiting or time.monotonic() >= give_up:
                    raise CallError(
                        Reason.OVERLOADED,
                        f"The server is busy: it works on {self._most_working} calls at once. Try again in a second, "
                        "or start it with a higher --max-concurrent-calls.",
                    )
                self._changed.wait(0.1)
                checkpoint()
        finally:
            self._waiting.remove(ticket)
            self._changed.notify_all()
