"""Reads the tables that stand beside a log: policies, as probabilities or as plain lists, and predicted rewards."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import group_by, sort_keys
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs.ordering import order_role
from recgauge_server.policies.keys import KeyIndex, Keys, id_keys, position_keys, positions_in, repeats
from recgauge_server.policies.log import PolicyLog
from recgauge_server.policies.lookup import ItemValues, Policy
from recgauge_server.tables.column import Column
from recgauge_server.tables.kinds import Kind
from recgauge_server.tables.own_roles import OwnRoles
from recgauge_server.tables.roles import plain
from recgauge_server.tables.table import Table

_ROUNDING = 1e-3
"""How far past 1 the probabilities of a slot may add up, since files hold them rounded."""


@dataclass(frozen=True)
class Predictions:
    """One metric's predicted rewards. An item that has none has NaN."""

    table: str
    rewards: ItemValues


@dataclass(frozen=True)
class TableReader:
    """Reads tables whose slots must be found in this log."""

    log: PolicyLog
    own: OwnRoles

    def policy(self, table: Table) -> Policy:
        """The policy in a table of probabilities, or of plain lists."""
        keys = self._keys(table)
        if self.own.has(table, "probability"):
            column = self.own.column(table, "probability")
            probability = _probabilities(column)
            position = self._positions(table) if self.own.has(table, "position") else None
        else:
            column, probability = table["item"], np.ones(len(table))
            problem = "{} comes twice in one list"
            cure = "Send each item once. If a user has several lists, add the log's column of requests."
            column.refuse_rows(Reason.CONFLICTING_ROWS, repeats(keys.joint(keys.by_role)), problem, cure)
            position = self._list_positions(table, keys)
        keys, position = self._with_positions(table, keys, position)
        slot_roles = _slot_roles(keys)
        _refuse_repeats(table, keys)
        _check_totals(column, keys.joint(slot_roles), probability)
        shown = np.flatnonzero(probability)
        return Policy(
            slot_roles, keys.take(shown), probability[shown], None if position is None else position[shown], shown
        )

    def predictions(self, table: Table, lead: str) -> dict[str, Predictions]:
        """The predictions of each metric that the table has a column for. One that names no metric is for `lead`."""
        columns = {metric: _predicted(table, metric, metric == lead) for metric in self.log.metrics}
        found = {metric: column for metric, column in columns.items() if column is not None}
        if not found:
            return {}
        keys = self._keys(table)
        # A rank among predictions orders them, and is no position.
        has_position = "position" in table.read_as or self._has_literal_position(table)
        if has_position and "position" in self.log.roles:
            keys = keys.with_role("position", position_keys(self._positions(table)))
        _refuse_repeats(table, keys)
        slot_roles = _slot_roles(keys)
        index, _ = KeyIndex.of(keys.joint([*slot_roles, "item"]))
        for metric, column in found.items():
            table.note_use(f"predicts {metric}", column.name)
        return {
            metric: Predictions(table.name, ItemValues(slot_roles, index, np.append(column.numbers_or_nan, np.nan)))
            for metric, column in found.items()
        }

    def _keys(self, table: Table) -> Keys:
        """The keys of the table's items, and of its users and requests if it has them."""
        if not len(table):
            raise CallError(Reason.EMPTY_TABLE, "it has no rows. Send a row for each item.", table=table.name)
        columns = {"user": table["user"]} if table.has("user") else {}
        if self.own.has(table, "request"):
            columns["request"] = self.own.column(table, "request")
        for role, column in columns.items():
            if role not in self.log.roles:
                cure = (
                    f'Add it to the log, or name it there: columns={{"log.{role}": NAME}}, or --column log.{role}=NAME.'
                )
                column.refuse(Reason.MISSING_COLUMN, f"the log has no {role} to match it with. {cure}")
        return Keys(len(table), {role: id_keys(column) for role, column in {**columns, "item": table["item"]}.items()})

    def _has_literal_position(self, table: Table) -> bool:
        return self.own.is_named(table, "position") or bool(table.finder.with_spelling(("position", "pos", "slot")))

    def _positions(self, table: Table) -> Integers:
        """The column of positions, which must be numbered as the log's are."""
        column = self.own.column(table, "position")
        positions = positions_in(column)
        if "position" not in self.log.roles:
            return positions
        top, cure = int(positions.min()), "Number them as the log does."
        if top < self.log.positions.start:
            problem = "the positions start at 0, but the log has no position 0"
            column.refuse_rows(Reason.INVALID_VALUE, positions == 0, problem, cure)
        if top > 0 and self.log.positions.start == 0:
            problem = f"the positions start at {top:,}, but the log's start at 0. {cure}"
            column.refuse(Reason.INVALID_VALUE, problem, int(positions.argmin()))
        return positions

    def _list_positions(self, table: Table, keys: Keys) -> Integers:
        """The position of each item of plain lists: as given, or else counted from the log's top one."""
        role = order_role(table, "rank")
        is_ordered_anew = role is not None and table.has_surely(role) and not self.own.is_named(table, "position")
        if self._has_literal_position(table) and not is_ordered_anew:
            return self._positions(table)
        index, lists = KeyIndex.of(keys.joint(_slot_roles(keys)))
        order_keys: Integers
        if role is None:
            _refuse_unnamed_probabilities(table)
            table.note_use("lists in the order of the rows")
            order_keys = np.arange(len(table))
        elif role == "rank":
            order_keys = sort_keys(table["rank"].keys("Drop the row or give it a rank."))
            is_tied = repeats(keys.with_role("rank", position_keys(order_keys)).joint([*_slot_roles(keys), "rank"]))
            cure = "Give each item a rank of its own. If a user has several lists, add the log's column of requests."
            table["rank"].refuse_rows(Reason.CONFLICTING_ROWS, is_tied, "one list has the rank {} twice", cure)
        else:
            order_keys = ~sort_keys(table["score"].scores("Drop the row or give it a score."))
        groups, by_list = group_by(lists, len(index))
        by_list = np.arange(len(table)) if by_list is None else by_list
        positions = np.empty(len(table), np.int64)
        positions[by_list[groups.order_by(order_keys[by_list])]] = groups.places()
        return positions + (self.log.positions.start if "position" in self.log.roles else 1)

    def _with_positions(self, table: Table, keys: Keys, position: Integers | None) -> tuple[Keys, Integers | None]:
        """The keys with the positions among them, and the positions. A log that has none shows one item at a time."""
        if position is None:
            return keys, None
        if "position" in self.log.roles:
            return keys.with_role("position", position_keys(position)), position
        if (later := np.flatnonzero(position != position.min())).size:
            problem = (
                "it fills a second position, but the log has no positions, so each of its rows is a choice of one "
                "item. Add the positions to the log, or send only the top position."
            )
            raise CallError(Reason.INVALID_VALUE, problem, table=table.name, row=int(later[0]) + 1)
        return keys, None


def _slot_roles(keys: Keys) -> Sequence[str]:
    return [role for role in keys.by_role if role != "item"]


def _probabilities(column: Column) -> Floats:
    chances = column.numbers
    cure = "Send chances from 0 to 1. If these only order the items, name the column score."
    column.refuse_rows(Reason.INVALID_VALUE, (chances < 0) | (chances > 1 + _ROUNDING), "{} is not a probability", cure)
    return chances


def _refuse_repeats(table: Table, keys: Keys) -> None:
    alike = "".join(f" and {role}" for role in _slot_roles(keys))
    cure = "Keep one, or add the log's column of users, requests or positions that tells them apart."
    problem = (
        f"the item {{}} has an earlier row with the same item{alike}" if alike else "the item {} has an earlier row"
    )
    table["item"].refuse_rows(Reason.CONFLICTING_ROWS, repeats(keys.joint(keys.by_role)), problem, cure)


def _check_totals(column: Column, slots: Integers, probability: Floats) -> None:
    """Refuse a slot whose probabilities add up to more than 1, at the row that takes them past it."""
    _, codes = KeyIndex.of(slots)
    totals = np.bincount(codes, probability)
    if (faulty := np.flatnonzero(totals > 1 + _ROUNDING)).size:
        rows = np.flatnonzero(codes == faulty[0])
        row = int(rows[(np.cumsum(probability[rows]) > 1 + _ROUNDING).argmax()])
        problem = (
            f"with this row the probabilities of one position add up to more than 1, and in all to "
            f"{totals[faulty[0]]:.6g}. A position shows one item, so divide them by their sum, or add the log's column "
            "of users, requests or positions that tells them apart."
        )
        column.refuse(Reason.INVALID_VALUE, problem, row)


def _refuse_unnamed_probabilities(table: Table) -> None:
    """Refuse to go by the order of the rows beside a column that may well hold the policy's probabilities."""
    for at, header in enumerate(table.headers):
        if at in table.reading.positions or plain(header).startswith("predicted"):
            continue
        try:
            numbers = table.peek(at).unchecked_numbers
        except CallError:
            continue
        if ((numbers >= 0) & (numbers <= 1)).all() and ((numbers > 0) & (numbers < 1)).any():
            problem = (
                f'it looks like probabilities. If so, name it: columns={{"probability": {quoted(header)}}}, or '
                "--column probability=NAME. If these are plain lists, give them a rank or a score."
            )
            table.peek(at).refuse(Reason.AMBIGUOUS_COLUMN, problem)


def _predicted(table: Table, metric: str, is_lead: bool) -> Column | None:
    """The column that predicts a metric. A table of predictions must have one for the leading metric."""
    is_required = is_lead and table.key.kind is Kind.PREDICTIONS
    if is_lead and "prediction" in table.finder.assigned:
        return table["prediction"]
    found = table.finder.with_spelling([f"predicted{plain(metric)}"])
    if is_lead and not found:
        found = table.finder.with_spelling(["predictedreward"])
    if found:
        return table.at(table.finder.only(found, f"predicted_{metric}"))
    return table["prediction"] if is_required else None
