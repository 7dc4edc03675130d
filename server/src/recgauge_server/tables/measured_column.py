"""Finds the columns that callers name as their metrics."""

from typing import NoReturn

from recgauge_server.errors import CallError, Reason, listed, suggestion
from recgauge_server.tables.column import Column
from recgauge_server.tables.roles import named_columns
from recgauge_server.tables.table import Table


def measured_column(table: Table, name: str) -> Column:
    """By its name alone: an outcome called "rating" is never looked for under that role's other spellings."""

    def fail(reason: Reason, problem: str) -> NoReturn:
        raise CallError(reason, problem, table=table.name, column=name)

    positions = named_columns(name, table.headers)
    if not positions:
        hint = suggestion(name, table.headers)
        fail(Reason.MISSING_COLUMN, f"there is no such column. The table has {listed(table.headers)}.{hint}")
    if len(positions) > 1:
        rivals = listed(table.headers[position] for position in positions)
        fail(Reason.AMBIGUOUS_COLUMN, f"it could be any of {rivals}. Rename or drop all but one.")
    for role, header in table.read_as.items():
        if header == table.headers[positions[0]]:
            fail(Reason.INVALID_REQUEST, f"it is the {role} column, not something measured. Name another.")
    return table.at(positions[0])
