"""When each user of an experiment came, and when each of their events happened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import pick
from recgauge_server.errors import CallError
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.joined.events import JoinedBatch
from recgauge_server.inputs.joined.log import JoinedLog
from recgauge_server.inputs.joined.tally import Tally
from recgauge_server.inputs.randomised_clusters import RandomisedClusters
from recgauge_server.tables.measured_column import measured_column
from recgauge_server.tables.timestamps import nanoseconds_per_unit, read_timestamps

_DAY = 86_400 * 10**9
_FINE_DAY = 86_400 * 10**6  # Times that are doubles are counted in microseconds.
_LASTING = 2 / 3
"""The share of an experiment's time that the rows of a lasting cluster span."""

Reader = Callable[[Integers, Integers, Floats], None]
"""A function that is shown batches of events: the user, the time and the value of each."""


@dataclass(frozen=True)
class Timeline:
    """An experiment's times, as whole numbers from 1970."""

    day: int
    """The length of a day."""
    assigned: Integers
    """The time of each user's assignment."""
    end: int
    """The first moment after all that is analysed."""
    window: int | None
    show: Callable[[Sequence[tuple[str, Reader]]], None]
    """Shows the events that count to each reader, with their values of its outcome. Readers may run in threads."""
    last_rows: Integers | None = None
    """The time of each user's last row, in a log that does not say for how long they were in the experiment."""


@dataclass(frozen=True)
class _Scale:
    """A converter of timestamps to whole numbers."""

    native_day: float
    are_whole: bool

    @property
    def day(self) -> int:
        return int(self.native_day) if self.are_whole else _FINE_DAY

    def times(self, values: Any) -> NDArray[np.int64]:
        scaled = values if self.are_whole else np.rint(np.multiply(values, _FINE_DAY / self.native_day))
        return np.asarray(scaled, np.int64)


@dataclass(frozen=True)
class _Shown(Tally):
    """Passes one outcome of the counted events on to a reader."""

    log: JoinedLog
    scale: _Scale
    name: str
    reader: Reader

    def add(self, batch: JoinedBatch) -> None:
        known = self.log.values.known(self.name, batch.table, batch.counted, self.log.missing)
        self.reader(known.period.user, self.scale.times(known.period.time), known.values)


def timeline_of(log: ExperimentLog) -> Timeline | None:
    """The log's timeline. None unless its events have times that are dates, or that count from 1970."""
    return _of_two_tables(log) if isinstance(log, JoinedLog) else _of_rows(log)


def are_periods(clusters: RandomisedClusters, timeline: Timeline) -> bool:
    """Whether the clusters come and go, as the periods of a switchback do, and do not last, as stores do.

    A user of such a cluster does nothing after its end, which a log does not give. With assignments and events, a user
    stays in the experiment whatever their cluster.
    """
    if timeline.last_rows is None:
        return False
    count = int(clusters.of_user.max()) + 1
    first, last = np.full(count, timeline.end), np.full(count, timeline.assigned.min())
    np.minimum.at(first, clusters.of_user, timeline.assigned)
    np.maximum.at(last, clusters.of_user, timeline.last_rows)
    return bool(np.median(last - first) < _LASTING * (last.max() - first.min()))


def _of_two_tables(log: JoinedLog) -> Timeline | None:
    timing = log.timing
    if timing is None or log.assigned_at is None or not timing.day:
        return None
    scale = _Scale(timing.day, log.assigned_at.dtype.kind != "f")

    def show(readers: Sequence[tuple[str, Reader]]) -> None:
        log.reduce([], [_Shown(log, scale, name, reader) for name, reader in readers])

    last = timing.until
    if not timing.window:
        # `until` may lie long after the data end.
        last = min(last, max(timing.last_event or 0, log.assigned_at.max()))
    window = max(int(scale.times(timing.window)), 1) if timing.window else None
    return Timeline(scale.day, scale.times(log.assigned_at), int(scale.times(last)) + 1, window, show)


def _of_rows(log: ExperimentLog) -> Timeline | None:
    """The timeline of a log with a row for each event, in which a user is taken as assigned at their first row.

    A missing value counts as 0.
    """
    positions = [table.finder.with_role("timestamp") for table in log.tables]
    if log.by_user.rows == len(log.by_user) or any(len(own) != 1 for own in positions):
        return None
    try:
        stamps = [read_timestamps(table.peek(own[0])) for table, own in zip(log.tables, positions, strict=True)]
    except CallError:
        return None
    ends = [(each.are_dates, end) for each in stamps for end in (each.values.min(), each.values.max())]
    units = {1 if are_dates else nanoseconds_per_unit(end) for are_dates, end in ends}
    if len(units) > 1 or (unit := units.pop()) is None:
        return None
    values = np.concatenate([each.values for each in stamps])
    scale = _Scale(_DAY // unit, values.dtype.kind != "f")
    times = pick(scale.times(values), log.order)
    assigned = np.minimum.reduceat(times, log.by_user.starts)
    # A time that is the same on all of a user's rows, such as that of signing up, is not the time of an event.
    last_rows = np.maximum.reduceat(times, log.by_user.starts)
    if (last_rows == assigned).all():
        return None
    for table, own in zip(log.tables, positions, strict=True):
        table.note_use("divided into days", table.headers[own[0]])

    def show(readers: Sequence[tuple[str, Reader]]) -> None:
        for name, reader in readers:
            numbers = np.concatenate([measured_column(table, name).numbers_or_nan for table in log.tables])
            reader(log.by_user.owners, times, np.nan_to_num(pick(numbers, log.order)))

    return Timeline(scale.day, assigned, int(times.max()) + 1, None, show, last_rows)
