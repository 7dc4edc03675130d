"""What the reply and the checks need to know of an experiment's events, apart from their outcomes."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import group_by
from recgauge_server.arrays.hashing import scramble
from recgauge_server.formats.parquet import joined
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.joined.events import JoinedBatch, JoinedEvents
from recgauge_server.inputs.joined.tally import Tally
from recgauge_server.inputs.joined.values import EventValues
from recgauge_server.tables.table import Table
from recgauge_server.tables.taking import take_rows

_SAMPLED_TIMES = 20_000
_SAMPLED_USERS = 20_000
_SAMPLED_EVENTS = 100_000
_MOST_HELD = 10 * _SAMPLED_EVENTS


class Counting(Tally):
    """How many events fell where, which users had any that counts, and an evenly spaced sample of all the times."""

    def __init__(self, events: JoinedEvents, users: int) -> None:
        self._timing, self._step = events.timing, len(events.table) // _SAMPLED_TIMES + 1
        self._times: list[NDArray[Any]] = [np.empty(0, np.int64)]
        self.events = Counter[str]()
        self.is_active = np.zeros(users, bool)

    def add(self, batch: JoinedBatch) -> None:
        if self._timing:
            rows = np.arange(-self.events["all"] % self._step, len(batch.table), self._step)
            self._times.append(self._timing.times(batch.table, rows))
        self.is_active[batch.counted.user] = True
        self.events.update(
            all=len(batch.table),
            counted=len(batch.counted.rows),
            before=len(batch.before.rows),
            early=batch.early,
            late=batch.late,
            unassigned=batch.unassigned,
        )

    @property
    def times(self) -> NDArray[Any]:
        return np.concatenate(self._times)


class Sampling(Tally):
    """The counted events of a fixed pseudo-random sample of the users, for the checks that look at single rows."""

    def __init__(self, values: EventValues, names: Sequence[str], users: int) -> None:
        share = min(_SAMPLED_USERS / users, _SAMPLED_EVENTS / max(len(values.table), 1))
        self._is_sampled = np.full(users, share >= 1)
        if share < 1:
            self._is_sampled[scramble(np.arange(int(share * users) + 1)) % np.uint64(users)] = True
        self._values, self._kinds = values, [name for name in names if not values.is_column(name)]
        self._pieces: list[pa.Table] = []
        self._users: list[Integers] = []
        self._held = 0

    def add(self, batch: JoinedBatch) -> None:
        sampled = np.flatnonzero(self._is_sampled.take(batch.counted.user))[: _MOST_HELD - self._held]
        if not len(sampled):
            return
        rows = batch.counted.rows[sampled]
        data = take_rows(batch.table.raw.data, rows)
        for name in self._kinds:
            data = data.append_column(name, pa.array(self._values.on_rows(name, batch.table, rows)))
        self._pieces.append(data)
        self._users.append(batch.counted.user[sampled])
        self._held += len(rows)

    def log(self, everyone: ExperimentLog) -> ExperimentLog | None:
        """A log with a row for each sampled event, in which a kind of event is a 0/1 column. None if there is none."""
        if not self._pieces:
            return None
        head = self._values.table.head
        is_alike = all(piece.schema == self._pieces[0].schema for piece in self._pieces)
        data = pa.concat_tables(self._pieces) if is_alike else joined(head.key, self._pieces)
        table = Table(head.key, dataclasses.replace(head.raw, data=data), head.finder.assigned)
        table.read_as["user"] = head.read_as["user"]
        users, user = np.unique(np.concatenate(self._users), return_inverse=True)
        by_user, order = group_by(user, len(users))
        members = {name: np.flatnonzero(np.isin(users, own, kind="table")) for name, own in everyone.members.items()}
        return ExperimentLog([table], everyone.names, True, by_user, order, members, dict.fromkeys(members, (0, 0)))
