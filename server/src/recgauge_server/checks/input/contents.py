"""What the checks of unread columns share: the sample of `test`, and ways to tell what a column holds."""

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups, pick
from recgauge_server.arrays.hashing import combine, scramble
from recgauge_server.checks.row_sample import RowSample, sample_rows
from recgauge_server.errors import CallError
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.kinds import TEST, TableKey
from recgauge_server.tables.roles import LIST_BY

_NEARLY_NONE = 0.05


def sample_of_outcomes(data: FoldData, rows: Rows) -> RowSample | None:
    """A sample of a table of outcomes, with the columns that are neither ids nor grades; None if it has none."""
    positions = rows.table.positions_besides("user", "item", "fold", "rating", "relevance", LIST_BY)
    if not positions:
        return None
    if rows.table.key == TEST:  # Every system shares it.
        return data.once(RowSample, lambda: sample_rows(data, rows, positions))
    return sample_rows(data, rows, positions)


def unread_columns(sample: RowSample, key: TableKey, run: ScoringRun) -> list[Column]:
    """The sample's columns that the call did not read."""
    unread = {header for table in run.tables if table.key == key for header in table.unread}
    return [column for column in sample.columns if column.name in unread]


def numbers_in(column: Column) -> Floats | None:
    """A column's numbers, with NaN where one is missing; None if it holds anything else."""
    try:
        return column.numbers_or_nan
    except CallError:
        return None


def distinct_count(column: Column) -> int:
    return len(column.values.unique())


def labels_in(column: Column) -> Integers:
    """A hash of each cell. As with ids, the number 7 and the text "7" have the same one."""
    coded = column.values.dictionary_encode(null_encoding="encode")
    return pick(Ids(_as_texts(coded.dictionary).fill_null("")).hashes, coded.indices.to_numpy())


def _as_texts(values: pa.Array) -> pa.Array:
    """Each value as text, which is the same whatever the width of a number or the unit of a timestamp."""
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("us", values.type.tz), safe=False).cast(pa.int64())
    elif pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        values = values.cast(pa.float64())
        with contextlib.suppress(pa.ArrowInvalid):  # Unless they are all whole.
            values = values.cast(pa.int64())
    return values.cast(pa.large_string(), safe=False)  # Bytes need not be valid text to be hashed.


def together(first: NDArray[Any], *others: NDArray[Any]) -> Integers:
    """A key for each row, which two rows share if they agree in every one of these arrays of whole numbers."""
    keys = scramble(first)
    for other in others:
        keys = combine(keys, scramble(other))
    return keys


def is_decided_by(keys: Integers, labels: Integers) -> bool | None:
    """Whether rows with one key have one label, as an item has one price. None if too few keys repeat to tell.

    It counts the pairs of rows that share a key and differ in their label, against the number that chance would give.
    """
    rows, sharing_key = len(keys), _equal_pairs(keys)
    if not sharing_key:
        return None
    differing = sharing_key - _equal_pairs(together(keys, labels))
    by_chance = sharing_key * (1 - _equal_pairs(labels) / max(rows * (rows - 1) / 2, 1))
    if not differing and by_chance <= 1:
        return None
    return differing <= _NEARLY_NONE * by_chance


def _equal_pairs(keys: Integers) -> int:
    counts = Groups.of_runs(np.sort(keys)).sizes
    return int((counts * (counts - 1)).sum()) // 2
