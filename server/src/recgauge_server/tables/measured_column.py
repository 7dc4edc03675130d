"""Finds the columns that callers name as their metrics."""

from recgauge_server.errors import CallError, Reason
from recgauge_server.tables.column import Column
from recgauge_server.tables.table import Table


def measured_column(table: Table, name: str) -> Column:
    """The column that holds a metric's values, which must not be one that was read for a role.

    It is found by its name alone: an outcome called "rating" is never looked for under that role's other spellings.
    """
    position = table.finder.only(table.finder.named(name), name)
    for role, header in table.read_as.items():
        if header == table.headers[position]:
            problem = f"it is the {role} column, not something measured. Name another."
            raise CallError(Reason.INVALID_REQUEST, problem, table=table.name, column=name)
    return table.at(position)
