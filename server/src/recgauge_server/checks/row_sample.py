"""A sample of whole users, for checks that judge a column by what it holds.

The sample is the users whose ids have the lowest hashes. So it does not depend on the order of the rows, and the
samples of several folds or parts merge into the very sample that the whole table would give.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.arrays.hashing import combine, scramble
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.taking import take_rows

MOST_USERS = 2_000
MOST_ROWS = 10_000
"""No user joins once the sample has this many rows."""
_LONGEST_TEXT = 100
_BYTES = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
_PLAIN = (is_text, pa.types.is_primitive, pa.types.is_decimal, *_BYTES)


@dataclass(frozen=True)
class RowSample:
    """The rows of some users, with some of their table's columns."""

    user: Integers
    """The hash of each row's user."""
    item: Integers
    list_key: Integers
    """A hash of each row's user, fold and `list_by` value, which the rows of one list share."""
    headers: Sequence[str]
    cells: RawTable
    """A column for each header. They are named by number, since headers may repeat."""

    def __len__(self) -> int:
        return len(self.user)

    @property
    def columns(self) -> list[Column]:
        raw = self.cells
        return [
            Column("", header, data, raw.from_text, raw.decimal_comma, raw.decimal)
            for header, data in zip(self.headers, raw.data.columns, strict=True)
        ]


def sample_rows(data: FoldData, rows: Rows, positions: Sequence[int]) -> RowSample:
    """A sample of one fold's rows, with the columns at these positions, except any that hold lists or records."""
    users, lists = data.coded.users, data.coded.lists
    by_user = lists.joined_by_user(rows.groups) if data.coded.is_by_list(rows.table) else rows.groups
    present = np.flatnonzero(by_user.sizes)
    chosen = present[_lowest(users.hashes[present], by_user.sizes[present])]
    groups = Groups.of_sizes(by_user.sizes[chosen])
    taken = groups.spread(by_user.starts[chosen]) + groups.places()
    source = rows.source_of(taken)
    table = rows.table
    cells = {at: _cells(table.peek(at), source) for at in positions}
    cells = {at: values for at, values in cells.items() if values is not None}
    user = groups.spread(users.hashes[chosen])
    list_key = combine(user, scramble(np.array([data.fold])))
    if lists.names is not None and lists.name is not None and data.coded.is_by_list(table):
        own_list = np.searchsorted(rows.groups.offsets, taken, "right") - 1
        list_key = combine(list_key, lists.names.hashes[lists.name[own_list]])
    raw = replace(table.raw, data=pa.table({str(at): values for at, values in cells.items()}), portion=None)
    return RowSample(user, rows.item[taken], list_key, [table.headers[at] for at in cells], raw)


def merged_samples(samples: Sequence[RowSample]) -> RowSample:
    """The sample of several folds or parts together."""
    filled = [sample for sample in samples if len(sample)]
    if len(filled) < 2:
        return (filled or samples)[0]
    user = np.concatenate([each.user for each in filled])
    item = np.concatenate([each.item for each in filled])
    list_key = np.concatenate([each.list_key for each in filled])
    hashes, sizes = np.unique(user, return_counts=True)
    kept = np.flatnonzero(user <= hashes[_lowest(hashes, sizes)[-1]])
    data = pa.concat_tables([each.cells.data for each in filled], promote_options="permissive")
    cells = replace(filled[0].cells, data=take_rows(data, kept))
    return RowSample(user[kept], item[kept], list_key[kept], filled[0].headers, cells)


def _lowest(hashes: Integers, sizes: Integers) -> Integers:
    """The places of the users who are in the sample, by ascending hash. `sizes` are their numbers of rows."""
    places = np.argpartition(hashes, MOST_USERS)[:MOST_USERS] if len(hashes) > MOST_USERS else np.arange(len(hashes))
    places = places[np.argsort(hashes[places])]
    rows_before = np.cumsum(sizes[places]) - sizes[places]
    return places[rows_before < MOST_ROWS]


def _cells(column: Column, rows: Integers) -> pa.Array | None:
    """These rows' plain values, without decoding the others; None unless they are numbers, text or times."""
    values, lengths = column.runs
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    if not any(is_kind(kind) for is_kind in _PLAIN) or pa.types.is_interval(kind):
        return None
    if pa.types.is_string_view(kind):
        values = column.values
    elif lengths is not None:
        rows = np.searchsorted(np.cumsum(lengths), rows, "right")
    values = values.take(rows)
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_float16(kind):  # Older versions of Arrow cannot tell which of these are equal.
        values = values.cast(pa.float32())
    return pc.utf8_slice_codeunits(values.cast(pa.large_string()), 0, _LONGEST_TEXT) if is_text(kind) else values
