"""Turns `Column` messages, in one batch or many, into an Arrow table.

Narrow types, dictionaries and runs are kept, so a table takes little more memory than its messages.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NoReturn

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
    """A table that arrives in batches of rows. Limits are checked as it grows, before anything is expanded."""

    def __init__(self, table: str, limits: Limits) -> None:
        self._table = table
        self._limits = limits
        self._columns: list[_ColumnBatches] = []
        self._names: list[str] = []

    def add(self, batch: Sequence[table_pb2.Column]) -> None:
        """Appends one batch, which must have the columns of the first, all of one length."""
        if not batch:
            return
        self._limits.check("max_table_columns", len(batch), table=self._table)
        names = [column.name for column in batch]
        if not self._columns:
            self._columns, self._names = [_ColumnBatches(self._table, name) for name in names], names
        if names != self._names:
            problem = f"a batch has the columns {listed(names)}, but the first had {listed(self._names)}."
            raise CallError(Reason.MALFORMED_TABLE, problem, table=self._table)
        first = self._columns[0]
        for batches, column in zip(self._columns, batch, strict=True):
            if not _has_only_a_name(column):
                batches.add(column)
            if batches.rows != first.rows:
                batches.refuse(
                    f"it has {batches.rows:,} rows, but {listed([first.name])} has {first.rows:,}. "
                    "Send one value per row in every column.",
                    min(batches.rows, first.rows) + 1,
                )
        self._limits.check("max_table_rows", first.rows, table=self._table)
        self._limits.check("max_table_bytes", self._size(), table=self._table)

    def finish(self) -> pa.Table:
        """The table of all the batches."""
        arrays, size = [], self._size()
        for batches in self._columns:
            known = batches.size
            arrays.append(batches.array())
            size += batches.size - known
            self._limits.check("max_table_bytes", size, table=self._table)
        return pa.Table.from_arrays(arrays, self._names)

    def _size(self) -> int:
        return sum(batches.size for batches in self._columns)


def _has_only_a_name(column: table_pb2.Column) -> bool:
    """Whether the column adds nothing, as most do in a batch that brings another column's dictionary."""
    fields = column.ListFields()
    return len(fields) == 1 and fields[0][0].name == "name"


class _Kind(NamedTuple):
    """What must be the same in every batch of a column."""

    coding: Literal["texts", "codes", "numbers"]
    is_list: bool
    time_unit: int


@dataclass
class _ColumnBatches:
    """One column's batches. Text is held as positions in `texts`, whether or not it came with a dictionary."""

    table: str
    name: str
    rows: int = 0
    size: int = 0
    """Its bytes once expanded, as far as they are known."""
    kind: _Kind | None = None
    """None until a batch has rows."""
    values: list[NDArray[Any]] = field(default_factory=list)
    lengths: list[Integers | None] = field(default_factory=list)
    """Per batch: the lengths of its runs or of its lists, or None if it has one value per row."""
    missing: list[Integers] = field(default_factory=list)
    texts: list[pa.Array] = field(default_factory=list)
    text_count: int = 0
    is_ordered: bool = False

    def refuse(self, problem: str, row: int | None = None) -> NoReturn:
        raise CallError(Reason.MALFORMED_TABLE, problem, table=self.table, column=self.name, row=row)

    def add(self, column: table_pb2.Column) -> None:
        values = self._values(column)
        self.is_ordered |= column.ordered
        is_list = column.HasField("list_lengths")
        lengths = self._lengths(column, len(values))
        if lengths is None:
            rows = len(values)
        elif is_list:
            rows = len(lengths)
        else:
            rows = int(lengths.sum())
        if column.missing_rows:
            missing = np.array(column.missing_rows, np.int64)
            if missing.min() < 0 or missing.max() >= rows:
                self.refuse(f"missing_rows must be from 0 to {rows - 1:,}, counted within the batch.")
            self.missing.append(missing + self.rows)
        if rows:
            kind = _Kind(self._coding(column), is_list, column.time_unit)
            if self.kind is not None and self.kind != kind:
                self.refuse("its type changes between batches. Code it in one way throughout.", self.rows + 1)
            self.kind = kind
            self.values.append(values)
            self.lengths.append(lengths)
            self.rows += rows
            self.size += max(rows, len(values)) * values.itemsize

    def _coding(self, column: table_pb2.Column) -> Literal["texts", "codes", "numbers"]:
        if column.texts:
            return "texts"
        return "codes" if self.texts else "numbers"

    def _values(self, column: table_pb2.Column) -> NDArray[Any]:
        """A batch's numbers or, for text, its positions in `texts`, to which its new texts are added."""
        forms = [form for form in (column.texts, column.numbers, column.integers, column.HasField("packed")) if form]
        if len(forms) > 1 or (column.texts and column.dictionary):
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
        """The numbers in packed bytes. `what` names the field in errors."""
        data, kind = packed.data, PACKED_TYPES.get(packed.type)
        if kind is None or len(data) % kind.itemsize:
            self.refuse(f"{what} needs a type, and a whole number of values of that type.")
        return np.frombuffer(data, kind)

    def _lengths(self, column: table_pb2.Column, count: int) -> Integers | None:
        """A batch's run lengths or list lengths, checked against its `count` values, or None if it has neither."""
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
        """The whole column as an Arrow array. The batches are released."""
        if self.kind is None:
            return pa.array([], pa.int64())
        coding, is_list, unit = self.kind
        if coding == "numbers" and self.texts:
            self.refuse("a dictionary follows batches of plain numbers. Send it with the first batch.")
        mask = None
        if self.missing:
            mask = np.zeros(self.rows, bool)
            mask[np.concatenate(self.missing)] = True
        parts, lengths = self.values, self.lengths
        self.values, self.lengths = [], []
        if is_list:
            offsets = np.append(0, _joined_lengths(parts, lengths).cumsum())
            flat = self._typed(parts, unit, mask=None, runs=None)
            return pa.LargeListArray.from_arrays(offsets, flat, mask=None if mask is None else pa.array(mask))
        runs_halve_it = 2 * sum(map(len, parts)) <= self.rows
        if mask is None and runs_halve_it:
            runs = _joined_lengths(parts, lengths)
            return pa.RunEndEncodedArray.from_arrays(runs.cumsum(), self._typed(parts, unit, mask=None, runs=runs))
        expanded = [part if own is None else np.repeat(part, own) for part, own in zip(parts, lengths, strict=True)]
        return self._typed(expanded, unit, mask, runs=None)

    def _typed(self, parts: list[NDArray[Any]], unit: int, mask: Any, runs: Integers | None) -> pa.Array:
        """The batches' values joined into one array of numbers, times or texts. `mask` flags the missing ones."""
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
        """A dictionary array of the texts at these positions. Their expanded bytes are added to `size`."""
        if codes.min(initial=0) < 0 or codes.max(initial=0) >= self.text_count:
            self.refuse(f"positions in the dictionary must be from 0 to {self.text_count - 1:,}.")
        texts = pa.concat_arrays(self.texts)
        sizes = pc.binary_length(texts).to_numpy()
        # Short texts cannot expand far, so they are spared the count.
        if sizes.max() > 64:
            self.size += int(sizes[codes].sum() if runs is None else sizes[codes] @ runs)
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=mask), texts, ordered=self.is_ordered, safe=False)


def _joined_lengths(parts: Sequence[NDArray[Any]], lengths: Sequence[Integers | None]) -> Integers:
    """The lengths of all the batches, end to end. A batch that gave none has a length of 1 for each value."""
    pairs = zip(parts, lengths, strict=True)
    return np.concatenate([np.ones(len(part), np.int64) if own is None else own for part, own in pairs])
