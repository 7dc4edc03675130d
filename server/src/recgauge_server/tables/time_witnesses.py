"""Reads a partition's timestamps as the whole column would be read.

Whether text holds numbers or dates, whether the day comes first, and the unit of numbers are all
settled by a few values. Each partition finds its own, and then reads its timestamps together with everyone's.
"""

import contextlib
import dataclasses
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_server.errors import CallError
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.raw import Portion, RawTable
from recgauge_server.tables.table import Table
from recgauge_server.tables.timestamps import nanoseconds_per_unit, read_timestamps

_PAST_12 = r"(1[3-9]|[23]\d)"
_TELLING = (
    r"\d",
    r"\d[-/: tT]+\d|\d\.\d+\.\d|[a-zA-Z]{3}",
    r"\d\.|\.\d|\d[eE]",
    rf"(?i)^\s*((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?{_PAST_12}[-/ ] *\d",
    rf"(?i)^\s*((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?\d\d?[-/ ] *{_PAST_12}[-/., ]",
)


def need_witnesses(tables: Sequence[Table]) -> bool:
    """Whether the columns' types and first rows leave anything to settle."""
    try:
        kinds = [table["timestamp"].values.type for table in tables]
    except CallError:
        return False
    if any(map(is_text, kinds)):
        return True
    if len(tables) == 1 or all(map(pa.types.is_temporal, kinds)):
        return False
    return any(map(pa.types.is_temporal, kinds)) or not _start_in_one_unit(tables)


def _start_in_one_unit(tables: Sequence[Table]) -> bool:
    """Whether the first rows of all these tables are at hand, and their numbers count time in one unit."""
    units = set()
    for table in tables:
        start = table.raw.portion.start if table.raw.portion else None
        if start is None or not len(start):
            return False
        try:
            times = read_timestamps(Table(table.key, RawTable(start), table.finder.assigned)["timestamp"])
        except CallError:
            return False
        units.add(nanoseconds_per_unit(times.values.max()))
    return len(units) == 1


def witnesses(table: Table) -> pa.Table:
    return _telling(_numbered(table["timestamp"]))


def fewest(several: Sequence[pa.Table]) -> pa.Table:
    return _telling(pa.concat_tables(several, promote_options="permissive").sort_by("row"))


def _numbered(column: Column) -> pa.Table:
    rows = np.arange(len(column.values)) if column.row_numbers is None else column.row_numbers
    return pa.table({"row": rows, "time": column.values})


def _telling(times: pa.Table) -> pa.Table:
    """The first text of each shape, and the latest time."""
    values = times["time"]
    rows = [
        pc.index(pc.match_substring_regex(values, shape), True).as_py() for shape in _TELLING if is_text(values.type)
    ]
    if len(times):
        with contextlib.suppress(CallError):
            rows.append(read_timestamps(Column("", "", values)).values.argmax())
    return times.take(np.array(sorted(set(rows) - {-1}), int))


def behind(others: pa.Table, table: Table) -> Table:
    """A table of timestamps alone: the witnesses', and then its own."""
    column = table["timestamp"]
    both = pa.concat_tables([others, _numbered(column)], promote_options="permissive")
    data, portion = pa.table({column.name: both["time"]}), Portion(both["row"].to_numpy(), 0)
    return Table(table.key, dataclasses.replace(table.raw, data=data, portion=portion), {"timestamp": column.name})
