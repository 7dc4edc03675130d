"""Reads the log of a team-draft interleaving test: its lists in order, and the team that drafted each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import Groups, compose, group_by, pick, sorted_by
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason, listed
from recgauge_server.inputs.groups import fault_in
from recgauge_server.limits import Limits
from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import code_ids
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.measured_column import measured_column
from recgauge_server.tables.null_words import NULL_WORDS
from recgauge_server.tables.own_roles import LIST_SPELLINGS, OwnRoles
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, with_roles

LOG = TableKey(Kind.LOG)
_NO_TEAM = NULL_WORDS | {"", "both"}
_SPELLINGS = {**LIST_SPELLINGS, "team": ({"team", "teamid"}, {"ranker"})}


@dataclass(frozen=True)
class InterleavedLog:
    """The rows of an interleaving test, in order of user, request and position."""

    table: Table
    teams: Sequence[str]
    """The names of the two teams."""
    order: Integers | None
    """The order of the table's rows that gives this one."""
    by_user: Groups
    by_list: Groups
    side: Integers
    """Each row's team: -1 for the first, 1 for the second and 0 for neither."""

    def drafted_by(self, team: str) -> Flags:
        flags: Flags = self.side == (-1 if team == self.teams[0] else 1)
        return flags

    @cached_property
    def is_first_pick(self) -> Flags:
        """Whether each row is the highest of its list that has a team."""
        picks = np.flatnonzero(self.side)
        flags = np.zeros(len(self.side), bool)
        flags[picks[Groups.of_runs(self.by_list.owners[picks]).starts]] = True
        return flags

    def items(self) -> Integers | None:
        """Each row's item as a code; None if the log has no items."""
        return pick(_codes(self.table["item"])[0], self.order) if self.table.has("item") else None

    def outcomes(self, name: str, missing: str) -> Floats:
        """Each row's value in an outcome column. It is NaN where it is missing, unless `missing` refuses that."""
        column = measured_column(self.table, name)
        if missing == "refuse":
            cure = "Fill it in or, if it means that nothing happened, set missing to zero."
            column.refuse_rows(Reason.MISSING_VALUE, np.isnan(column.numbers_or_nan), "the value is missing", cure)
        self.table.note_use("summed per user and team", column.name)
        return pick(column.numbers_or_nan, self.order)


def read_interleaved_log(raw: RawTable, columns: Mapping[str, str], limits: Limits) -> InterleavedLog:
    """The log in this table. `columns` holds the caller's names for roles."""
    own = OwnRoles(_SPELLINGS, columns)
    table = with_roles({LOG: raw}, own.other_columns, limits)[LOG]
    own.check_names([table])
    if not len(table):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows. Send a row for each item that was served.", table=LOG)
    user, users = _codes(table["user"])
    request, position, team = (own.column(table, role) for role in ("request", "position", "team"))
    side, teams = _sides(team)
    code, requests = _codes(request)
    order, keys = sorted_by(user.astype(np.int64) * requests + code)
    by_list = Groups.of_runs(keys)
    places = position.keys("Fill it in or drop the row.")
    in_order = compose(order, by_list.order_by(places[order]))
    places = pick(places, in_order)
    is_repeated = np.empty(len(table), bool)
    is_repeated[in_order] = by_list.follows(places[1:] == places[:-1])
    cure = "Send one row for each item of a list, with its outcomes added up, and give each list a request of its own."
    position.refuse_rows(Reason.CONFLICTING_ROWS, is_repeated, "this user's request has the position {} twice", cure)
    return InterleavedLog(table, teams, in_order, group_by(user[order], users)[0], by_list, pick(side, in_order))


def _codes(column: Column) -> tuple[Integers, int]:
    """Each row's id as a code, and the number of ids."""
    ids, (codes,) = code_ids([column])
    return column.per_row(codes), len(ids)


def _sides(column: Column) -> tuple[Integers, list[str]]:
    """Each row's side, and the names of the two teams."""
    codes, names = column.categories
    places = [place for place, name in enumerate(names) if name.strip().casefold() not in _NO_TEAM]
    teams = [names[place] for place in places]
    if len(teams) != 2:
        problem = f"interleaving compares two teams, but it has {listed(teams) if teams else 'none'}."
        column.refuse(Reason.INVALID_VALUE, f'{problem} Log two, and "both" for an item that both rankers wanted.')
    if fault := fault_in(teams):
        column.refuse(Reason.INVALID_VALUE, fault[1], int((codes == places[fault[0]]).argmax()))
    side = np.zeros(len(names), np.int8)
    side[places] = -1, 1
    return side[codes], teams
