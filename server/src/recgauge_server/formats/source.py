"""The file that is being read, and the ways to refuse it."""

import shlex
from dataclasses import dataclass
from typing import NoReturn

from recgauge_server.errors import CallError, Reason
from recgauge_server.formats.options import FileOptions
from recgauge_server.limits import Limits
from recgauge_server.tables.kinds import Kind, TableKey


@dataclass(frozen=True)
class Source:
    """The file that is being read: which table it is, the caller's options, and the server's limits.

    Every reader takes one, and refuses the file through it so that each error names the table.
    """

    table: TableKey
    options: FileOptions
    limits: Limits

    @property
    def kind(self) -> Kind:
        return self.table.kind

    def unreadable(self, problem: str) -> NoReturn:
        """Refuses a file that is damaged, or is not in a format that can be read."""
        raise CallError(Reason.UNREADABLE_FILE, problem, table=self.table)

    def malformed(self, problem: str, row: int | None = None) -> NoReturn:
        """Refuses a file that does not hold a proper table. `row` counts from 1, without the header."""
        raise CallError(Reason.MALFORMED_TABLE, problem, table=self.table, row=row)

    def check_rows(self, rows: int) -> None:
        self.limits.check("max_table_rows", rows, table=self.table)

    def check_bytes(self, size: int) -> None:
        self.limits.check("max_table_bytes", size, table=self.table)

    def check_columns(self, columns: int) -> None:
        """Refuses too many columns. Each is costly to set up however few bytes it has, so they have their own limit."""
        if columns > (most := self.limits.max_table_columns):
            problem = (
                f"it has more than {most:,} columns. Send one row per user and item, "
                "or start the server with a higher --max-table-columns."
            )
            raise CallError(Reason.LIMIT_EXCEEDED, problem, table=self.table)

    def header_option(self) -> str:
        """How to name the columns, in Python and on the command line."""
        return f"recgauge.File(path, header=[...]), or --header {self._for_this_table(self.kind.traits.header)}"

    def format_option(self, name: str) -> str:
        """How to state the format, in Python and on the command line."""
        return f'recgauge.File(path, format="{name}"), or --format {self._for_this_table(name)}'

    def adjacency_cure(self) -> str:
        """A sentence, with a space before it, that offers the format "adjacency" to a table that may have it."""
        if not self.kind.traits.holds_pairs:
            return ""
        return f" If each line is a user and then their items, say so: {self.format_option('adjacency')}."

    def _for_this_table(self, value: str) -> str:
        """A flag's TABLE=VALUE. A system's table goes by the system's name, so that the others are left alone."""
        return shlex.quote(f"{self.table.system or self.kind}={value}")
