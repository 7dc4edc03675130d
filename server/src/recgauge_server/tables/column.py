"""One column's values, read as what its role needs. Every fault names the table, the column and the row."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import frozen, present, unsigned
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.tables.as_text import as_text
from recgauge_server.tables.decimals import with_decimal_points
from recgauge_server.tables.kept import NOTHING_KEPT, Kept
from recgauge_server.tables.null_words import is_null_word
from recgauge_server.tables.plain_numerals import plain_doubles, plain_ids

# Squares and products of larger numbers overflow a double.
_LARGEST = 1e100
_MANY_ROWS = 2**16
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_MINUS_INFINITY = r"(?i)^\s*-inf(inity)?\s*$"


@dataclass(frozen=True)
class Column:
    """One column of a table, which can be read as plain values, as numbers or as categories.

    `from_text`, `decimal_comma`, `decimal` and `date_order` say how it was saved, as in `RawTable`.
    """

    table: str
    name: str
    data: pa.ChunkedArray
    from_text: bool = False
    decimal_comma: bool = False
    decimal: str = ""
    date_order: str = ""
    row_numbers: Integers | None = None
    """Each row's number in the whole table, if this column holds only some of its rows."""
    kept: Kept = NOTHING_KEPT

    def place(self, row: int) -> int:
        """A row's number as messages give it: in the whole table, and counted from 1."""
        return int(row if self.row_numbers is None else self.row_numbers[row]) + 1

    def take(self, rows: Integers) -> "Column":
        """The column with only these rows, which keep their numbers in messages."""
        numbers = rows if self.row_numbers is None else self.row_numbers[rows]
        return replace(self, data=pa.chunked_array([self.values.take(rows)]), row_numbers=numbers)

    def refuse(self, reason: Reason, problem: str, row: int | None = None) -> NoReturn:
        """Fail the call. `row` counts from 0."""
        place = None if row is None else self.place(row)
        raise CallError(reason, problem, table=self.table, column=self.name, row=place)

    def refuse_rows(self, reason: Reason, faulty: Flags, problem: str, cure: str) -> None:
        """Fail the call if any row is flagged. `problem` may hold {} for the first such row's value."""
        if faulty.any():
            row, others = int(faulty.argmax()), int(np.count_nonzero(faulty)) - 1
            noun = "row" if others == 1 else "rows"
            more = f" (and {others:,} more {noun})" if others else ""
            self.refuse(reason, f"{problem.format(_shown(self.values[row]))}{more}. {cure}", row)

    @cached_property
    def runs(self) -> tuple[pa.Array, Integers | None]:
        """The values as one array, and the number of consecutive rows that each stands for.

        The numbers are None unless the column is run-end-coded.
        """
        array = self.data.chunk(0) if self.data.num_chunks == 1 else self.data.combine_chunks()
        if not pa.types.is_run_end_encoded(array.type):
            return array, None
        if array.offset or not len(array) or array.run_ends[-1].as_py() != len(array):
            return pc.run_end_decode(array), None
        return array.values, np.diff(array.run_ends.to_numpy(), prepend=0)

    @property
    def run_lengths(self) -> Integers | None:
        """The number of rows in each run, or None without runs. Unlike `runs`, it need not join the chunks."""
        return self.runs[1] if pa.types.is_run_end_encoded(self.data.type) else None

    @cached_property
    def id_values(self) -> pa.Array:
        """The id of each run of rows, as a whole number in place of its text where that is quick to see."""
        numbers = plain_ids(self.data)
        return self.runs[0] if numbers is None else pa.array(numbers)

    def per_row(self, values: NDArray[Any], rows: slice | None = None) -> NDArray[Any]:
        """Values given for each run, repeated so that there is one for each row, or for each row in a range."""
        lengths = self.run_lengths
        if lengths is None:
            return values[rows or slice(None)]
        if rows is None or rows.stop - rows.start == len(self.data):
            return np.repeat(values, lengths)
        first, last = np.searchsorted(self._run_ends, [rows.start, rows.stop - 1], "right")
        ends_in_range = self._run_ends[first : last + 1].clip(max=rows.stop)
        return np.repeat(values[first : last + 1], np.diff(ends_in_range, prepend=rows.start))

    @cached_property
    def _run_ends(self) -> Integers:
        return np.cumsum(self.runs[1])  # type: ignore[arg-type]

    @cached_property
    def values(self) -> pa.Array:
        """One plain value per row."""
        array, lengths = self.runs
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        if pa.types.is_string_view(array.type):
            array = array.cast(pa.large_string())
        return array if lengths is None else array.take(self.per_row(np.arange(len(array))))

    @cached_property
    def unchecked_numbers(self) -> NDArray[Any]:
        """The values as numbers, in their own type where possible, with NaN for missing values and any infinities."""
        if not self.decimal_comma and self.decimal != "," and (doubles := plain_doubles(self.data)) is not None:
            return frozen(doubles)
        values = self.values
        if is_text(values.type):
            values = self._parse(values)
        elif pa.types.is_decimal(values.type):
            values = _parsed(as_text(values))  # Arrow's own cast does not always give the nearest double.
        elif pa.types.is_boolean(values.type):
            values = values.cast(pa.uint8())
        elif pa.types.is_null(values.type):
            values = values.cast(pa.float64())
        elif not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
            self.refuse(Reason.INVALID_VALUE, f"it holds {values.type}, where numbers are needed.")
        numbers: NDArray[Any] = values.to_numpy(zero_copy_only=False)
        return frozen(numbers)

    @cached_property
    def narrow_numbers(self) -> NDArray[Any]:
        """The values as finite numbers, in their own type where possible, with NaN for missing values."""
        numbers = self.unchecked_numbers
        if numbers.dtype.kind == "f" and self._magnitude == np.inf:
            self.refuse_rows(Reason.INVALID_VALUE, np.isinf(numbers), "{} is infinite", "Send finite numbers.")
        return numbers

    @cached_property
    def _magnitude(self) -> float:
        """The largest value in size, of a column of floats. Missing ones do not count."""
        numbers = self.unchecked_numbers
        return float(max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)))

    def _parse(self, texts: pa.Array) -> pa.Array:
        """Texts as numbers. A word for null is missing, "true" is 1 and "false" is 0. Other words are refused."""
        coded = pc.dictionary_encode(texts)

        def refuse_words(faulty: pa.Array, problem: str, cure: str, reason: Reason = Reason.MALFORMED_TABLE) -> None:
            if pc.any(faulty).as_py():
                self.refuse_rows(reason, np.asarray(faulty.take(coded.indices).fill_null(False)), problem, cure)

        words = pc.utf8_lower(pc.utf8_trim_whitespace(coded.dictionary))
        words = pc.if_else(is_null_word(words, also=[""]), None, words)
        for word, digit in (("true", "1"), ("false", "0")):
            words = pc.if_else(pc.equal(words, word), pa.scalar(digit, words.type), words)
        if self.from_text:
            words = with_decimal_points(words, self.decimal, self.decimal_comma, refuse_words)
        faulty = pc.invert(pc.match_substring_regex(words, _NUMBER))
        refuse_words(faulty, "{} is not a number", "Correct or drop the row.", Reason.INVALID_VALUE)
        return _parsed(words).take(coded.indices)

    def keys(self, cure: str) -> NDArray[Any]:
        """Numbers to sort by, in their own type so that rounding merges no two.

        A missing one is refused with `cure`.
        """
        if self.narrow_numbers.dtype.kind == "f":
            self.refuse_rows(Reason.MISSING_VALUE, np.isnan(self.narrow_numbers), "the value is missing or NaN", cure)
        return self.narrow_numbers

    def scores(self, cure: str) -> NDArray[Any]:
        """Numbers to sort by, like `keys`, among which minus infinity is allowed."""
        numbers = self.unchecked_numbers
        if numbers.dtype.kind == "f":
            self.refuse_rows(Reason.INVALID_VALUE, numbers == np.inf, "{} is infinite", "Send finite numbers.")
            self.refuse_rows(Reason.MISSING_VALUE, np.isnan(numbers), "the value is missing or NaN", cure)
        return numbers

    @cached_property
    def numbers_or_nan(self) -> Floats:
        """The values as doubles, with NaN where one is missing."""
        numbers = self.narrow_numbers.astype(np.float64, copy=False)
        if self.narrow_numbers.dtype == np.float64 and self._magnitude > _LARGEST:
            too_large = (numbers > _LARGEST) | (numbers < -_LARGEST)
            self.refuse_rows(Reason.INVALID_VALUE, too_large, "{} is too large", "Rescale it to under 1e100.")
        return frozen(numbers)

    @cached_property
    def numbers(self) -> Floats:
        """The values as doubles. A missing one is refused."""
        self.keys("Fill it in or drop the row.")
        return self.numbers_or_nan

    @cached_property
    def distinct_numbers(self) -> Floats:
        return frozen(np.unique(self.numbers))

    @cached_property
    def categories(self) -> tuple[Integers, list[str]]:
        """Each row's code, and the distinct values as text.

        The values are in numeric order if all are numbers, and otherwise in the order of their text. A missing value is
        the empty text, and comes last.
        """
        if len(self.data) > _MANY_ROWS and (factored := self._factored()):
            keys, distinct = factored
            codes, names = replace(self, data=pa.chunked_array([distinct]))._categories_by_text()
            return self.per_row(codes.take(keys)), names
        return self._categories_by_text()

    def _factored(self) -> tuple[Integers, pa.Array] | None:
        """Each run's key and the value of each key, so that only the distinct values need to be written as text.

        None unless the column holds whole numbers or has a dictionary, and has no gap.
        """
        values, _ = self.runs
        if values.null_count or not (pa.types.is_integer(values.type) or pa.types.is_dictionary(values.type)):
            return None
        if pa.types.is_dictionary(values.type):
            keys, distinct = values.indices.to_numpy(), values.dictionary
        elif 0 <= np.bitwise_or.reduce(keys := values.to_numpy()) < _MANY_ROWS:
            distinct = pa.array(np.arange(int(keys.max()) + 1))
        else:
            coded = pc.dictionary_encode(values)
            return coded.indices.to_numpy(), coded.dictionary
        is_used = present(keys, len(distinct))
        # A value that no row has takes on one that some row has, so that it adds no category.
        return unsigned(keys), distinct.take(np.where(is_used, np.arange(len(distinct)), is_used.argmax()))

    def _categories_by_text(self) -> tuple[Integers, list[str]]:
        if pa.types.is_nested(self.values.type):
            self.refuse(Reason.INVALID_VALUE, "it holds lists, where one value per row is needed.")
        values = self.values
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values)
        elif self.from_text and is_text(values.type):
            values = pc.utf8_trim_whitespace(values)
        try:
            coded = pc.dictionary_encode(as_text(values).fill_null(""))
        except pa.ArrowException:
            self.refuse(Reason.INVALID_VALUE, f"it holds {values.type}, which cannot be read as text.")
        names = coded.dictionary
        blank = pc.equal(names, "")
        numeric = pc.all(pc.or_(blank, pc.match_substring_regex(names, _NUMBER))).as_py()
        size = pc.if_else(blank, None, names).cast(pa.float64()) if numeric else blank
        ranking = pa.table({"blank": blank, "size": size, "name": names})
        order = pc.sort_indices(ranking, [(name, "ascending") for name in ranking.column_names]).to_numpy()
        return np.argsort(order).astype(np.int32)[coded.indices.to_numpy()], names.take(order).to_pylist()


def end_to_end(pieces: Sequence[pa.Array]) -> pa.Array:
    """The pieces as one array, which holds text if their types differ."""
    if len({piece.type for piece in pieces}) > 1:
        pieces = [piece.cast(pa.large_string()) for piece in pieces]
    return pa.concat_arrays(pieces)


def _parsed(numerals: pa.Array) -> pa.Array:
    """Numerals as doubles, or as 64-bit integers if all are whole and a double would round some."""
    doubles = numerals.cast(pa.float64())
    if pc.any(pc.greater_equal(pc.abs(doubles), 2.0**53)).as_py():
        digits = pc.replace_substring_regex(numerals, r"^\+|\.0*$", "")
        for kind in (pa.int64(), pa.uint64()):
            with contextlib.suppress(pa.ArrowInvalid):
                return digits.cast(kind)
    return doubles


def holds_minus_infinity(data: pa.ChunkedArray) -> bool:
    """Whether any cell is minus infinity, as a number or as text. The other cells may hold anything."""
    for chunk in data.chunks:
        values = chunk.values if pa.types.is_run_end_encoded(chunk.type) else chunk
        values = values.dictionary if pa.types.is_dictionary(values.type) else values
        if pa.types.is_floating(values.type) and np.isneginf(values.to_numpy(zero_copy_only=False)).any():
            return True
        if is_text(values.type) and pc.any(pc.match_substring_regex(values, _MINUS_INFINITY)).as_py():
            return True
    return False


def _shown(value: pa.Scalar) -> str:
    """A cell's value as a message shows it."""
    if is_text(value.type):
        return quoted(value)
    return "the time" if pa.types.is_temporal(value.type) else str(value)[:60]


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))
