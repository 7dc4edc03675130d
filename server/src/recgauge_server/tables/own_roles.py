"""Roles that only the tables of one design have, such as the team of an interleaved log or a propensity."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.errors import CallError, Reason
from recgauge_server.tables import roles
from recgauge_server.tables.column import Column
from recgauge_server.tables.table import Table

Spellings = Mapping[str, Sequence[Collection[str]]]
"""For each role, its groups of spellings. The first group that a table has is taken."""

LIST_SPELLINGS: Spellings = {
    "request": ({"request", "requestid"}, {"list", "listid"}),
    "position": ({"position", "pos"}, {"rank", "slot"}),
}
"""Those of a log of the lists that were served."""


@dataclass(frozen=True)
class OwnRoles:
    """Finds the columns with a design's own roles."""

    spellings: Spellings
    columns: Mapping[str, str]
    """All the caller's names for roles. A key is a role, or a kind of table and a role, such as "log.request"."""

    @property
    def other_columns(self) -> dict[str, str]:
        """The caller's names for the roles that any table may have."""
        return {key: name for key, name in self.columns.items() if key.rpartition(".")[2] not in self.spellings}

    def check_names(self, tables: Collection[Table]) -> None:
        """Refuse a name that the caller gave to a role, if no table that it is meant for has such a column."""
        for key, name in self.columns.items():
            kind, _, role = key.rpartition(".")
            meant = [table for table in tables if kind in ("", table.key.kind)]
            if role in self.spellings and not any(table.finder.named(name) for table in meant):
                if not meant:
                    raise CallError(Reason.MISSING_TABLE, f"it is named as {role}, but for no table.", column=name)
                meant[0].finder.only([], name)

    def is_named(self, table: Table, role: str) -> bool:
        """Whether the caller named a column of this table for the role."""
        return bool(self._named(table, role))

    def has(self, table: Table, role: str) -> bool:
        return bool(self._positions(table, role))

    def column(self, table: Table, role: str, cure: str = "") -> Column:
        """The column with this role, which then counts as read. `cure` adds to the refusal if there is none."""
        naming = f'Name the column: columns={{"{role}": NAME}}, or --column {role}=NAME.'
        found = self._positions(table, role)
        position = table.finder.only(found, role, if_missing=f"{naming} {cure}".strip(), if_several=naming)
        for other, header in table.read_as.items():
            if other != role and roles.plain(header) == roles.plain(table.headers[position]):
                problem = f"it would be both {other} and {role}. Give each role a column of its own."
                raise CallError(Reason.AMBIGUOUS_COLUMN, problem, table=table.name, column=header)
        table.read_as[role] = table.headers[position]
        return table.at(position)

    def _named(self, table: Table, role: str) -> list[int]:
        name = self.columns.get(f"{table.key.kind}.{role}", self.columns.get(role))
        return [] if name is None else table.finder.named(name)

    def _positions(self, table: Table, role: str) -> list[int]:
        return self._named(table, role) or next(filter(None, map(table.finder.with_spelling, self.spellings[role])), [])
