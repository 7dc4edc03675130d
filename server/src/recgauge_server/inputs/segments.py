"""The segments of one entry of `segment_by`, and those that come from a column of the `users` table."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.arrays.placing import Placing
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs.segment_order import declared_order, in_segment_order
from recgauge_server.limits import Limits
from recgauge_server.results.segmentation import Bin
from recgauge_server.statistics.units import Units
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.column import Column
from recgauge_server.tables.kinds import ITEMS, TEST, USERS, TableKey
from recgauge_server.tables.table import Table


@dataclass(frozen=True)
class Segments:
    """The segments of one entry of `segment_by`: a column of `users`, or a slice such as `item_popularity`."""

    column: str
    names: Sequence[str]
    """The segments' names. The last is empty, for whatever has no value or no row."""
    of_list: Integers | None = None
    """For a column of `users`: the segment of each list. A slicer's segments are in each measurement's `slices`."""
    kind: str = "users"
    """What is divided, and by what, as the reply's Segmentation says it."""
    description: str = "Users by their value in this column."
    bins: Sequence[Bin] = ()


def read_segments(columns: Sequence[str], coded: CodedTables, limits: Limits) -> list[Segments]:
    """The segments of each of these columns."""
    if not columns:
        return []
    table = _users_table(columns[0], coded.tables)
    users = coded.user_codes(table)
    segments = []
    for name in dict.fromkeys(columns):
        column = table.by_header(name)
        codes, names = column.categories
        names = [*filter(None, names), ""]
        of_user = np.full(len(coded.users), len(names) - 1, np.int32)
        of_user[users[::-1]] = codes[::-1]
        column.refuse_rows(
            Reason.CONFLICTING_ROWS,
            of_user[users] != codes,
            "{} contradicts an earlier row for the same user",
            "Keep one row per user.",
        )
        segments.append(Segments(name, names, coded.lists.spread(of_user)))
        limits.check("max_segments", sum(len(each.names) - 1 for each in segments), table=USERS)
    return segments


def segment_count(column: str, tables: Mapping[TableKey, Table]) -> int:
    """The number of values in a column of `users`."""
    return sum(map(bool, _users_table(column, tables).by_header(column).categories[1]))


def _users_table(column: str, tables: Mapping[TableKey, Table]) -> Table:
    """The `users` table. If it cannot give this column and another table can, the refusal says how to ask for that."""
    users = tables.get(USERS)
    if users is not None and (users.has(column) or users.finder.named(column)):
        return users
    holder = next((key for key in (TEST, ITEMS) if key in tables and tables[key].finder.named(column)), None)
    instead = f" For the column of {holder}, segment by {quoted(f'{holder}.{column}')}." if holder else ""
    if users is None:
        instead = instead or " Or segment by user_activity, item_popularity, items.COLUMN, test.COLUMN, day or fold."
        problem = f"segments need this table. Send it, with a user column and the columns to segment by.{instead}"
        raise CallError(Reason.MISSING_TABLE, problem, table=USERS)
    if holder:
        raise CallError(Reason.MISSING_COLUMN, f"there is no such column.{instead}", table=USERS, column=column)
    return users


def require_users(units: Units) -> None:
    """Refuse to divide the users of predictions that have none."""
    if not units.has_users:
        problem = "segments need to know each row's user. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table="predictions", column="user")


def places_among(names: Sequence[str], every: Sequence[str]) -> Integers:
    """Each name's position in `every`."""
    place = {name: number for number, name in enumerate(every)}
    return np.array([place[name] for name in names], np.int32)


def in_given_order(segments: Segments, users: Table) -> Segments:
    """The same segments of users, in the order of the column's categories or bins."""
    names = in_segment_order(segments.names, declared_order(users.by_header(segments.column)))
    return dataclasses.replace(segments, names=names, of_list=places_among(segments.names, names)[segments.of_list])


def merged_segments(parts: Sequence[Segments], placing: Placing) -> Segments:
    """The segments of all the users, from those of several parts of them."""
    every_name = pa.array([name for part in parts for name in part.names], pa.large_string())
    codes, names = Column("", "", pa.chunked_array([every_name])).categories
    codes_by_part = np.split(codes, np.cumsum([len(part.names) for part in parts])[:-1])
    of_list = placing.total([own[part.of_list] for own, part in zip(codes_by_part, parts, strict=True)])
    return Segments(parts[0].column, names, of_list)
