"""Reads past data as the log of an experiment, so that a plan's metrics are measured as they will be in the test.

Past data need no groups and no assignments. Users without a group are all put in one, and users without an assignment
enter at their first event.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_server.arrays.joining_kernels import earliest_rows
from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.inputs.arrivals import Arrivals
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.joined.assignments import with_rows
from recgauge_server.inputs.joined.join import join
from recgauge_server.inputs.joined.timing import timing_of
from recgauge_server.inputs.joined.values import EventValues
from recgauge_server.inputs.log_reading import read_experiment_log
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.tables.batched import Batched, batched
from recgauge_server.tables.kinds import ASSIGNMENTS, EVENTS, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Reading, Table, with_roles
from recgauge_server.tables.user_index import UserIndex

_EVERYONE = "(everyone)"


OutcomesAmong = Callable[[Sequence[str]], list[Outcome]]
"""Gives the metrics that were asked for, from the names of the outcomes that the data hold."""


@dataclass(frozen=True)
class HistoryLog:
    """Past data as an experiment's log, with the metrics to measure in it and the tables that were sent."""

    log: ExperimentLog
    outcomes: Sequence[Outcome]
    sent: Mapping[TableKey, Table]
    window_days: float | None = None
    """The length of the window; None if there is none, or if the timestamps have no known unit."""
    arrivals: Arrivals | None = None
    """When the log's users entered; None without timestamps of a known unit."""

    def of_first_days(self, days: int) -> "HistoryLog":
        """The history of those users alone who entered within so many days."""
        assert self.arrivals is not None
        is_early = self.arrivals.elapsed < days
        members = {name: users[is_early[users]] for name, users in self.log.members.items()}
        return dataclasses.replace(self, log=dataclasses.replace(self.log, members=members))

    def tables_as_read(self) -> Mapping[TableKey, Table]:
        """The tables that were sent. What the log has read of its copy of a table counts as read of that table."""
        table = self.sent.get(ASSIGNMENTS)
        if table is not None:
            own, columns = self.log.tables[0].reading, frozenset(range(len(table.headers)))
            roles = {role: header for role, header in own.roles.items() if header in table.headers}
            table.reading |= Reading(roles, own.positions & columns, own.probed & columns, own.uses)
        return self.sent


def read_history(
    raw: Mapping[TableKey, RawTable],
    columns: Mapping[str, str],
    outcomes_among: OutcomesAmong,
    options: ExperimentOptions,
    context: CallContext,
) -> HistoryLog:
    """The log that these tables make: one log by itself, or events with or without assignments."""
    if EVENTS not in raw:
        sent = with_roles(raw, columns, context.limits)
        (table,) = sent.values()
        log = read_experiment_log([table], [] if table.has_surely("group") else [_EVERYONE], context.limits)
        return HistoryLog(log, outcomes_among(table.headers), sent)
    tables = batched(raw, columns, context)
    events, given = tables[EVENTS], tables.get(ASSIGNMENTS)
    if given is None:
        assignments = _in_one_group(_first_events(events, options), context)
    else:
        assignments = given if given.head.has_surely("group") else _in_one_group(given.head, context)
    values = EventValues(events)
    outcomes = outcomes_among([*events.head.headers, *values.kinds])
    joined = join(assignments, values, outcomes, options)
    if joined.events_before is not None and given is None and not options.lookback:
        refuse("cuped needs the time before users enter. Set the first events aside for it with lookback, as in 14d.")
    history = HistoryLog(joined.log, outcomes, {key: table.head for key, table in tables.items()})
    timing, entered = joined.log.timing, joined.log.assigned_at
    if timing is None or entered is None or not timing.day:
        return history
    window_days = timing.window / timing.day if timing.window else None
    arrivals = Arrivals((entered - entered.min()) / timing.day)
    return dataclasses.replace(history, window_days=window_days, arrivals=arrivals)


def _first_events(events: Batched, options: ExperimentOptions) -> Table:
    """Each user's first event after the log's first `lookback`, which is kept for the time before assignment."""
    if not events.head.has("timestamp"):
        problem = (
            'users enter at their first event, which needs its time. Add the column, or map it: columns={"timestamp": '
            "NAME}, or --column timestamp=NAME. To count every row, send the table as history."
        )
        raise CallError(Reason.MISSING_COLUMN, problem, table=events.head.name, column="timestamp")
    if not options.window:
        refuse("Give window, such as 7d: how long each user will be followed from their first event.")
    if not len(events):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows. Send a row for each event.", table=events.head.name)
    table, timing = events.head, timing_of(events, events, options)
    assert timing is not None
    time = timing.times(table)
    rows = np.flatnonzero(time - time.min() >= (timing.lookback or 0))
    if not len(rows):
        refuse("All the events fall within lookback, so no user is left to enter. Shorten it, or send more events.")
    index, user = UserIndex.of(table["user"].take(rows))
    first = with_rows(table, rows[earliest_rows(user, time[rows], index.count)])
    # The other columns stay behind, or a covariate would be read from the first event in place of the earlier ones.
    names = {role: table[role].name for role in ("user", "timestamp")}
    return Table(table.key, dataclasses.replace(first, data=first.data.select(list(names.values()))), names)


def _in_one_group(table: Table, context: CallContext) -> Batched:
    """The table as assignments, with a column that puts every user in one group."""
    data = table.raw.data.append_column(_EVERYONE, pa.repeat(_EVERYONE, len(table)))
    assigned = {**table.finder.assigned, "group": _EVERYONE}
    return Batched(Table(table.key, dataclasses.replace(table.raw, data=data), assigned), None, context)
