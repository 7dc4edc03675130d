"""The slices that come from the held-out rows: `test.COLUMN`, `day`, `week`, `month` and `fold`."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.fold_data import FoldData, MissingTable
from recgauge_server.inputs.segment_order import declared_order, in_segment_order
from recgauge_server.inputs.segments import Segments, places_among
from recgauge_server.inputs.slices.slicer import ListSlicer, PassOverParts, Preview, RowSlicer
from recgauge_server.statistics.units import Units
from recgauge_server.tables import time_witnesses
from recgauge_server.tables.kinds import TEST, Kind, TableKey
from recgauge_server.tables.table import Table
from recgauge_server.tables.timestamps import nanoseconds_per_unit, read_timestamps

PREFIX = "test."
PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
"""How a segment of each period is named."""
_NANOSECONDS_PER_DAY = 86_400 * 10**9


class TestColumn(RowSlicer):
    """Held-out rows by their value in one column."""

    @classmethod
    def from_data(cls, column: str, over_parts: PassOverParts, preview: Preview) -> Self:
        header = column.removeprefix(PREFIX)
        keys = _holders(column, preview, lambda table: _has_header(table, header))
        declared = declared_order(preview.tables[keys[0]].by_header(header))
        names = _distinct(over_parts, keys, lambda table, data: table.by_header(header).categories[1])
        about = "Held-out rows by their value in this column."
        return cls(Segments(column, in_segment_order(names, declared), kind="test", description=about))

    def of_rows(self, table: Table, data: FoldData) -> Integers:
        def read() -> Integers:
            codes, names = table.by_header(self.column.removeprefix(PREFIX)).categories
            return places_among(names, self.names)[codes]

        return data.folds.once((self.column, table.key), read)

    def can_read(self, table: Table) -> bool:
        return _has_header(table, self.column.removeprefix(PREFIX))


@dataclass(frozen=True)
class PeriodSlicer(RowSlicer):
    """Held-out rows by the day, the ISO week or the month of their timestamp, in UTC."""

    witnesses: Mapping[TableKey, pa.Table]
    """A few of each table's timestamps from all the parts, which settle how each part reads its own."""

    @classmethod
    def from_data(cls, column: str, over_parts: PassOverParts, preview: Preview) -> Self:
        keys = _holders(column, preview, lambda table: table.has("timestamp"))
        found = zip(*over_parts(functools.partial(_witnesses, keys)), strict=True)
        witnesses = dict(zip(keys, map(time_witnesses.fewest, found), strict=True))
        names = _distinct(over_parts, keys, lambda table, data: _periods(column, table, witnesses, data)[1])
        about = f"Held-out rows by the {column} of their timestamp, in UTC."
        return cls(Segments(column, in_segment_order(names), kind="time", description=about), witnesses)

    def of_rows(self, table: Table, data: FoldData) -> Integers:
        def read() -> Integers:
            codes, names = _periods(self.column, table, self.witnesses, data)
            return places_among(names, self.names)[codes]

        return data.folds.once((self.column, table.key), read)

    def can_read(self, table: Table) -> bool:
        return table.has("timestamp")


class FoldSlicer(ListSlicer):
    """Each fold of a cross-validation by itself."""

    @classmethod
    def from_data(cls, column: str, over_parts: PassOverParts, preview: Preview) -> Self:
        if not preview.fold_names:
            problem = "segmenting by fold needs this column. Add it, or leave fold out of segment_by."
            raise CallError(Reason.MISSING_COLUMN, problem, table=TEST, column="fold")
        return cls(Segments(column, in_segment_order(preview.fold_names), kind="fold", description="Each fold alone."))

    def of_lists(self, data: FoldData, lists: Integers, units: Units) -> Integers:
        return np.full(len(lists), self.names.index(data.folds.names[data.fold]), np.int32)


def test_columns(segment_by: Sequence[str]) -> list[str]:
    """The columns of `test` that these entries name."""
    return [column.removeprefix(PREFIX) for column in segment_by if column.startswith(PREFIX)]


def _has_header(table: Table, header: str) -> bool:
    return table.has(header) or bool(table.finder.named(header))


def _holders(column: str, preview: Preview, can_read: Callable[[Table], bool]) -> list[TableKey]:
    """The tables whose rows are sliced: `test`, and predictions that have their own ratings."""
    rated = [key for key, table in preview.tables.items() if key.kind is Kind.PREDICTIONS and table.has("rating")]
    if TEST in preview.tables:
        return [TEST, *(key for key in rated if can_read(preview.tables[key]))]
    if not rated:
        raise MissingTable(TEST, f"segmenting by {column}")
    return rated


def _distinct(
    over_parts: PassOverParts, keys: list[TableKey], names_in: Callable[[Table, FoldData], list[str]]
) -> set[str]:
    """The segments' names in these tables, over all the parts."""

    def of_part(folds: Iterator[FoldData]) -> set[str]:
        data = next(folds)
        names = {name for key in keys for name in names_in(data.coded.tables[key], data)} - {""}
        data.limits.check("max_segments", len(names), table=keys[0])
        return names

    return set[str]().union(*over_parts(of_part))


def _witnesses(keys: list[TableKey], folds: Iterator[FoldData]) -> list[pa.Table]:
    tables = next(folds).coded.tables
    return [time_witnesses.witnesses(tables[key]) for key in keys]


def _periods(
    period: str, table: Table, witnesses: Mapping[TableKey, pa.Table], data: FoldData
) -> tuple[Integers, list[str]]:
    """Each row's code, and the name of each code's period. Several codes may have one name."""
    codes, days = data.folds.once((PeriodSlicer, table.key), lambda: _days(table, witnesses[table.key]))
    return codes, [day.strftime(PERIODS[period]) for day in days]


def _days(table: Table, witnesses: pa.Table) -> tuple[Integers, list[date]]:
    """Each row's code, and the distinct days."""
    if not len(table):
        return np.empty(0, np.int32), []
    times = read_timestamps(time_witnesses.behind(witnesses, table)["timestamp"])
    unit = 1 if times.are_dates else nanoseconds_per_unit(times.values.max())
    column, values = table["timestamp"], times.values[len(witnesses) :]
    if unit is None:
        problem = f"its numbers do not count from 1970, so they have no days. Send dates, or segment by {PREFIX}COLUMN."
        column.refuse(Reason.INVALID_VALUE, problem)
    column.refuse_rows(Reason.INVALID_VALUE, values < -(2**63) // unit, "{} is before 1678", "Correct or drop the row.")
    coded = pa.array((values // (_NANOSECONDS_PER_DAY // unit)).astype(np.int32)).dictionary_encode()
    return coded.indices.to_numpy(), coded.dictionary.cast(pa.date32()).to_pylist()
