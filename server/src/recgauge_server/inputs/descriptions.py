"""The `items` table, as metrics see it: one entry for every item code of the call."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import frozen
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason, listed
from recgauge_server.inputs.features import Features, category_members, find_features, group_members
from recgauge_server.inputs.fold_data import FoldData, MissingTable
from recgauge_server.inputs.item_groups import GroupedItems
from recgauge_server.inputs.train_statistics import AUDIENCES
from recgauge_server.limits import Limits
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.column import Column
from recgauge_server.tables.kinds import ITEMS, TRAIN
from recgauge_server.tables.table import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class _Items:
    """The `items` table, with each kind of description read when it is first needed."""

    coded: CodedTables
    limits: Limits

    @property
    def table(self) -> Table:
        return self.coded.tables[ITEMS]

    @cached_property
    def features(self) -> Features:
        return find_features(self.table)

    @cached_property
    def _item(self) -> Integers:
        return self.coded.item_codes(self.table)

    @cached_property
    def _row(self) -> Integers:
        """Per item: its first row, or one past the table's last."""
        row = np.full(len(self.coded.items), len(self.table))
        row[self._item[::-1]] = np.arange(len(self.table))[::-1]
        return row

    @cached_property
    def _repeats(self) -> tuple[Integers, Integers]:
        """The rows whose item came before, and the row in which it first did."""
        first = self._row[self._item]
        later = np.flatnonzero(first != np.arange(len(first)))
        return later, first[later]

    def _refuse_conflicts(self, column: Column, differs: Flags) -> None:
        """Refuse rows that contradict an earlier row for the same item.

        `differs` has a flag for each of the repeats.
        """
        faulty = np.zeros(len(self.table), bool)
        faulty[self._repeats[0][differs]] = True
        cure = "Keep one row per item, with all its categories in one cell."
        column.refuse_rows(Reason.CONFLICTING_ROWS, faulty, "{} contradicts an earlier row for the same item", cure)

    def per_item(self, column: Column, values: Floats) -> Floats:
        """A number or a vector for each item, from one for each row. An item that has no row gets NaN."""
        later, first = (values[rows] for rows in self._repeats)
        differs = (later != first) & ~(np.isnan(later) & np.isnan(first))
        self._refuse_conflicts(column, differs if differs.ndim == 1 else differs.any(axis=1))
        result = values.take(self._row, axis=0, mode="clip")
        result[self._row == len(values)] = np.nan
        return result

    @cached_property
    def categories(self) -> "csr_array":
        column = self.table["categories"]
        row, category, names = category_members(column, self.limits)
        return self._memberships(column, row, category, len(names))

    def groups(self, name: str, is_padding: Flags) -> GroupedItems:
        column = self.table.by_header(name)
        row, group, names = group_members(self.table, column, self.limits)
        groups = GroupedItems.of(column.name, names, self._memberships(column, row, group, len(names)), ~is_padding)
        if not groups.names:
            column.refuse(Reason.INVALID_VALUE, "it is empty, so no item is in a group. Name another column.")
        return groups

    def _memberships(self, column: Column, row: Integers, category: Integers, count: int) -> "csr_array":
        """A 0/1 matrix shaped (items, count), from the row and the code of each category that the column names."""
        from scipy import sparse

        places = row.astype(np.int32), category
        by_row = sparse.csr_array((np.ones(len(row), bool), places), (len(self.table) + 1, count)).astype(np.float32)
        later, first = (by_row[rows] for rows in self._repeats)
        self._refuse_conflicts(column, np.diff((later != first).indptr) > 0)
        return cast("csr_array", by_row[self._row])

    @cached_property
    def vectors(self) -> Floats:
        parts = self.features.read(self.limits)
        width = sum(values.shape[1] for _, values in parts)
        self.limits.check("max_table_bytes", 8 * width * len(self._row), table=ITEMS)
        vectors = np.hstack([self.per_item(column, values) for column, values in parts])
        vectors[np.isnan(vectors).any(axis=1)] = np.nan
        self.table.read_as["features"] = listed(column.name for column, _ in parts)
        for column, _ in parts:
            self.table.note_use("item features", column.name)
        return frozen(vectors)


@dataclass(frozen=True)
class Descriptions:
    """The items' categories, vectors and audiences. It implements `ItemDescriptions`."""

    data: FoldData

    @property
    def _items(self) -> _Items:
        """The parsed table, which every metric and system of a fold shares."""
        data = self.data
        if not data.has(ITEMS):
            raise MissingTable(ITEMS)
        if not len(data.coded.tables[ITEMS]):
            raise CallError(Reason.EMPTY_TABLE, "it has no rows, so no item is described.", table=ITEMS)
        return data.once(_Items, lambda: _Items(data.coded, data.limits))

    def has(self, name: str) -> bool:
        if name == "audiences":
            return self.data.has(TRAIN)
        if not self.data.has(ITEMS):
            return False
        return bool(self._items.features) if name == "vectors" else self._items.table.has(name)

    @property
    def categories(self) -> "csr_array":
        return _read_only(self._items.categories)

    @property
    def vectors(self) -> Floats:
        return self._items.vectors

    @property
    def columns_in_vectors(self) -> list[str]:
        """The numeric columns that a metric has read as the vectors. Empty if none has, or if there is an embedding."""
        if not (self.data.has(ITEMS) and "features" in self.data.coded.tables[ITEMS].read_as):
            return []
        return [column.name for column in self._items.features.numeric]

    @property
    def audiences(self) -> "csr_array":
        return _read_only(self.data.overall(AUDIENCES))

    def column(self, name: str) -> Floats:
        column = self._items.table[name]
        return frozen(self._items.per_item(column, column.numbers_or_nan))

    def groups(self, name: str) -> GroupedItems:
        items = self._items
        return self.data.once((GroupedItems, name), lambda: items.groups(name, self.data.is_padding))


def _read_only(matrix: Any) -> "csr_array":
    """A matrix that shares these arrays, but cannot change them.

    Their order is settled first, because SciPy would sort them in place.
    """
    matrix.sum_duplicates()
    view = type(matrix)(matrix)
    view.data, view.indices, view.indptr = map(frozen, (matrix.data, matrix.indices, matrix.indptr))
    return cast("csr_array", view)


def descriptions_of(data: FoldData) -> Descriptions:
    return Descriptions(data)
