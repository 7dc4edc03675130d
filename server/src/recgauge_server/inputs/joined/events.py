"""An experiment's events, each with its user and with its place before, in or after that user's window."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Floats, Integers
from recgauge_server.caching import cached_property
from recgauge_server.inputs.joined.timing import Timing
from recgauge_server.tables.batched import Batched
from recgauge_server.tables.measured_column import measured_column
from recgauge_server.tables.roles import EVENT
from recgauge_server.tables.table import Table
from recgauge_server.tables.user_index import UserIndex


@dataclass(frozen=True)
class Period:
    """The events of one batch that fall in a span of their user's time."""

    rows: Integers
    user: Integers
    """The user of each, as the log numbers them."""


@dataclass(frozen=True)
class JoinedBatch:
    """One batch of events, divided among the periods."""

    table: Table
    time: NDArray[Any] | None
    counted: Period
    before: Period
    early: int
    late: int
    unassigned: int

    def values(self, name: str, period: Period) -> Floats:
        """A column's value on each event, or else 1 on each event of this kind and 0 on the others."""
        if self.table.finder.named(name):
            return measured_column(self.table, name).numbers_or_nan[period.rows]
        kinds, names = self.table[EVENT].categories
        return np.array([each == name for each in names], np.float64)[kinds[period.rows]]


@dataclass(frozen=True)
class Events:
    """The table of events, and all that is needed to join a batch of it to the users."""

    table: Batched
    index: UserIndex
    place: Integers
    """For each code of `index`, the user's number in the log, or -1 if they are left out."""
    assigned: NDArray[Any] | None
    """For each code of `index`, the time of the first assignment."""
    timing: Timing | None

    def batches(self) -> Iterator[JoinedBatch]:
        """The joined batches. Those of a location are read anew each time."""
        return iter(self._held) if self.table.stream is None else map(self._joined, filter(len, self.table))

    @cached_property
    def _held(self) -> list[JoinedBatch]:
        return list(map(self._joined, filter(len, self.table)))

    def _joined(self, table: Table) -> JoinedBatch:
        code = self.index.find(table["user"])
        user = np.where(code < 0, -1, self.place[code])
        is_kept, unassigned = user >= 0, int(np.count_nonzero(code < 0))

        def period(flags: Any) -> Period:
            rows = np.flatnonzero(flags)
            return Period(rows, user[rows])

        if self.timing is None or self.assigned is None:
            return JoinedBatch(table, None, period(is_kept), period([]), 0, 0, unassigned)
        timing, time = self.timing, self.timing.times(table)
        since = time - self.assigned[code]
        early = is_kept & (since < 0)
        late = is_kept & (since >= timing.window if timing.window else time > timing.until)
        before = early & (since >= -timing.lookback) if timing.lookback else early
        counted = period(is_kept & ~early & ~late)
        return JoinedBatch(table, time, counted, period(before), int(early.sum()), int(late.sum()), unassigned)
