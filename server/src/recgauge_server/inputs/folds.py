"""The `fold` column, by which the results of cross-validation come in one request."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups, group_by
from recgauge_server.arrays.stretches import Order, in_order_of
from recgauge_server.errors import Reason, listed
from recgauge_server.inputs.runs import TrainingRuns
from recgauge_server.inputs.split_times import SplitTimes
from recgauge_server.limits import Limits
from recgauge_server.tables.coded import CodedTables, Rows
from recgauge_server.tables.kinds import TEST, TRAIN, TableKey
from recgauge_server.tables.table import Table

Value = TypeVar("Value")


def fold_names(coded: CodedTables, limits: Limits) -> list[str]:
    """The names of the folds in `test` or, if it has none, in the models' output. Empty without folds."""
    tables = [table for key, table in coded.tables.items() if key.kind.traits.names_folds and table.has("fold")]
    leading = [table for table in tables if table.key == TEST] or tables
    names = list(dict.fromkeys(name for table in leading for name in table["fold"].categories[1]))
    limits.check("max_folds", len(names))
    return names


@dataclass
class Folds:
    """Each table's rows, whole and by fold. A table without the column serves every fold."""

    coded: CodedTables
    names: list[str]
    times: SplitTimes
    runs: TrainingRuns
    _rows: dict[TableKey, Rows] = field(default_factory=dict)
    _divisions: dict[TableKey, tuple[Groups, Integers] | None] = field(default_factory=dict)
    _built: dict[object, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        """The number of folds to score, which is 1 without a `fold` column."""
        return max(len(self.names), 1)

    def once(self, key: object, build: Callable[[], Value]) -> Value:
        """What `build` returns, built only once for all the folds."""
        if key not in self._built:
            self._built.setdefault(key, build())
        return cast(Value, self._built[key])

    def rows(self, key: TableKey, fold: int, *, keep: bool = True) -> Rows:
        """A table's rows in one fold. With `keep`, the grouping of the whole table is kept for the other folds."""
        whole = self._rows[key] if key in self._rows else self.coded.rows(self.coded.tables[key])
        if keep:
            self._rows[key] = whole
        return whole.take(self.select(whole.table, whole.origin, fold))

    def select(self, table: Table, order: Order, fold: int) -> Integers | None:
        """The places in `order` that hold the fold's rows, ascending; None for all."""
        if table.key not in self._divisions:
            self._divisions[table.key] = self._divide(table, order)
        if (division := self._divisions[table.key]) is None:
            return None
        groups, places = division
        return places[groups.offsets[fold] : groups.offsets[fold + 1]]

    def _divide(self, table: Table, order: Order) -> tuple[Groups, Integers] | None:
        if not self.names or not len(table) or not table.has("fold"):
            return None
        column = table["fold"]
        codes, names = column.categories
        position = {name: place for place, name in enumerate(self.names)}
        if table.key == TRAIN and position.keys().isdisjoint(names):
            # The caller labelled one table by fold, and sent the rows outside the test fold as train.
            return None
        fold = np.array([position.get(name, -1) if name else -1 for name in names], np.int32)[codes]
        column.refuse_rows(
            Reason.INVALID_VALUE,
            fold < 0,
            "{} is not a fold of the test set",
            f"The folds are {listed(filter(None, self.names))}. Name them alike in every table.",
        )
        groups, places = group_by(in_order_of(fold, order), len(self.names))
        return groups, np.arange(groups.rows) if places is None else places
