"""The tables that one evaluation sees, and the inputs built from them: each at most once, when first needed."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from recgauge_server.errors import CallError, Reason
from recgauge_server.grouping import Groups, pick
from recgauge_server.inputs import pairs
from recgauge_server.inputs.judgements import Judgements
from recgauge_server.inputs.lists import JoinedLists, OrderedLists
from recgauge_server.inputs.ordering import in_order
from recgauge_server.tables.coded import CodedTables, Rows
from recgauge_server.tables.table import Table

_COLUMNS = {
    "test": "user and item",
    "train": "user and item",
    "recommendations": "user, item and rank or score",
    "predictions": "user, item and prediction",
}


class MissingTable(CallError):
    def __init__(self, table: str, needer: str = "") -> None:
        problem = f"{needer or 'the call'} needs this table. Send it, with the columns {_COLUMNS[table]}."
        super().__init__(Reason.MISSING_TABLE, problem, table=table)
        self._needer = needer

    def needed_by(self, metric: str) -> "MissingTable":
        return MissingTable(self.table, f"{self._needer} of {metric}" if self._needer else metric)


@dataclass
class Ground:
    """What every system is judged against."""

    coded: CodedTables
    _rows: dict[str, Rows] = field(default_factory=dict)
    _judgements: dict[float | None, Judgements] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        return name in self.coded.tables

    def rows(self, name: str) -> Rows:
        if name not in self._rows:
            if not self.has(name):
                raise MissingTable(name)
            self._rows[name] = self.coded.rows(self.coded.tables[name])
        return self._rows[name]

    def judgements(self, threshold: float | None) -> Judgements:
        if threshold not in self._judgements:
            self._judgements[threshold] = Judgements(self.rows("test"), threshold)
        return self._judgements[threshold]


@dataclass(frozen=True)
class ListRules:
    order: str
    ties: str
    exclude_seen: bool


@dataclass
class Scene:
    """One system's output on that ground."""

    ground: Ground
    depth: int | None
    """The largest cut-off that any metric asks for; None if one wants whole lists."""
    built_lists: dict[ListRules, OrderedLists] = field(default_factory=dict)
    _joined: dict[tuple[ListRules, float | None], JoinedLists] = field(default_factory=dict)

    @property
    def recommendations(self) -> Rows:
        return self.ground.rows("recommendations")

    def lists(self, rules: ListRules) -> OrderedLists:
        if rules not in self.built_lists:
            rows = self.recommendations
            has_list = rows.groups.sizes > 0
            if rules.exclude_seen:
                if not self.ground.has("train"):
                    raise MissingTable("train", "the option exclude_seen")
                rows = rows.without(rows.join(self.ground.rows("train"))[0])
            ordered, tied = in_order(rows, self.ground.coded, rules.order, rules.ties)
            self.built_lists[rules] = OrderedLists(ordered, tied, self.depth, has_list)
        return self.built_lists[rules]

    def ranked_lists(self, rules: ListRules, threshold: float | None) -> JoinedLists:
        if (rules, threshold) not in self._joined:
            self._joined[rules, threshold] = JoinedLists(self.lists(rules), self.ground.judgements(threshold))
        return self._joined[rules, threshold]

    @cached_property
    def pairs(self) -> pairs.JoinedPairs:
        ground = self.ground
        if not ground.has("predictions"):
            raise MissingTable("predictions")
        table = ground.coded.tables["predictions"]
        has_ids = table.has("user") and table.has("item")
        if table.has("rating") and not (ground.has("test") and has_ids):
            return _on_their_own(table, ground.coded)
        if not ground.has("test"):
            raise CallError(
                Reason.MISSING_TABLE,
                "predictions need the true ratings. Send this table, with the columns user, item and rating, "
                "or add a rating column to predictions.",
                table="test",
            )
        return pairs.joined(ground.rows("predictions"), ground.rows("test"))


def _on_their_own(table: Table, coded: CodedTables) -> pairs.JoinedPairs:
    if not len(table):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so there is nothing to score.", table=table.name)
    has_users = table.has("user")
    groups, order = coded.by_user(table) if has_users else (Groups(np.arange(len(table) + 1)), None)
    item = pick(coded.item_codes(table), order) if table.has("item") else None
    return pairs.self_contained(pairs.Source(table, order), groups, item, has_users)
