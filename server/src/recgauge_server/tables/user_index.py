"""Codes the users of one table, and finds those of another among them with one hash lookup for each row."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Integers
from recgauge_server.arrays import joining_kernels
from recgauge_server.arrays.joining_kernels import NOBODY
from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import Ids, code_ids, plain_numbers


@dataclass(frozen=True)
class UserIndex:
    """Distinct ids, coded in the order in which they first appeared. Ids match as they do in `code_ids`."""

    slots: Integers
    """A hash table of the ids if all are whole numbers, and otherwise of their places in `texts`."""
    texts: Ids | None
    count: int

    @classmethod
    def of(cls, column: Column) -> tuple["UserIndex", Integers]:
        """The index of a column's ids, and each row's code."""
        keys, texts = plain_numbers(column), None
        if keys is None:
            ids, (runs,) = code_ids([column])
            if pa.types.is_integer(ids.values.type):
                keys = ids.values.to_numpy()[runs]
            else:
                keys, texts = runs.astype(np.int64), ids
        slots = np.full((1 << (3 * len(keys) // 2).bit_length(), 2), NOBODY, np.int64)
        codes = np.empty(len(keys), np.int32)
        count = joining_kernels.insert(slots, keys, codes)
        return cls(slots, texts, int(count)), column.per_row(codes)

    def find(self, column: Column) -> Integers:
        """Each row's code, or `NOBODY` if its id is not in the index."""
        keys = plain_numbers(column) if self.texts is None else None
        if keys is not None:
            return column.per_row(self._codes(keys))
        ids, (runs,) = code_ids([column])
        if self.texts is not None:
            found = pc.index_in(ids.texts, self.texts.texts).cast(pa.int64())
        else:
            found = _as_numbers(ids)
        codes = self._codes(found.fill_null(0).to_numpy())
        codes[np.asarray(found.is_null())] = NOBODY
        return column.per_row(codes[runs])

    def recoded(self, codes: Integers) -> "UserIndex":
        """The index in which the id that had the code c has `codes[c]`. None of those may be `NOBODY`."""
        slots = self.slots.copy()
        slots[:, 1] = np.append(codes, NOBODY).take(slots[:, 1])
        return UserIndex(slots, self.texts, self.count)

    def _codes(self, keys: Integers) -> Integers:
        codes = np.empty(len(keys), np.int32)
        joining_kernels.find(self.slots, keys, codes)
        return codes


def _as_numbers(ids: Ids) -> pa.Array:
    """Each id as a 64-bit integer, or null if it is not spelt as one."""
    if pa.types.is_integer(ids.values.type):
        return ids.values
    wide = pa.decimal128(19)
    is_whole = pc.match_substring_regex(ids.texts, r"^(0|-?[1-9]\d{0,18})$")
    numbers = pc.if_else(is_whole, ids.texts, None).cast(wide)
    least, most = (pa.scalar(end, wide) for end in (-(2**63), 2**63 - 1))
    fits = pc.and_(pc.greater_equal(numbers, least), pc.less_equal(numbers, most))
    return pc.if_else(fits, numbers, None).cast(pa.int64())
