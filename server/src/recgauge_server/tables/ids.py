"""Dense codes for user and item ids.

Integer 42, float 42.0 and text "42" are one id; "0042" is another. Codes follow the ids' own order (as
numbers if all are whole numbers, else as text), so they do not depend on the order of rows.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays import id_kernels, kernels, parallel
from recgauge_server.arrays.grouping import Groups, present, sorted_by, unsigned
from recgauge_server.arrays.hashing import scramble
from recgauge_server.caching import cached_property
from recgauge_server.errors import Reason
from recgauge_server.tables.as_text import as_text, is_bytes
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.kept import HoldsArrays
from recgauge_server.tables.null_words import is_null_word

# Whole ids index a lookup table directly if it would have no more than this many entries per row.
_SPARSEST_LOOKUP = 4
_SMALL_LOOKUP = 2**16
_MANY_RUNS = 2**16
_HASH_TABLE_BITS = (19, 22)  # The first table stays in the processor's cache, and holds 262,144 ids.
_NEARLY_ALL = 0.98  # If so many of the first rows have an id of their own, the larger table would fill up too.
_HASHED_AT_ONCE = 2**15
_PADDING = " \t\r\n\u00a0\ufeff"
_SAVED_AS_QUANTITY = r"(?i)^(\d([.,]\d+)?e\+\d+|[1-9]\d{0,2}([,. '\x{a0}\x{202f}]\d{3})+|\d+\.0+)$"


@dataclass(frozen=True)
class Ids:
    """The distinct ids of a request, in the order of their codes."""

    values: pa.Array

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[type["Ids"], tuple[pa.Array]]:
        """Send the ids to another process without what was cached about them."""
        return Ids, (self.values,)

    def as_column(self) -> Column:
        return Column("", "", pa.chunked_array([self.values]))

    def among(self, texts: Sequence[str]) -> Flags:
        """Whether each id is spelt as one of these texts."""
        if not texts:
            return np.zeros(len(self), bool)
        return np.asarray(pc.is_in(self.texts, pa.array(texts, pa.large_string())))

    @cached_property
    def texts(self) -> pa.Array:
        """Each id as text."""
        return self.values.cast(pa.large_string())

    @cached_property
    def hashes(self) -> Integers:
        """64 well-mixed bits per id, which depend on its text alone."""
        if not len(self):
            return np.empty(0, np.uint64)
        if pa.types.is_int64(self.values.type):
            return hashes_of_numbers(self.values.to_numpy())
        _, offsets, characters = self.texts.buffers()
        bounds = np.frombuffer(offsets, np.int64)[self.texts.offset :][: len(self) + 1]
        return scramble(kernels.hash_texts(bounds, np.frombuffer(characters, np.uint8)))

    @cached_property
    def text_ranks(self) -> Integers:
        """Each id's place when all are sorted as text."""
        return np.argsort(pc.sort_indices(self.texts).to_numpy())

    @cached_property
    def number_ranks(self) -> Integers:
        """Ranks in numeric order for the ids that are whole numbers, and -1 for the others."""
        if pa.types.is_integer(self.values.type):
            return np.arange(len(self))
        is_whole = np.asarray(pc.match_substring_regex(self.texts, r"^-?\d{1,38}$"))
        numbers = self.texts.filter(is_whole).cast(pa.decimal128(38))
        ranks = np.full(len(self), -1)
        ranks[is_whole] = np.argsort(pc.sort_indices(numbers).to_numpy())
        return ranks


def hashes_of_numbers(ids: Integers) -> Integers:
    """The `Ids.hashes` of 64-bit whole numbers."""
    hashes = np.empty(len(ids), np.uint64)

    def fill(share: slice) -> None:
        for start in range(share.start, share.stop, _HASHED_AT_ONCE):
            rows = slice(start, min(start + _HASHED_AT_ONCE, share.stop))
            id_kernels.hash_numerals(ids[rows], hashes[rows])
            hashes[rows] = scramble(hashes[rows])

    parallel.each(fill, parallel.shares(len(ids)), len(ids))
    return hashes


@dataclass(frozen=True)
class _Factored(HoldsArrays):
    """One column's distinct ids, and a small integer key for each run of rows.

    The id `distinct[i]` has the key `used_keys[i]`. A whole id may be listed more than once, under different keys.
    """

    distinct: pa.Array
    used_keys: Integers
    keys: Integers

    @property
    def nbytes(self) -> int:
        return int(self.distinct.nbytes + self.used_keys.nbytes + self.keys.nbytes)

    def detached(self) -> "_Factored":
        # Only the keys can be a view of the column, and such a view is read-only.
        return _Factored(self.distinct, self.used_keys, np.require(self.keys, requirements=["WRITEABLE"]))


def code_ids(columns: Sequence[Column], known: Ids | None = None) -> tuple[Ids, list[Integers]]:
    """The ids in all these columns, and each column's codes: one for each of its `runs`.

    If ids are `known`, among which are all of these, the codes are theirs.
    """
    factored = [column.kept.get(column.data, "ids", functools.partial(_factor, column)) for column in columns]
    distinct, codes_in_union = _union([part.distinct for part in factored])
    ids = Ids(distinct)
    if known is not None:
        ids, codes_in_union = known, _places_among(ids, known)[codes_in_union]
    codes, start = [], 0
    for part in factored:
        code_of_key = np.zeros(int(part.used_keys.max(initial=0)) + 1, np.int32)
        code_of_key[part.used_keys] = codes_in_union[start : start + len(part.distinct)]
        start += len(part.distinct)
        codes.append(_looked_up(code_of_key, part.keys))
    return ids, codes


def plain_numbers(column: Column) -> Integers | None:
    """The id of each run of rows, if the column holds integers that need no check."""
    values = column.id_values
    if not pa.types.is_integer(values.type) or pa.types.is_uint64(values.type) or values.null_count:
        return None
    numbers: Integers = values.to_numpy().astype(np.int64, copy=False)
    return numbers


def has_no_repeats(column: Column) -> bool:
    """Whether every row has an id of its own."""
    values = column.id_values
    if len(values) < len(column.data):
        return False
    if (numbers := plain_numbers(column)) is None:
        return len(code_ids([column])[0]) == len(values)
    ascending = numbers.astype(np.uint32 if 0 <= np.bitwise_or.reduce(numbers) < 2**32 else np.int64)
    ascending.sort()
    return bool((ascending[1:] != ascending[:-1]).all())


def _union(arrays: Sequence[pa.Array]) -> tuple[pa.Array, Integers]:
    all_whole = all(pa.types.is_int64(values.type) for values in arrays)
    return _union_of_numbers(arrays) if all_whole else _union_of_texts(arrays)


def _union_of_numbers(arrays: Sequence[pa.Array]) -> tuple[pa.Array, Integers]:
    """The distinct numbers in ascending order, and the place among them of each entry of the arrays, end to end."""
    entries = np.concatenate([np.empty(0, np.int64), *(values.to_numpy() for values in arrays)])
    order: Integers
    if np.count_nonzero(entries[1:] < entries[:-1]) < len(arrays):  # Each array ascends, and a stable sort merges them.
        order = np.argsort(entries, kind="stable")
    else:
        order, _ = sorted_by(entries)
    equal = Groups.of_runs(entries[order])
    places = np.empty(len(order), np.int32)
    places[order] = equal.owners
    return pa.array(entries[order[equal.starts]]), places


def _union_of_texts(arrays: Sequence[pa.Array]) -> tuple[pa.Array, Integers]:
    """The distinct values as sorted text, and the place among them of each entry of the arrays, end to end."""
    coded = pc.dictionary_encode(pa.concat_arrays([values.cast(pa.large_string()) for values in arrays]))
    order = pc.sort_indices(coded.dictionary).to_numpy()
    return coded.dictionary.take(order), np.argsort(order).astype(np.int32)[coded.indices.to_numpy()]


def _looked_up(lookup: Integers, keys: Integers) -> Integers:
    """`lookup[keys]`, computed on several threads."""
    codes = np.empty(len(keys), np.int32)
    parallel.each(lambda rows: kernels.look_up(lookup, keys[rows], codes[rows]), parallel.shares(len(keys)), len(keys))
    return codes


def _factor(column: Column) -> _Factored:
    """A column's distinct ids and its keys. Small whole ids are their own keys, and others get one each."""
    values = column.id_values
    if not len(values):
        return _Factored(pa.array([], pa.int64()), np.empty(0, np.int64), np.empty(0, np.int64))
    if values.null_count:
        _refuse_missing(column, values.is_null())
    if pa.types.is_integer(values.type):
        keys = values.to_numpy()
        # The bitwise OR of the ids is negative if any id is, and otherwise is at least the largest.
        bound = int(np.bitwise_or.reduce(keys))
        if 0 <= bound <= max(_SPARSEST_LOOKUP * len(keys), _SMALL_LOOKUP):
            keys, used = _used_keys(keys, bound + 1)
            return _Factored(pa.array(used), used, keys)
        if keys.dtype != np.uint64 and len(keys) >= _MANY_RUNS:
            keys = unsigned(keys) if bound >= 0 and keys.itemsize == 4 else keys.astype(np.int64, copy=False)
            return _factor_by_hashing(keys) or _factor_by_sorting(keys.astype(np.int64, copy=False))
    if not pa.types.is_dictionary(values.type):
        values = _dictionary_coded(column, values)
    keys, used = _used_keys(values.indices.to_numpy(), len(values.dictionary))
    return _Factored(_canonical(column, values.dictionary.take(used), used, keys), used, keys)


def _factor_by_hashing(ids: Integers) -> _Factored | None:
    """Whole ids, keyed through a hash table for each thread. None if too many are distinct for that to be quick."""
    keys, shares = np.empty(len(ids), np.uint32), parallel.shares(len(ids))

    def coded(bits: int, place: int) -> tuple[Integers, int]:
        rows = shares[place]
        return id_kernels.code_by_hashing(ids[rows], keys[rows], place << (bits - 1), bits)

    for bits in _HASH_TABLE_BITS:
        results = parallel.each(functools.partial(coded, bits), range(len(shares)), len(ids))
        distinct, rows_coded = [own for own, _ in results], sum(rows for _, rows in results)
        if 2 * sum(map(len, distinct)) > len(ids):
            return None  # Each id has so few rows that sorting them all costs no more than sorting the distinct ones.
        if rows_coded == len(ids):
            used = [np.arange(len(own)) + (place << (bits - 1)) for place, own in enumerate(distinct)]
            order, ascending = sorted_by(np.concatenate(distinct))
            return _Factored(pa.array(ascending), np.concatenate(used)[order], keys)
        if sum(map(len, distinct)) > _NEARLY_ALL * rows_coded:
            return None
    return None


def _factor_by_sorting(ids: Integers) -> _Factored:
    """Whole ids, each keyed by its place among the distinct ones."""
    order, ascending = sorted_by(ids)
    equal = Groups.of_runs(ascending)
    keys = np.empty(len(ids), np.int32)
    keys[order] = equal.owners
    return _Factored(pa.array(ascending[equal.starts]), np.arange(len(equal)), unsigned(keys))


def _dictionary_coded(column: Column, values: pa.Array) -> pa.DictionaryArray:
    """The ids as codes into the distinct ones. Types that Arrow cannot code go through one that it can."""
    kind = values.type
    if kind == pa.uuid():
        coded = pc.dictionary_encode(values.storage)
    elif pa.types.is_float16(kind):
        coded = pc.dictionary_encode(values.cast(pa.float32()))
    elif pa.types.is_decimal32(kind) or pa.types.is_decimal64(kind):
        coded = pc.dictionary_encode(values.cast(pa.decimal128(kind.precision, kind.scale)))
    elif isinstance(kind, pa.BaseExtensionType) or pa.types.is_nested(kind):
        column.refuse(Reason.INVALID_VALUE, f"it holds {kind}. Send one whole number or text per row.")
    else:
        return pc.dictionary_encode(values)
    return pa.DictionaryArray.from_arrays(coded.indices, coded.dictionary.cast(kind))


def _used_keys(keys: Integers, count: int) -> tuple[Integers, Integers]:
    """The keys in a type that the kernels take, and the distinct ones among them. All are below `count`."""
    keys = unsigned(keys)
    return keys, np.flatnonzero(present(keys, count))


def _refuse_missing(column: Column, per_run: pa.Array) -> None:
    """Refuses the call if any run of rows is flagged as having no id."""
    rows = column.per_row(np.asarray(per_run))
    column.refuse_rows(Reason.MISSING_VALUE, rows, "the id is missing", "Fill it in or drop the row.")


def _canonical(column: Column, distinct: pa.Array, used: Integers, keys: Integers) -> pa.Array:
    """The distinct ids as 64-bit integers if each is one, and otherwise as text. A faulty id is refused."""

    def runs_with(flags: object) -> pa.Array:
        """Whether each run of rows has one of the flagged ids."""
        return pa.array(np.isin(keys, used[np.asarray(flags)]))

    if pa.types.is_floating(distinct.type):
        numbers = distinct.to_numpy(zero_copy_only=False)
        if np.isnan(numbers).any():
            _refuse_missing(column, runs_with(np.isnan(numbers)))
        inexact = (np.abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1)) | (numbers != np.floor(numbers))
        if inexact.any():
            column.refuse_rows(
                Reason.INVALID_VALUE,
                column.per_row(np.asarray(runs_with(inexact))),
                "{} is a fraction, or too large for a float to hold exactly",
                "Send ids as integers or text.",
            )
        return pa.array(numbers.astype(np.int64))
    if not any(is_kind(distinct.type) for is_kind in (is_text, is_bytes, pa.types.is_integer, pa.types.is_decimal)):
        column.refuse(Reason.INVALID_VALUE, f"it holds {distinct.type}. Send ids as integers or text.")
    if pa.types.is_integer(distinct.type) and not pa.types.is_uint64(distinct.type) and not distinct.null_count:
        return distinct.cast(pa.int64())
    texts = as_text(distinct).fill_null("")
    if column.from_text:
        texts = pc.utf8_trim(texts, _PADDING)
    if pc.any(blank := pc.equal(texts, "")).as_py():
        _refuse_missing(column, runs_with(blank))
    # Only a whole column shows how it was saved, so a table is mended before it is cut into partitions.
    if column.from_text and column.row_numbers is None and not pc.all(pc.ascii_is_decimal(texts)).as_py():
        texts = _as_before_saving(column, texts, runs_with)
    if pc.all(pc.match_substring_regex(texts, r"^(0|-?[1-9]\d{0,18})$")).as_py():
        with contextlib.suppress(pa.ArrowInvalid):  # Nineteen digits may not fit.
            return texts.cast(pa.int64())
    return texts


def _as_before_saving(column: Column, texts: pa.Array, runs_with: Callable[[object], pa.Array]) -> pa.Array:
    """The ids with 42.0 mended to 42. Whole ids that were saved as 1.2E+11, 1,234 or NA are refused.

    Left as they are, such ids would match nothing in another table.
    """
    # A dataframe that once held a missing id saves all the others as 42.0.
    if pc.all(pc.match_substring_regex(texts, r"^-?(0|[1-9]\d{0,14})[.,]0{0,2}$")).as_py():
        return pc.replace_substring_regex(texts, "[.,]0*$", "")
    missing = is_null_word(texts)
    reformatted = pc.match_substring_regex(texts, _SAVED_AS_QUANTITY)
    if pc.all(pc.or_(pc.or_(missing, reformatted), pc.ascii_is_decimal(texts))).as_py():
        _refuse_missing(column, runs_with(missing))
        column.refuse_rows(
            Reason.INVALID_VALUE,
            column.per_row(np.asarray(runs_with(reformatted))),
            "{} is an id that was saved as a quantity",
            "Save the column as text or as plain whole numbers.",
        )
    return texts


def _places_among(own: Ids, known: Ids) -> Integers:
    """Each id's code among `known`, which has them all. The work follows `own`, however many are known."""
    if not len(own) or own.values.equals(known.values):
        return np.arange(len(own), dtype=np.int32)
    if pa.types.is_integer(known.values.type):
        return np.asarray(np.searchsorted(known.values.to_numpy(), own.values.to_numpy()), np.int32)
    # Arrow has no binary search, so all the texts take its steps together.
    places = np.zeros(len(own), np.int32)
    for bit in reversed(range(len(known).bit_length())):
        further = np.minimum(places + np.int64(1 << bit), len(known) - 1).astype(np.int32)
        places = np.where(np.asarray(pc.less_equal(known.texts.take(further), own.texts)), further, places)
    return places


class GrowingUnion:
    """The union of ids that come a few at a time. They wait until they outnumber it, so it is sorted only so often."""

    def __init__(self) -> None:
        self._parts: list[Ids] = []
        self._waiting = 0

    def add(self, ids: Ids) -> None:
        self._parts.append(ids)
        self._waiting += len(ids)
        if self._waiting > 2 * len(self._parts[0]):
            self.whole()

    def whole(self) -> Ids:
        if len(self._parts) != 1:
            self._parts = [_distinct(self._parts)]
        self._waiting = 0
        return self._parts[0]


def _distinct(several: Sequence[Ids]) -> Ids:
    """All the ids that are in any of these."""
    return Ids(_union([ids.values for ids in several])[0])


def union(several: Sequence[Ids]) -> tuple[Ids, list[Integers]]:
    """All the ids that are in any of these, and each one's codes among them."""
    return code_ids([ids.as_column() for ids in several])
