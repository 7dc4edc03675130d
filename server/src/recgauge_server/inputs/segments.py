"""Users divided by a column of the `users` table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.arrays.placing import Placing
from recgauge_server.errors import CallError, Reason
from recgauge_server.limits import Limits
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.column import Column
from recgauge_server.tables.kinds import USERS


@dataclass(frozen=True)
class Segments:
    """The users, divided by their values in one column."""

    column: str
    names: Sequence[str]
    """The segments' names. The last is empty, for the users who have no value or no row."""
    of_list: Integers
    """The segment of each list, which is that of its user."""


def read_segments(columns: Sequence[str], coded: CodedTables, limits: Limits) -> list[Segments]:
    """The segments of each of these columns."""
    if not columns:
        return []
    if USERS not in coded.tables:
        problem = "segments need this table. Send it, with a user column and the columns to segment by."
        raise CallError(Reason.MISSING_TABLE, problem, table=USERS)
    table = coded.tables[USERS]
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
        check_segment_count(segments, limits)
    return segments


def check_segment_count(segments: Sequence[Segments], limits: Limits) -> None:
    limits.check("max_segments", sum(len(each.names) - 1 for each in segments), table=USERS)


def merged_segments(parts: Sequence[Segments], placing: Placing) -> Segments:
    """The segments of all the users, from those of several parts of them."""
    every_name = pa.array([name for part in parts for name in part.names], pa.large_string())
    codes, names = Column("", "", pa.chunked_array([every_name])).categories
    codes_by_part = np.split(codes, np.cumsum([len(part.names) for part in parts])[:-1])
    of_list = placing.total([own[part.of_list] for own, part in zip(codes_by_part, parts, strict=True)])
    return Segments(parts[0].column, names, of_list)
