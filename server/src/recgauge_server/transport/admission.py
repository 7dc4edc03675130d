"""Lets a few calls work at once and a few more wait, and refuses the rest."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from recgauge_server.errors import CallError, Reason, quoted


@dataclass(frozen=True)
class Team:
    """The callers whose tokens have one name. All other callers are the team with no name."""

    name: str = ""
    percent: int = 100
    """The most that the team may hold at once, of the turns and of the places in line."""

    def share_of(self, places: int) -> int:
        return max(places * self.percent // 100, 1)


@dataclass(eq=False)
class _Ticket:
    team: Team


class Admission:
    """A queue of calls, in which a call waits up to `wait_seconds` for its turn to work."""

    def __init__(self, most_working: int, most_waiting: int, wait_seconds: float) -> None:
        self._most_working = most_working
        self._most_waiting = most_waiting
        self._wait_seconds = wait_seconds
        self._working = Counter[str]()
        """By the name of the team."""
        self._waiting: list[_Ticket] = []
        self._closed = False
        self._changed = threading.Condition()

    def present(self) -> int:
        """The number of calls that are working or waiting."""
        with self._changed:
            return self._working.total() + len(self._waiting)

    def close(self) -> None:
        """Refuses new calls from here on. Those that are working or waiting may finish."""
        self._closed = True

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.present(), seconds)

    @contextmanager
    def turn(self, team: Team, checkpoint: Callable[[], None]) -> Iterator[None]:
        """A context that is entered when the call may work. `checkpoint` raises if its caller has given up."""
        with self._changed:
            self._wait(_Ticket(team), checkpoint)
            self._working[team.name] += 1
        try:
            yield
        finally:
            with self._changed:
                self._working[team.name] -= 1
                self._changed.notify_all()

    def _wait(self, ticket: _Ticket, checkpoint: Callable[[], None]) -> None:
        """Returns when this call's turn has come, or refuses it. The lock must be held."""
        if self._closed:
            raise CallError(Reason.UNAVAILABLE, "The server is shutting down. Try again.")
        team, give_up = ticket.team, time.monotonic() + self._wait_seconds
        own_waiting = sum(each.team.name == team.name for each in self._waiting)
        is_line_full = len(self._waiting) >= self._most_waiting or own_waiting >= team.share_of(self._most_waiting)
        self._waiting.append(ticket)
        try:
            while self._next() is not ticket:
                if is_line_full or time.monotonic() >= give_up:
                    raise CallError(Reason.OVERLOADED, self._why_busy(team))
                self._changed.wait(0.1)
                checkpoint()
        finally:
            self._waiting.remove(ticket)
            self._changed.notify_all()

    def _next(self) -> _Ticket | None:
        """The first call in line whose team is within its share, if a turn is free."""
        if self._working.total() >= self._most_working:
            return None
        return next((each for each in self._waiting if self._is_within_share(each.team)), None)

    def _is_within_share(self, team: Team) -> bool:
        return self._working[team.name] < team.share_of(self._most_working)

    def _why_busy(self, team: Team) -> str:
        if team.percent < 100 and not self._is_within_share(team):
            return (
                f"The team {quoted(team.name)} is using its whole share of the server: {team.percent}% of "
                f"{self._most_working} calls at once. Try again in a second, or raise its share in the token file."
            )
        return (
            f"The server is busy: it works on {self._most_working} calls at once. Try again in a second, "
            "or start it with a higher --max-concurrent-calls."
        )
