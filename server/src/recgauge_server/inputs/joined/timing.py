"""The times of an experiment's two tables: their common scale, and the span in which a user's events count."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.grouping import pick
from recgauge_server.errors import CallError, Reason, listed, quoted, refuse
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.tables.batched import Batched
from recgauge_server.tables.clock import Clock
from recgauge_server.tables.column import is_text
from recgauge_server.tables.table import Table
from recgauge_server.tables.timestamps import nanoseconds_per_unit, read_timestamps

_UNIT_NAMES = {10**9: "seconds", 10**6: "milliseconds", 10**3: "microseconds", 1: "nanoseconds"}
_NUMBERED_DATES = (1990_01_01, 2100_01_01)


@dataclass(frozen=True)
class Timing:
    """When events count. Every time and length is on the scale of `clock`."""

    clock: Clock
    until: float
    """The last moment that is analysed."""
    window: float | None
    """A user's events count from their first assignment until just before this much later."""
    lookback: float | None
    """How long before the assignment the period starts from which covariates are taken. None for no limit."""
    last_event: float

    @property
    def day(self) -> float | None:
        """The length of a day, or None if the timestamps are numbers of no known unit."""
        return self.clock.duration("", "1d") if self.clock.date(self.clock.latest) else None

    def times(self, table: Table, rows: Integers | None = None) -> NDArray[Any]:
        """The time of each of these rows, or of every row."""
        column = table["timestamp"]
        if rows is not None and not is_text(column.values.type):  # Text is read whole, to see how it was saved.
            column, rows = column.take(rows), None
        values = pick(read_timestamps(column).values, rows)
        return values if isinstance(self.clock.latest, int) else values.astype(np.float64, copy=False)

    def is_finished(self, assigned: NDArray[Any]) -> Flags:
        """Whether the windows that began at these times are over."""
        return assigned <= self.until - (self.window or 0)

    def text(self, moment: float) -> str:
        return self.clock.text(moment)


def timing_of(assignments: Batched, events: Batched, options: ExperimentOptions) -> Timing | None:
    """The timing that the options ask for. None if they ask for none and a table has no timestamps."""
    for table in (assignments.head, events.head):
        if not table.has("timestamp"):
            _refuse_timed_options(table, options)
            return None
    ours, theirs = _clock_of(assignments), _clock_of(events)
    if _unit(ours) != _unit(theirs):
        problem = (
            f"it holds {_unit(theirs)}, but {quoted(assignments.head['timestamp'].name)} of the assignments holds "
            f"{_unit(ours)}. Send the times of both tables in one unit, or both as dates."
        )
        events.head["timestamp"].refuse(Reason.INVALID_VALUE, problem)
    clock = Clock(_latest([ours.latest, theirs.latest]), ours.are_dates)
    until = clock.moment("until", options.until) if options.until else clock.latest
    window, lookback = _length(clock, "window", options.window), _length(clock, "lookback", options.lookback)
    return Timing(clock, until, window, lookback, theirs.latest)


def _refuse_timed_options(table: Table, options: ExperimentOptions) -> None:
    for option in ("window", "until", "lookback"):
        if getattr(options, option):
            problem = (
                f"{option} needs the time of every assignment and every event, but this table has only "
                f'{listed(table.headers)}. Add the column, or map it: columns={{"{table.name}.timestamp": NAME}}, or '
                f"--column {table.name}.timestamp=NAME. To count every event, leave {option} out."
            )
            raise CallError(Reason.MISSING_COLUMN, problem, table=table.name, column="timestamp")


def _clock_of(table: Batched) -> Clock:
    """The clock of a table's timestamps, which must all have one unit."""
    column, clocks = table.head["timestamp"], [clock for ends in table.each(_ends) for clock in ends]
    if len(units := sorted(set(map(_unit, clocks)))) > 1:
        problem = f"it holds both {units[0]} and {units[1]}. Write every time in one unit."
        column.refuse(Reason.INVALID_VALUE, problem)
    return Clock(_latest([each.latest for each in clocks]), clocks[0].are_dates)


def _ends(batch: Table) -> list[Clock]:
    """A clock for a batch's earliest time, and one for its latest."""
    column = batch["timestamp"]
    if pa.types.is_timestamp(column.values.type) and not column.values.null_count:
        counts = column.values.view(pa.int64()).to_numpy()
        column = column.take(np.array([counts.argmin(), counts.argmax()]))  # This spares converting the others.
    stamps = read_timestamps(column)
    return [Clock(end.item(), stamps.are_dates) for end in (stamps.values.min(), stamps.values.max())]


def _latest(times: list[float]) -> float:
    """The greatest, as a float if any is one."""
    return max(times) if all(isinstance(time, int) for time in times) else float(max(times))


def _unit(clock: Clock) -> str:
    if clock.are_dates:
        return "dates"
    unit = nanoseconds_per_unit(clock.latest)
    return f"{_UNIT_NAMES[unit]} since 1970" if unit else "numbers that do not count from 1970"


def _length(clock: Clock, option: str, text: str) -> float | None:
    if not text:
        return None
    if not clock.are_dates and _NUMBERED_DATES[0] <= clock.latest <= _NUMBERED_DATES[1]:
        refuse(f"The timestamps look like dates such as 20240331, to which no {option} can be added. Write 2024-03-31.")
    length = clock.duration(option, text)
    if not 0 < length < 2**62:
        refuse(f"{option} is {quoted(text)}, but must be longer than 0 and shorter than a century.")
    return length
