"""The log that an experiment's assignments and events make together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Floats
from recgauge_server.arrays.grouping import Groups
from recgauge_server.arrays.joining_kernels import add_up
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.experiment_log import ExperimentLog, OutcomeRows, UserOutcomes
from recgauge_server.inputs.joined.assignments import finished_users, read_assignments, with_rows
from recgauge_server.inputs.joined.events import Events
from recgauge_server.inputs.joined.timing import Timing, timing_of
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.limits import Limits
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.tables.batched import Batched


@dataclass(frozen=True, kw_only=True)
class JoinedLog(ExperimentLog):
    """A log whose one table holds each user's first assignment, and whose outcomes come from the events.

    Users whose window is not over are not in it.
    """

    events: Events
    timing: Timing | None
    assigned_at: NDArray[Any] | None
    """The time of each user's first assignment. It and `timing` are None if a table has no timestamps."""

    def outcome_rows(self, name: str, missing: str) -> Iterator[OutcomeRows]:
        for batch in self.events.batches():
            counted = batch.counted
            values, time = batch.values(name, counted), None if batch.time is None else batch.time[counted.rows]
            yield OutcomeRows(counted.user, time, values).known(missing)

    def totals(self, name: str) -> Floats:
        sums = np.zeros((len(self.by_user), 2))
        for rows in self.outcome_rows(name, "drop"):
            add_up(rows.user, rows.values, sums)
        return sums[:, 0] + sums[:, 1]

    def _per_user(self, outcome: Outcome, missing: str) -> UserOutcomes:
        denominators = self.totals(outcome.denominator) if outcome.denominator else None
        users = len(self.by_user)
        return UserOutcomes(self.totals(outcome.column), denominators, np.ones(users), np.zeros(users))


def join(assignments: Batched, events: Batched, options: ExperimentOptions, limits: Limits) -> JoinedLog:
    """The log of the users whose window is over."""
    if not len(assignments):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows. Send a row for each user.", table=assignments.head.name)
    timing = timing_of(assignments, events, options)
    assigned = read_assignments(assignments, timing, limits)
    is_finished = finished_users(assigned, timing)
    users, names = np.flatnonzero(is_finished), assigned.names
    table = assignments.like_head(with_rows(assigned.table, assigned.row[users]))
    table.reading = assigned.table.reading
    group = np.where(assigned.is_mixed, len(names), assigned.group)[users]
    mixed_user, mixed_group = assigned.mixed_groups
    mixed = np.bincount(mixed_group[is_finished[mixed_user]], minlength=len(names)).tolist()
    place = np.where(is_finished & ~assigned.is_mixed, np.cumsum(is_finished) - 1, -1).astype(np.int32)
    return JoinedLog(
        tables=[table],
        names=names,
        has_users=True,
        by_user=Groups(np.arange(len(users) + 1)),
        order=None,
        members={name: np.flatnonzero(group == code) for code, name in enumerate(names)},
        mixed={name: (count, count) for name, count in zip(names, mixed, strict=True)},
        events=Events(events, assigned.index, place, assigned.time, timing),
        timing=timing,
        assigned_at=None if assigned.time is None else assigned.time[users],
    )
