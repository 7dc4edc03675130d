"""A request's tables, with their ids coded once against the same users and items."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays import kernels, parallel
from recgauge_server.arrays.grouping import Array, Groups, pick
from recgauge_server.arrays.stretches import Moved, Order, grouped, grouped_by_stretch, in_order_of, row_numbers
from recgauge_server.caching import cached_property
from recgauge_server.tables.column import holds_minus_infinity
from recgauge_server.tables.ids import Ids, code_ids
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.list_index import ListIndex, Stretches, code_lists
from recgauge_server.tables.roles import LIST_BY
from recgauge_server.tables.table import Table


@dataclass(frozen=True)
class Rows:
    """Some rows of a table, with a group for every list of the request in code order, or for every user."""

    table: Table
    groups: Groups
    item: Integers
    item_count: int
    origin: Order
    """Which of the table's rows these are."""

    def __len__(self) -> int:
        return self.groups.rows

    @property
    def source(self) -> Integers | None:
        """Each row's position in the table; None if these are all its rows, in its own order."""
        return row_numbers(self.origin)

    def source_of(self, rows: Integers) -> Integers:
        """The position in the table of each of these rows."""
        positions = row_numbers(self.origin, rows)
        assert positions is not None
        return positions

    def own(self, values: Array) -> Array:
        """These rows' entries of an array that has one for each row of the table."""
        return in_order_of(values, self.origin)

    def numbers(self, name: str) -> Floats:
        """These rows' values in the column with this role or name."""
        return self.own(self.table[name].numbers)

    def take(self, rows: Integers | None, groups: Groups | None = None) -> "Rows":
        """The rows at these positions, or all of them for None.

        `groups` says how the result is grouped by user. It may be left out if the positions ascend.
        """
        if rows is None:
            return self
        formed = self.groups.among(rows) if groups is None else groups
        return Rows(self.table, formed, pick(self.item, rows), self.item_count, self.source_of(rows))

    def first(self, count: int | None) -> tuple["Rows", Moved | None]:
        """The first `count` rows of each group, and which of these rows they are; None if they are all."""
        cut = self.groups.cut_to(count)
        if cut is None:
            return self, None
        kept = Moved(cut, self.groups.starts)
        origin = kept if self.origin is None else self.source_of(kept.rows)
        return Rows(self.table, kept.stretches, kept.apply(self.item), self.item_count, origin), kept

    def join(self, other: "Rows") -> tuple[Integers, Integers]:
        """The rows whose user and item are in `other` too, ascending, and the first such row there."""

        def joined(some: slice) -> tuple[Integers, Integers]:
            return kernels.join(
                self.groups.offsets[some], self.item, other.groups.offsets[some], other.item, self.item_count
            )

        parts = parallel.each(joined, self._shares, len(self))
        rows, other_rows = (np.concatenate(each) if len(each) > 1 else each[0] for each in zip(*parts, strict=True))
        return rows, other_rows

    @property
    def _shares(self) -> list[slice]:
        """The offsets of the groups, divided among the threads."""
        return [slice(share.start, share.stop + 1) for share in parallel.shares(len(self.groups))]

    @cached_property
    def repeated(self) -> Integers:
        """The rows whose user and item came in an earlier row, ascending."""
        offsets, item, count = self.groups.offsets, self.item, self.item_count
        if not any(
            parallel.each(lambda some: kernels.has_repeats(offsets[some], item, count), self._shares, len(self))
        ):
            return np.empty(0, np.int64)
        return np.flatnonzero(kernels.repeats(offsets, item, count))

    def regrouped(self, groups: Groups) -> "Rows":
        """The same rows in the same order, in other groups."""
        return self if groups is self.groups else dataclasses.replace(self, groups=groups)

    def without(self, rows: Integers) -> "Rows":
        """All the rows but those at these positions."""
        return self.take(np.delete(np.arange(len(self)), rows)) if len(rows) else self


@dataclass(frozen=True)
class KnownItems:
    """The items of all the partitions, so that an item has one code in each."""

    ids: Ids
    of_tables: Mapping[TableKey, Integers] = dataclasses.field(default_factory=dict)
    """The codes of any table that every partition holds whole, which need not be found again."""


class CodedTables:
    """A request's tables, in which each user and each item has the same integer code everywhere."""

    def __init__(self, tables: Mapping[TableKey, Table], known: KnownItems | None = None) -> None:
        """Codes the ids of every table. If items are `known`, they include all those of the tables."""
        self.tables = tables
        self._known = known
        self.rows_in_all = sum(map(len, tables.values()))
        # Items come first, since they are usually the longer job, and only this thread's job can be shared out further.
        (self.items, self._item_runs), (self.users, self._user_runs) = parallel.each(
            self._code, ("item", "user"), self.rows_in_all
        )
        self.lists, self._stretches = self._code_lists()

    def _code_lists(self) -> tuple[ListIndex, dict[TableKey, Stretches]]:
        """All the lists and, for each table that has the `list_by` column, its rows' lists."""
        tables = [table for key, table in self.tables.items() if key.kind.traits.is_by_list and table.has(LIST_BY)]
        if not tables:
            return ListIndex(self.users), {}
        index, codes = code_lists(self.users, list(map(self.user_codes, tables)), [table[LIST_BY] for table in tables])
        return index, {table.key: own for table, own in zip(tables, codes, strict=True)}

    def tables_with(self, role: str) -> list[Table]:
        """The tables that hold ids of users, or of items."""
        return [table for key, table in self.tables.items() if role in key.kind.traits.id_roles and table.has(role)]

    def _code(self, role: str) -> tuple[Ids, dict[TableKey, Integers]]:
        """All the users or all the items, and each table's codes for them: one for each run of rows."""
        known = self._known if role == "item" else None
        done = known.of_tables if known else {}
        keys = [table.key for table in self.tables_with(role) if table.key not in done]
        ids, codes = code_ids([self.tables[key][role] for key in keys], known.ids if known else None)
        for key in done:
            self.tables[key][role]  # The column counts as read.
        return ids, {**done, **dict(zip(keys, codes, strict=True))}

    def run_codes(self, table: Table, role: str) -> Integers:
        """The user or item of each run of rows, for when it matters only which ones occur."""
        return (self._user_runs if role == "user" else self._item_runs)[table.key]

    def user_codes(self, table: Table, rows: slice | None = None) -> Integers:
        """Each row's user, in the table's own order."""
        return table["user"].per_row(self._user_runs[table.key], rows)

    def item_codes(self, table: Table) -> Integers:
        """Each row's item, in the table's own order."""
        return table["item"].per_row(self._item_runs[table.key])

    def list_hashes(self, table: Table, rows: slice) -> Integers:
        """The hash of the id in the `list_by` column, for each row in a range of the table."""
        return self.lists.name_hashes[self._stretches[table.key].lists_of(rows)]

    def _by_user(self, table: Table) -> tuple[Groups, Order]:
        """A group for every user, and the order of the table's rows that forms them."""
        lengths, runs = table["user"].run_lengths, self._user_runs[table.key]
        if lengths is None:
            return grouped(runs, len(self.users))
        return grouped_by_stretch(Groups.of_sizes(lengths), runs, len(self.users))

    def is_by_list(self, table: Table) -> bool:
        """Whether the table's rows are grouped by list. With one list per user, every table's are."""
        if not self.lists.are_named or table.key in self._stretches:
            return True
        return table.key.kind.traits.is_by_list and not len(table)

    def grouped(self, table: Table) -> tuple[Groups, Integers | None]:
        """A group for every list if the table names lists, else for every user; and the order that forms them."""
        groups, order = self._grouped(table)
        return groups, row_numbers(order)

    def _grouped(self, table: Table) -> tuple[Groups, Order]:
        if stretches := self._stretches.get(table.key):
            return grouped_by_stretch(stretches.rows, stretches.list, len(self.lists))
        return self._by_user(table)

    def rows(self, table: Table) -> Rows:
        """The rows of a table of user-item pairs, in the groups of `grouped`. A table with no rows needs no columns.

        In a model's lists, a score of minus infinity means "not recommended", so its row is left out.
        """
        if not len(table):
            nobody = Groups.of_sizes(np.zeros(len(self.lists if self.is_by_list(table) else self.users), np.int64))
            return Rows(table, nobody, np.empty(0, np.int32), len(self.items), None)
        groups, order = self._grouped(table)
        rows = Rows(table, groups, in_order_of(self.item_codes(table), order), len(self.items), order)
        if table.key.kind.traits.is_ranked and _has_masked_scores(table):
            return rows.without(np.flatnonzero(rows.own(np.isneginf(table["score"].unchecked_numbers))))
        return rows


def _has_masked_scores(table: Table) -> bool:
    """Whether any score is minus infinity. Looking does not count as reading the column, which ranks make needless."""
    found = table.finder.with_role("score")
    return len(found) == 1 and holds_minus_infinity(table.raw.data.column(found[0]))
