"""The slices `items.COLUMN`."""

from typing import Self

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.inputs.features import category_members
from recgauge_server.inputs.fold_data import FoldData, MissingTable
from recgauge_server.inputs.segment_order import declared_order, in_segment_order, is_interval
from recgauge_server.inputs.segments import Segments, places_among
from recgauge_server.inputs.slices.slicer import ItemSlicer, PassOverParts, Preview
from recgauge_server.limits import Limits
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.kinds import ITEMS

PREFIX = "items."


class ItemColumn(ItemSlicer):
    """Items by their values in a column of `items`. An item may have several, in one cell or in several rows."""

    @classmethod
    def from_data(cls, column: str, over_parts: PassOverParts, preview: Preview) -> Self:
        if ITEMS not in preview.tables:
            raise MissingTable(ITEMS, f"segmenting by {column}")
        cells = preview.tables[ITEMS].by_header(column.removeprefix(PREFIX))
        names = _members(cells, preview.limits)[2]
        preview.limits.check("max_segments", len(names), table=ITEMS)
        about = "Items by their values in this column. An item with several values is in each of those segments."
        return cls(Segments(column, in_segment_order(names, declared_order(cells)), kind="items", description=about))

    def of_items(self, data: FoldData) -> tuple[Groups, Integers]:
        return data.folds.once(self.column, lambda: self._read(data))

    def _read(self, data: FoldData) -> tuple[Groups, Integers]:
        table, items, count = data.coded.tables[ITEMS], len(data.coded.items), len(self.names)
        rows, codes, names = _members(table.by_header(self.column.removeprefix(PREFIX)), data.limits)
        described = data.coded.item_codes(table)[rows].astype(np.int64)
        others = np.setdiff1d(np.arange(items), described)
        pairs = np.union1d(described * count + places_among(names, self.names)[codes], others * count + count - 1)
        return Groups.of_sizes(np.bincount(pairs // count, minlength=items)), pairs % count


def _members(column: Column, limits: Limits) -> tuple[Integers, Integers, list[str]]:
    """The row and the code of every value, and the values' names. The comma in a bin's name separates nothing."""
    if is_text(column.values.type):
        codes, names = column.categories
        if declared_order(column) or all(map(is_interval, filter(None, names))):
            rows = np.flatnonzero(np.array(list(map(bool, names)), bool)[codes])
            return rows, codes[rows], list(filter(None, names))
    return category_members(column, limits)
