"""An experiment's events, each with its user and with its place before, in or after that user's window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.joining_kernels import NOBODY
from recgauge_server.caching import cached_property
from recgauge_server.inputs.joined.timing import Timing
from recgauge_server.tables.batched import Batched
from recgauge_server.tables.table import Table
from recgauge_server.tables.user_index import UserIndex

LEFT_OUT = -2
"""In place of a user's number: their window is not over, or they were in several groups."""


@dataclass(frozen=True)
class EventsInPeriod:
    """The events of one batch that fall in a span of their user's time."""

    rows: Integers
    user: Integers
    """The user of each, as the log numbers them."""
    time: NDArray[Any] | None = None

    def where(self, flags: Flags) -> "EventsInPeriod":
        """The events that are flagged."""
        kept = np.flatnonzero(flags)
        return EventsInPeriod(
            self.rows.take(kept), self.user.take(kept), None if self.time is None else self.time.take(kept)
        )


@dataclass(frozen=True)
class JoinedBatch:
    """One batch of events. Each row is counted, early, late, unassigned, or of a user who is left out."""

    table: Table
    counted: EventsInPeriod
    before: EventsInPeriod
    """The early events that are within the lookback, if any covariate needs them."""
    early: int
    late: int
    unassigned: int


@dataclass(frozen=True)
class JoinedEvents:
    """The table of events, and all that is needed to join a batch of it to the users."""

    table: Batched
    index: UserIndex
    """It codes each assigned user by their number in the log, or as `LEFT_OUT`."""
    assigned_at: NDArray[Any] | None
    timing: Timing | None
    needs_before: bool

    def rounds(self) -> Iterator[Sequence[JoinedBatch]]:
        """The joined batches, as many at a time as are in memory. Those of a location are read anew on each call."""
        return iter([self._held]) if self.table.stream is None else ([self._joined(batch)] for batch in self.table)

    @cached_property
    def _held(self) -> list[JoinedBatch]:
        return list(self.table.each(self._joined))

    def _joined(self, table: Table) -> JoinedBatch:
        user = self.index.find(table["user"])
        is_kept, unassigned = user >= 0, int(np.count_nonzero(user == NOBODY))
        before = EventsInPeriod(np.empty(0, np.int64), user[:0])
        if self.timing is None or self.assigned_at is None:
            return JoinedBatch(table, _period(is_kept, user), before, 0, 0, unassigned)
        timing, time = self.timing, self.timing.times(table)
        since = time - self.assigned_at.take(user, mode="clip")
        is_early = is_kept & (since < 0)
        is_late = is_kept & (since >= timing.window if timing.window else time > timing.until)
        if self.needs_before:
            before = _period(is_early & (since >= -timing.lookback) if timing.lookback else is_early, user)
        counted = _period(is_kept & ~(is_early | is_late), user, time)
        early, late = int(np.count_nonzero(is_early)), int(np.count_nonzero(is_late))
        return JoinedBatch(table, counted, before, early, late, unassigned)


def _period(flags: Flags, user: Integers, time: NDArray[Any] | None = None) -> EventsInPeriod:
    rows = np.flatnonzero(flags)
    return EventsInPeriod(rows, user.take(rows), None if time is None else time.take(rows))
