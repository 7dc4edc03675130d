"""From `Column` messages, in one batch or many, to an Arrow table. Codings are kept, so narrow stays narrow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recgauge.v1 import table_pb2
from recgauge_plugin import Integers
from recgauge_server.errors import CallError, Reason, listed
from recgauge_server.limits import Limits

PACKED_TYPES = {
    number: np.dtype(name.removeprefix("PACKED_TYPE_").lower()).newbyteorder("<")
    for name, number in table_pb2.PackedType.items()
    if number
}
TIME_UNITS = {
    table_pb2.TIME_UNIT_SECONDS: "s",
    table_pb2.TIME_UNIT_MILLISECONDS: "ms",
    table_pb2.TIME_UNIT_MICROSECONDS: "us",
    table_pb2.TIME_UNIT_NANOSECONDS: "ns",
}


class Batches:
    """Collects a table. Limits are checked as it grows, before anything is expanded."""

    def __init__(self, table: str, limits: Limits) -> None:
        self._table = table
        self._limits = limits
        self._columns: list[_Pieces] = []

    def add(self, batch: Sequence[table_pb2.Column]) -> None:
        if not batch:
            return
        self._limits.check("max_table_columns", len(batch), table=self._table)
        names = [column.name for column in batch]
        self._columns = self._columns or [_Pieces(self._table, name) for name in names]
        if names != (earlier := [pieces.name for pieces in self._columns]):
            problem = f"a batch has the columns {listed(names)}, but the first had {listed(earlier)}."
            raise CallError(Reason.MALFORMED_TABLE, problem, table=self._table)
        first = self._columns[0]
        for pieces, column in zip(self._columns, batch, strict=True):
            pieces.add(column)
            if pieces.rows != first.rows:
                pieces.refuse(
                    f"it has {pieces.rows:,} rows, but {listed([first.name])} has {first.rows:,}. "
                    "Send one value per row in every column.",
                    min(pieces.rows, first.rows) + 1,
                )
        self._limits.check("max_table_rows", first.rows, table=self._table)
        self._check_size()

    def finish(self) -> pa.Table:
        arrays = []
        for pieces in self._columns:
            arrays.append(pieces.array())
            self._check_size()
        return pa.Table.from_arrays(arrays, [pieces.name for pieces in self._columns])

    def _check_size(self) -> None:
        self._limits.check("max_table_bytes", sum(pieces.size for pieces in self._columns), table=self._table)


@dataclass
class _Pieces:
    """One column's batches. Text of either coding is held as codes into one list."""

    table: str
    name: str
    rows: int = 0
    size: int = 0
    """Its bytes once expanded, as far as they are known."""
    kind: tuple[str, bool, int] | None = None
    values: list[NDArray[Any]] = field(default_factory=list)
    lengths: list[Integers | None] = field(default_factory=list)
    """Of runs or, in a column of lists, of the lists."""
    missing: list[Integers] = field(default_factory=list)
    texts: list[pa.Array] = field(default_factory=list)
    text_count: int = 0

    def refuse(self, problem: str, row: int | None = None) -> NoReturn:
        raise CallError(Reason.MALFORMED_TABLE, problem, table=self.table, column=self.name, row=row)

    def add(self, column: table_pb2.Column) -> None:
        values = self._values(column)
        is_list = column.HasField("list_lengths")
        lengths = self._lengths(column, len(values))
        rows = len(values) if lengths is None else len(lengths) if is_list else int(lengths.sum())
        if column.missing_rows:
            missing = np.array(column.missing_rows, np.int64)
            if missing.min() < 0 or missing.max() >= rows:
                self.refuse(f"missing_rows must be from 0 to {rows - 1:,}, counted within the batch.")
            self.missing.append(missing + self.rows)
        if rows:
            kind = ("texts" if column.texts else "codes" if self.texts else "numbers", is_list, column.time_unit)
            if (self.kind or kind) != kind:
                self.refuse("its type changes between batches. Code it in one way throughout.", self.rows + 1)
            self.kind = kind
            self.values.append(values)
            self.lengths.append(lengths)
            self.rows += rows
            self.size += max(rows, len(values)) * values.itemsize

    def _values(self, column: table_pb2.Column) -> NDArray[Any]:
        forms = (column.texts, column.numbers, column.integers, column.HasField("packed"))
        if sum(map(bool, forms)) > 1 or (column.texts and column.dictionary):
            self.refuse("set only one of texts, numbers, integers and packed. A dictionary goes with the last two.")
        if texts := column.texts or column.dictionary:
            self.texts.append(pa.array(list(texts), pa.large_string()))
            self.text_count += len(texts)
            self.size += self.texts[-1].nbytes
        if column.texts:
            return np.arange(self.text_count - len(texts), self.text_count)
        if column.HasField("packed"):
            return self._unpack(column.packed, "packed")
        return np.array(column.numbers, np.float64) if column.numbers else np.array(column.integers, np.int64)

    def _unpack(self, packed: table_pb2.Packed, what: str) -> NDArray[Any]:
        data, kind = packed.data, PACKED_TYPES.get(packed.type)
        if kind is None or len(data) % kind.itemsize:
            self.refuse(f"{what} needs a type, and a whole number of values of that type.")
        return np.frombuffer(data, kind)

    def _lengths(self, column: table_pb2.Column, count: int) -> Integers | None:
        coded = [name for name in ("run_lengths", "list_lengths") if column.HasField(name)]
        if not coded:
            return None
        lengths = self._unpack(getattr(column, coded[0]), coded[0])
        if len(coded) > 1 or lengths.dtype.kind == "f" or lengths.max(initial=0) >= 2**31:
            self.refuse("set only one of run_lengths and list_lengths, to whole numbers under 2^31.")
        if coded == ["run_lengths"] and (len(lengths) != count or lengths.min(initial=1) < 1):
            self.refuse(f"run_lengths must hold a length of at least 1 for each of the {count:,} values.")
        if coded == ["list_lengths"] and (lengths.sum() != count or lengths.min(initial=0) < 0):
            self.refuse(f"list_lengths must add up to the {count:,} values, and none may be negative.")
        return lengths.astype(np.int64)

    def array(self) -> pa.Array:
        if self.kind is None:
            return pa.array([], pa.int64())
        coding, is_list, unit = self.kind
        if coding == "numbers" and self.texts:
            self.refuse("a dictionary follows batches of plain numbers. Send it with the first batch.")
        mask = None
        if self.missing:
            mask = np.zeros(self.rows, bool)
            mask[np.concatenate(self.missing)] = True
        pieces = list(zip(self.values, self.lengths, strict=True))
        self.values, self.lengths = [], []
        if is_list or (mask is None and 2 * sum(len(values) for values, _ in pieces) <= self.rows):
            lengths = np.concatenate([np.ones(len(values), np.int64) if n is None else n for values, n in pieces])
            flat = self._typed([values for values, _ in pieces], unit, None, None if is_list else lengths)
            if is_list:
                offsets = np.append(0, lengths.cumsum())
                return pa.LargeListArray.from_arrays(offsets, flat, mask=None if mask is None else pa.array(mask))
            return pa.RunEndEncodedArray.from_arrays(lengths.cumsum(), flat)
        return self._typed([values if n is None else np.repeat(values, n) for values, n in pieces], unit, mask, None)

    def _typed(self, parts: list[NDArray[Any]], unit: int, mask: Any, runs: Integers | None) -> pa.Array:
        values = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if values.dtype.kind == "f" and all(part.dtype.kind != "f" for part in parts):
            # NumPy joins signed and unsigned 64-bit integers as floats, which would merge ids.
            if any(part.min(initial=0) < 0 for part in parts):
                self.refuse("it mixes negative and unsigned 64-bit numbers. Use one type, or text.")
            values = np.concatenate(parts, dtype=np.uint64, casting="unsafe")
        if (self.texts or unit) and values.dtype.kind == "f":
            self.refuse("with a dictionary or a time_unit, the values must be whole numbers.")
        if self.texts:
            return self._text(values if mask is None else np.where(mask, 0, values), mask, runs)
        if not unit:
            return pa.array(values, mask=mask)
        if unit not in TIME_UNITS:
            self.refuse(f"{unit} is not a TimeUnit.")
        return pa.array(values.astype(np.int64), pa.timestamp(TIME_UNITS[unit]), mask=mask)  # type: ignore[index]

    def _text(self, codes: Integers, mask: Any, runs: Integers | None) -> pa.Array:
        if codes.min(initial=0) < 0 or codes.max(initial=0) >= self.text_count:
            self.refuse(f"positions in the dictionary must be from 0 to {self.text_count - 1:,}.")
        texts = pa.concat_arrays(self.texts)
        sizes = pc.binary_length(texts).to_numpy()
        # Short texts cannot expand far, so they are spared the count.
        if sizes.max() > 64:
            self.size += int(sizes[codes].sum() if runs is None else sizes[codes] @ runs)
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=mask), texts, safe=False)
