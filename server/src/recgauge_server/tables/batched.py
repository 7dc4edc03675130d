"""A table that is read a batch of rows at a time, so that it need never be whole in memory."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa

from recgauge_server.arrays import parallel
from recgauge_server.caching import cached_property
from recgauge_server.context import CallContext
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.paths import with_fields
from recgauge_server.tables.raw import Portion, RawTable
from recgauge_server.tables.roles import EVENT
from recgauge_server.tables.table import Table, assign_roles

Value = TypeVar("Value")

_SLICE_ROWS = 2**18
# Spellings that give a column a role in one kind of table only. The first that a table has is taken.
_OWN_SPELLINGS: Mapping[Kind, Mapping[str, tuple[str, ...]]] = {
    Kind.ASSIGNMENTS: {
        "timestamp": ("assignedat", "assigned", "assignmenttime", "assignmentdate", "exposedat", "exposuretime")
    },
    Kind.EVENTS: {EVENT: ("event", "eventname", "eventtype"), "timestamp": ("eventtimestamp", "occurredat")},
}


@dataclass(frozen=True)
class Stream:
    """A table on disk, which can be read from its start any number of times."""

    head: RawTable
    """Its first rows."""
    rows: int
    batches: Callable[[], Iterator[pa.Table]]


@dataclass(frozen=True)
class Batched:
    """A table whose batches all find their columns alike. No batch is empty."""

    head: Table
    """The first rows, or all of them. Columns are looked for here, and what is read here is what the reply lists."""
    stream: Stream | None
    context: CallContext

    def __len__(self) -> int:
        return self.stream.rows if self.stream else len(self.head)

    def __iter__(self) -> Iterator[Table]:
        if self.stream is None:
            yield from self._slices
            return
        first = 0
        self.context.progress.begin(f"Reading {self.head.name}", len(self))
        for data in filter(len, self.stream.batches()):
            self.context.checkpoint()
            yield self._batch(data, first)
            first += data.num_rows
            self.context.progress.done = first

    def each(self, work: Callable[[Table], Value]) -> Iterable[Value]:
        """The result of `work` for each batch. Those in memory share the cores."""
        if self.stream:
            return map(work, self)

        def step(batch: Table) -> Value:
            self.context.checkpoint()
            return work(batch)

        return parallel.each(step, self._slices, len(self))

    @cached_property
    def _slices(self) -> list[Table]:
        """A table in memory, in slices whose arrays fit the processor's cache.

        Text stays whole, since only a whole column shows how its ids, numbers and dates were saved.
        """
        data, ids_and_times = self.head.raw.data, [self.head.finder.with_role(role) for role in ("user", "timestamp")]
        kinds = [_value_type(data.schema.types[at]) for positions in ids_and_times for at in positions]
        are_plain = all(pa.types.is_primitive(kind) for kind in kinds)
        if self.head.raw.from_text or not are_plain or len(self) <= _SLICE_ROWS:
            return [self.head] if len(self) else []
        return [self._batch(data.slice(first, _SLICE_ROWS), first) for first in range(0, len(self), _SLICE_ROWS)]

    def _batch(self, data: pa.Table, first: int) -> Table:
        portion = Portion(np.arange(first, first + data.num_rows), len(self))
        return self.like_head(dataclasses.replace(self.head.raw, data=data, portion=portion))

    def like_head(self, raw: RawTable) -> Table:
        """Some rows of the table, of which the same columns count as read as of the head."""
        table = Table(self.head.key, raw, self.head.finder.assigned)
        table.reading = self.head.reading
        return table


def batched(
    given: Mapping[TableKey, RawTable | Stream], columns: Mapping[str, str], context: CallContext
) -> dict[TableKey, Batched]:
    """A request's tables, with the caller's own names for roles applied."""
    streams = {key: table for key, table in given.items() if isinstance(table, Stream)}
    heads = {key: table.head if isinstance(table, Stream) else table for key, table in given.items()}
    heads = {key: with_fields(head, columns.values()) for key, head in heads.items()}
    assigned = assign_roles(heads, columns)
    for key, head in heads.items():
        assigned[key] = _own_roles(Table(key, head, assigned[key])) | assigned[key]
    return {key: Batched(Table(key, heads[key], assigned[key]), streams.get(key), context) for key in given}


def _own_roles(table: Table) -> dict[str, str]:
    """The header for each role that the table spells in a way of its own kind, and in no usual way."""
    roles = {}
    for role, spellings in _OWN_SPELLINGS.get(table.key.kind, {}).items():
        headers = [table.headers[at] for spelling in spellings for at in table.finder.with_spelling([spelling])]
        free = [header for header in headers if header not in table.finder.assigned.values()]
        if free and not table.has_surely(role):
            roles[role] = free[0]
    return roles


def _value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_run_end_encoded(kind) else kind
