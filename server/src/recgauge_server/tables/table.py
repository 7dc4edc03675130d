"""A table whose columns can be asked for by role."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError
from recgauge_server.limits import Limits
from recgauge_server.tables import roles
from recgauge_server.tables.column import Column
from recgauge_server.tables.finder import ColumnFinder
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.list_cells import one_row_per_item
from recgauge_server.tables.list_ids import with_anonymous_users
from recgauge_server.tables.paths import field_paths, with_fields
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.timestamps import read_timestamps


class Use(NamedTuple):
    """Something that was made of a column, such as "summed per user"."""

    words: str
    header: str | None
    """None if it is about the rows, and no column had a part in it."""


@dataclass(frozen=True)
class Reading:
    """What has been read of a table, and what was made of it."""

    roles: Mapping[str, str] = field(default_factory=dict)
    """The header that was read for each role."""
    positions: frozenset[int] = frozenset()
    """The columns that were read."""
    probed: frozenset[int] = frozenset()
    """The columns that were looked through on the way. The fingerprint covers these too."""
    uses: frozenset[Use] = frozenset()

    def __or__(self, other: "Reading") -> "Reading":
        return Reading(
            {**self.roles, **other.roles},
            self.positions | other.positions,
            self.probed | other.probed,
            self.uses | other.uses,
        )


class Table:
    """One table of a request, whose columns are asked for by role or by name.

    A column is found and checked when it is first needed, so a fault in an unused column does not refuse the call.
    """

    def __init__(self, key: TableKey, raw: RawTable, assigned: Mapping[str, str] | None = None) -> None:
        self.key = key
        self.name = str(key)
        self.raw = raw
        self.headers: list[str] = raw.data.column_names
        self.read_as: dict[str, str] = {}
        """The header that was read for each role, so far."""
        self.finder = ColumnFinder(self.name, self.headers, assigned or {}, list(field_paths(raw.data.schema)))
        self._columns: dict[int, Column] = {}
        self._read: set[int] = set()
        self._probed: set[int] = set()
        self._uses: set[Use] = set()
        self._found: dict[str, list[int]] = {}

    def __len__(self) -> int:
        return int(self.raw.data.num_rows)

    def has(self, name: str) -> bool:
        """Whether there is a column with this role, or else of this name."""
        return bool(self._positions(name))

    def has_surely(self, role: str) -> bool:
        """Whether the caller assigned a column to this role, or a header is one of the role's usual spellings.

        A loose spelling, such as "price" for the role value, is enough for `has` but not here.
        """
        headers = [self.headers[position] for position in self._positions(role)]
        return role in self.finder.assigned or any(not roles.is_loose(role, header) for header in headers)

    def __getitem__(self, name: str) -> Column:
        """The column with this role, or else of this name."""
        if not self._is_role(name):
            return self.at(self.finder.only(self._positions(name), name))
        position = self.finder.only_with_role(self._positions(name), name)
        self.read_as[name] = self.headers[position]
        column = self.at(position)
        return self._users_of_lists if name == "user" and self.has(roles.LIST_BY) else column

    @cached_property
    def _users_of_lists(self) -> Column:
        """The user column of a table that names its lists, where a session may have no user."""
        (users,), lists = self._positions("user"), self._positions(roles.LIST_BY)
        return with_anonymous_users(self.peek(users), self.peek(self.finder.only_with_role(lists, roles.LIST_BY)))

    def by_header(self, name: str) -> Column:
        """The column of this name, or else with this role. A role that the caller mapped comes first."""
        named = self.finder.named(name)
        if len(named) == 1 and named != self._positions(name) and name not in self.finder.assigned:
            return self.at(named[0])
        return self[name]

    def at(self, position: int) -> Column:
        """The column at this position. From then on it counts as read."""
        self._read.add(position)
        return self.peek(position)

    def probe(self, position: int) -> Column:
        """The column at this position, for a search through all the columns, such as that for item features.

        What it holds can sway the search, so the fingerprint covers it. The reply still lists it as not read.
        """
        self._probed.add(position)
        return self.peek(position)

    def note_use(self, words: str, header: str | None = None) -> None:
        """Have the reply say what was made of a column, which then counts as read, or else of the rows."""
        self._uses.add(Use(words, header))
        if header is not None:
            self._read.add(self.headers.index(header))

    def peek(self, position: int) -> Column:
        """The column at this position, for a check to look at. It does not count as read."""
        if position not in self._columns:
            raw, data = self.raw, self.raw.data.column(position)
            # In a partition, errors cite each row by its number in the whole table.
            row_numbers = raw.portion.rows if raw.portion and len(raw.portion.rows) == len(self) else None
            self._columns[position] = Column(
                self.name,
                self.headers[position],
                data,
                raw.from_text,
                raw.decimal_comma,
                raw.decimal,
                raw.date_order,
                row_numbers,
                raw.kept.of_part(raw.data, position, data),
            )
        return self._columns[position]

    @property
    def columns_read(self) -> list[Column]:
        """The columns that have been read or probed so far, in the table's order."""
        return [self.peek(position) for position in sorted(self._read | self._probed)]

    @property
    def reading(self) -> Reading:
        """What has been read so far. Set it to undo a check's reads, or to give all parts the same columns."""
        return Reading(dict(self.read_as), frozenset(self._read), frozenset(self._probed), frozenset(self._uses))

    @reading.setter
    def reading(self, reading: Reading) -> None:
        self.read_as, self._read = dict(reading.roles), set(reading.positions)
        self._probed, self._uses = set(reading.probed), set(reading.uses)

    def positions_besides(self, *names: str) -> list[int]:
        """The columns that have none of these roles or names."""
        taken = {position for name in names for position in self._positions(name)}
        return [position for position in range(len(self.headers)) if position not in taken]

    def _positions(self, name: str) -> list[int]:
        """The positions of the columns with this role, or else of this name."""
        if name not in self._found:
            self._found[name] = self.finder.with_role(name) if self._is_role(name) else self.finder.named(name)
        return self._found[name]

    def _is_role(self, name: str) -> bool:
        """Whether a name is a role here. Outside an experiment's events, "event" is a header like any other."""
        return name in roles.ROLES and (name != roles.EVENT or self.key.kind is Kind.EVENTS)


def with_roles(raw: Mapping[TableKey, RawTable], columns: Mapping[str, str], limits: Limits) -> dict[TableKey, Table]:
    """A request's tables, with the caller's own names for roles applied, and one row for each item of a list."""
    raw = {key: with_fields(table, columns.values()) for key, table in raw.items()}
    assigned = assign_roles(raw, columns)
    return {
        key: Table(key, one_row_per_item(key, table, assigned[key], limits), assigned[key])
        for key, table in raw.items()
    }


def assign_roles(raw: Mapping[TableKey, RawTable], columns: Mapping[str, str]) -> dict[TableKey, dict[str, str]]:
    """The caller's own names for roles, for each table that they apply to."""
    return roles.assign(columns, {key: table.data.column_names for key, table in raw.items()})


def with_numbers(raw: RawTable) -> pa.Table:
    """The table as it is sent back to a client, with a text file's ratings, scores and times as numbers.

    Ids stay text, and so does a column with a cell that cannot be read.
    """
    data, table = raw.data, Table(TableKey(Kind.UPLOAD), raw)
    for position, header in enumerate(table.headers):
        if raw.from_text and roles.role_of(header) not in (None, "user", "item", "fold", "group", "categories"):
            with contextlib.suppress(CallError):
                column = table.at(position)
                values = column.numbers_or_nan
                if roles.role_of(header) == "timestamp":
                    values = read_timestamps(column).values
                data = data.set_column(position, header, pa.array(values))
    return data
