"""Finds a table's columns among its headers: by role, by name, or by a list of spellings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.errors import CallError, Reason, listed, quoted, suggestion
from recgauge_server.tables import roles


@dataclass(frozen=True)
class ColumnFinder:
    """The search for columns in one table. A search returns the position of every column that fits.

    `only` then takes the one column that was found, or refuses the call if there is none or there are several.
    """

    table: str
    headers: Sequence[str]
    assigned: Mapping[str, str]
    """The header that the caller named for each role."""
    paths: Sequence[str] = ()
    """The paths of the fields inside its columns of records, which a refusal offers."""

    def named(self, name: str) -> list[int]:
        """The columns of this name: exactly, or else but for case and punctuation."""
        return roles.named_columns(name, self.headers)

    def with_spelling(self, spellings: Collection[str]) -> list[int]:
        """The columns whose header, without case or punctuation, is one of these."""
        return [at for at, header in enumerate(self.headers) if roles.plain(header) in spellings]

    def with_role(self, role: str, *, or_plural: bool = False) -> list[int]:
        """The columns that the caller named for a role, or else those that spell it and were named for no other.

        With `or_plural`, a header such as "item_ids" is the last resort.
        """
        if role in self.assigned:
            return self.named(self.assigned[role])
        # A column that tells lists apart may be their time too, but it is neither their user nor their fold.
        rivals = {
            header for other, header in self.assigned.items() if other != roles.LIST_BY or role in ("user", "fold")
        }
        taken = {at for header in rivals for at in self.named(header)}
        free = {at: header for at, header in enumerate(self.headers) if at not in taken}
        found = roles.usual_columns(role, free)
        if or_plural and not found:
            return [at for at, header in free.items() if roles.plural_role_of(header) == role]
        return found

    def only(self, positions: Sequence[int], name: str, *, if_missing: str = "", if_several: str = "") -> int:
        """The one position that a search for `name` found. `if_missing` and `if_several` replace the usual cures."""
        if not positions:
            cure = if_missing or suggestion(name, self.headers).strip()
            problem = f"there is no such column. The table has {listed(self.headers)}. {cure}"
            raise CallError(Reason.MISSING_COLUMN, problem.strip(), table=self.table, column=name)
        if len(positions) > 1:
            cure = if_several or "Rename or drop all but one."
            problem = f"it could be any of {listed(self.headers[at] for at in positions)}. {cure}"
            raise CallError(Reason.AMBIGUOUS_COLUMN, problem, table=self.table, column=name)
        return positions[0]

    def only_with_role(self, positions: Sequence[int], role: str) -> int:
        """The one position that a search for a role found. A refusal says how to map a column to the role."""
        if not positions:
            self._check_not_named_otherwise(role)
        mapping = f'Rename one, or map it: columns={{"{role}": NAME}}, or --column {role}=NAME.'
        if self.paths:
            mapping += f" NAME may be the path of a field: {listed(self.paths)}."
        choice = ""
        if len({self.headers[at] for at in positions}) > 1:
            choice = f'Choose one: columns={{"{role}": {quoted(self.headers[positions[0]])}}}, or --column {role}=NAME.'
        return self.only(positions, role, if_missing=mapping, if_several=choice)

    def _check_not_named_otherwise(self, role: str) -> None:
        """Refuses the call if the column that spells this role was named for another."""
        for other, header in self.assigned.items():
            if roles.role_of(header) == role:
                cure = f"Name one table: TABLE.{other}={header}."
                problem = f"it was named as {other}, in every table that has it. {cure}"
                raise CallError(Reason.MISSING_COLUMN, problem, table=self.table, column=header)
