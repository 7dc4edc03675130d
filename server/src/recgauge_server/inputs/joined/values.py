"""What an outcome's name means on an event: a numeric column's value, or whether the event is of one kind."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason, listed, quoted, suggestion
from recgauge_server.inputs.joined.events import EventsInPeriod
from recgauge_server.tables.batched import Batched
from recgauge_server.tables.measured_column import measured_column
from recgauge_server.tables.roles import EVENT, named_columns
from recgauge_server.tables.table import Table

EVERY_EVENT = "events"
"""The outcome that counts events of every kind, unless a column or a kind has this name."""

_MOST_KINDS = 100_000
_MISSING_CURE = "Fill it in, or say what it means: set missing to drop or zero."


@dataclass(frozen=True)
class EventsWithValue:
    """The events of a period that have a value, and the users of those whose value is missing."""

    period: EventsInPeriod
    values: Floats
    lacking: Integers


@dataclass(frozen=True)
class EventValues:
    """Reads outcomes from the batches of one table of events."""

    table: Batched
    _carriers: dict[str, set[str]] = field(default_factory=dict)

    @cached_property
    def kinds(self) -> list[str]:
        """The distinct values of the `event` column."""
        if not self.table.head.has(EVENT):
            return []
        column, kinds = self.table.head[EVENT], set[str]()
        for names in self.table.each(lambda batch: batch[EVENT].categories[1]):
            kinds.update(names)
            if len(kinds) > _MOST_KINDS:
                problem = f"it has over {_MOST_KINDS:,} values, so it does not name kinds of event. Rename or drop it."
                column.refuse(Reason.INVALID_VALUE, problem)
        return sorted(kinds - {""})

    def has(self, name: str) -> bool:
        return self.is_column(name) or name == EVERY_EVENT or bool(named_columns(name, self.kinds))

    def is_column(self, name: str) -> bool:
        """Whether a name stands for a column. A kind that is spelt exactly so comes before a column that is not."""
        head = self.table.head
        return name in head.headers or (bool(head.finder.named(name)) and name not in self.kinds)

    def require(self, name: str) -> None:
        """Refuse a name that is no outcome. Otherwise the columns that it needs count as read from now on."""
        head = self.table.head
        if self.is_column(name):
            measured_column(head, name)
        elif found := named_columns(name, self.kinds):
            if len(found) > 1:
                problem = f"{quoted(name)} could be any of {listed(self.kinds[at] for at in found)}. Spell it as one."
                head[EVENT].refuse(Reason.AMBIGUOUS_COLUMN, problem)
            head.note_use("counted by kind", head[EVENT].name)
        elif name != EVERY_EVENT:
            kinds = f", and its kinds of event are {listed(self.kinds)}" if self.kinds else ""
            problem = (
                f"there is no such column or kind of event. The table has {listed(head.headers)}{kinds}."
                f"{suggestion(name, [*head.headers, *self.kinds])}"
            )
            raise CallError(Reason.MISSING_COLUMN, problem, table=head.name, column=name)

    def on_rows(self, name: str, batch: Table, rows: Integers) -> Floats:
        """The outcome on these rows of a batch, with NaN where a cell is empty."""
        if self.is_column(name):
            return measured_column(batch, name).numbers_or_nan.take(rows)
        if found := named_columns(name, self.kinds):
            return _is_among({self.kinds[found[0]]}, batch, rows).astype(np.float64)
        return np.ones(len(rows))

    def known(self, name: str, batch: Table, period: EventsInPeriod, missing: str) -> EventsWithValue:
        """The outcome on the events of a period that it applies to.

        An empty cell is not missing on a kind of event that never has the value, as a click has no revenue.
        """
        values = self.on_rows(name, batch, period.rows)
        is_empty = np.isnan(values)
        if not is_empty.any():
            return EventsWithValue(period, values, period.user[:0])
        is_missing = self._is_missing(name, batch, period.rows, is_empty)
        if missing == "refuse" and is_missing.any():
            faulty = np.zeros(len(batch), bool)
            faulty[period.rows[is_missing]] = True
            problem = "the value is missing or NaN"
            if self.carriers(name):
                problem += ", though other events of its kind have one"
            measured_column(batch, name).refuse_rows(Reason.MISSING_VALUE, faulty, problem, _MISSING_CURE)
        if missing == "zero":
            values[is_missing] = 0.0
            is_empty = is_empty & ~is_missing
        return EventsWithValue(period.where(~is_empty), values.compress(~is_empty), period.user[is_missing])

    def without_missing(self, name: str, batch: Table, period: EventsInPeriod) -> tuple[EventsInPeriod, Integers]:
        """The events of a period in which an outcome is not missing, and the user of each of the others."""
        is_empty = np.isnan(self.on_rows(name, batch, period.rows))
        if not is_empty.any():
            return period, period.user[:0]
        is_missing = self._is_missing(name, batch, period.rows, is_empty)
        return period.where(~is_missing), period.user[is_missing]

    def _is_missing(self, name: str, batch: Table, rows: Integers, is_empty: Flags) -> Flags:
        carriers = self.carriers(name)
        return is_empty & _is_among(carriers, batch, rows) if carriers else is_empty

    def carriers(self, name: str) -> set[str]:
        """The kinds of event that have a value in this column on any row. It is empty if events have no kinds."""

        def in_batch(batch: Table) -> list[str]:
            codes, names = batch[EVENT].categories
            has_value = ~np.isnan(measured_column(batch, name).numbers_or_nan)
            return [names[code] for code in np.flatnonzero(np.bincount(codes[has_value]))]

        if name not in self._carriers:
            found = self.table.each(in_batch) if self.kinds else []
            self._carriers[name] = set(itertools.chain.from_iterable(found))
        return self._carriers[name]


def _is_among(kinds: set[str], batch: Table, rows: Integers) -> Flags:
    codes, names = batch[EVENT].categories
    return np.array([name in kinds for name in names]).take(codes.take(rows))
