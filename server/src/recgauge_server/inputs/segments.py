"""Users divided by a column of the `users` table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.errors import CallError, Reason
from recgauge_server.limits import Limits
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import USERS


@dataclass(frozen=True)
class Segments:
    column: str
    names: Sequence[str]
    """The last is empty, for the users who have no value or no row."""
    of_user: Integers


def read_segments(columns: Sequence[str], coded: CodedTables, limits: Limits) -> list[Segments]:
    if not columns:
        return []
    if USERS not in coded.tables:
        problem = "segments need this table. Send it, with a user column and the columns to segment by."
        raise CallError(Reason.MISSING_TABLE, problem, table=USERS)
    table = coded.tables[USERS]
    users = coded.user_codes(table)
    segments = []
    for name in dict.fromkeys(columns):
        codes, names = table[name].categories
        names = [*filter(None, names), ""]
        of_user = np.full(len(coded.users), len(names) - 1, np.int32)
        of_user[users[::-1]] = codes[::-1]
        table[name].refuse_rows(
            Reason.CONFLICTING_ROWS,
            of_user[users] != codes,
            "{} contradicts an earlier row for the same user",
            "Keep one row per user.",
        )
        segments.append(Segments(name, names, of_user))
        limits.check("max_segments", sum(len(each.names) - 1 for each in segments), table=USERS)
    return segments
