"""Reads timestamps, which are plain numbers or dates."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recgauge_plugin import Flags
from recgauge_server.arrays import parallel
from recgauge_server.errors import Reason
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.dates import parse_dates
from recgauge_server.tables.plain_numerals import plain_ids

_CURE = "Fill it in or drop the row."
_LOOKS_LIKE_A_DATE = r"(?i)\d[-/: t]+\d|\d\.\d+\.\d|\d[-/. ]+[a-z]{3}|[a-z]{3}[-/. ]+\d"


@dataclass(frozen=True)
class Timestamps:
    """A column of timestamps. Dates are held as nanoseconds since 1970, and plain numbers as they came."""

    values: NDArray[Any]
    """64-bit integers, or doubles."""
    are_dates: bool


def read_timestamps(column: Column) -> Timestamps:
    """The timestamps in a column of numbers, dates or text. A missing one is refused."""
    if (timestamps := _of_plain_text(column.data)) is not None:
        return timestamps
    values = column.values
    if is_text(values.type):
        values = _typed(pc.ascii_trim_whitespace(values))
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        column.refuse_rows(Reason.MISSING_VALUE, np.asarray(values.is_null()), "the time is missing", _CURE)
        try:
            return Timestamps(values.cast(pa.timestamp("ns")).cast(pa.int64()).to_numpy(), True)
        except pa.ArrowInvalid:
            column.refuse(Reason.INVALID_VALUE, "a date is not between 1678 and 2261. Correct or drop its row.")
    if is_text(values.type) and pc.any(pc.match_substring_regex(values[:1000], _LOOKS_LIKE_A_DATE)).as_py():
        return _of_text(column)
    numbers = values.to_numpy() if pa.types.is_integer(values.type) and not values.null_count else column.keys(_CURE)
    if numbers.dtype == np.uint64:
        column.refuse_rows(Reason.INVALID_VALUE, numbers >= 2**63, "{} is too large", "Rescale the times.")
    return Timestamps(numbers.astype(np.float64 if numbers.dtype.kind == "f" else np.int64, copy=False), False)


def _of_plain_text(data: pa.ChunkedArray) -> Timestamps | None:
    """The timestamps in a file's chunks of text, read on several cores, if all are digits or all are ISO dates.

    None for any other column, which the general rules then read. Both ways give the same values.
    """
    if not pa.types.is_string(data.type) or data.null_count or data.num_chunks < 2 or not len(data):
        return None
    if (numbers := plain_ids(data)) is not None:
        return Timestamps(numbers, False)
    kind = _typed(data[:1].combine_chunks()).type
    if not pa.types.is_timestamp(kind):
        return None
    try:
        parts = parallel.each(lambda chunk: chunk.cast(kind).view(pa.int64()).to_numpy(), data.chunks, len(data))
    except pa.ArrowInvalid:
        return None
    return Timestamps(np.concatenate(parts), True)


def _typed(texts: pa.Array) -> pa.Array:
    """The texts as integers or ISO dates, which Arrow converts quickly; unchanged if they are neither.

    Whole numbers keep all 64 bits, which doubles would not.
    """
    for kind in (pa.int64(), pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        with contextlib.suppress(pa.ArrowInvalid):
            texts[:1].cast(kind)  # The wrong type usually fails here, before the whole column is tried.
            return texts.cast(kind)
    return texts


def _of_text(column: Column) -> Timestamps:
    """The timestamps in a column of written dates. Each distinct text is parsed once."""
    coded = pc.dictionary_encode(column.values.fill_null(""))
    rows = coded.indices.to_numpy()
    blank = np.asarray(pc.equal(pc.utf8_trim_whitespace(coded.dictionary), ""))
    column.refuse_rows(Reason.MISSING_VALUE, blank[rows], "the time is missing", _CURE)

    def refuse(faulty: Flags, problem: str, cure: str) -> None:
        if faulty.any():
            column.refuse_rows(Reason.INVALID_VALUE, faulty[rows], problem, cure)

    return Timestamps(parse_dates(coded.dictionary, column.date_order, refuse)[rows], True)


def nanoseconds_per_unit(latest: float) -> int | None:
    """The unit of timestamps that count from 1970, in nanoseconds; None if no unit fits.

    It is the second, millisecond, microsecond or nanosecond: whichever puts `latest` between 1973 and 2255.
    """
    return next((unit for unit in (10**9, 10**6, 10**3, 1) if 1e17 <= float(latest) * unit < 9e18), None)


def on_one_scale(*several: Timestamps) -> list[NDArray[Any]] | None:
    """The values of several columns in one unit; None if some are dates and others are numbers of no clear unit."""
    if all(timestamps.are_dates for timestamps in several):
        return [timestamps.values for timestamps in several]
    if not any(timestamps.are_dates for timestamps in several):
        return _in_coarsest_unit([timestamps.values for timestamps in several])
    scaled = []
    for timestamps in several:
        unit = (
            1 if timestamps.are_dates or not len(timestamps.values) else nanoseconds_per_unit(timestamps.values.max())
        )
        if unit is None:
            return None
        scaled.append((timestamps.values * unit).astype(np.int64, copy=False))
    return scaled


def _in_coarsest_unit(several: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Columns of numbers, rounded down to the coarsest of their units; unchanged unless they have different units.

    A time in seconds has lost its milliseconds, so only whole seconds show that it equals a copy that has kept them.
    """
    units = [nanoseconds_per_unit(values.max()) if len(values) else None for values in several]
    known = [unit for unit in units if unit]
    if len(known) < len(units) or len(set(known)) == 1:
        return several
    return [values // (max(known) // unit) for values, unit in zip(several, known, strict=True)]


def limits_of_type(values: NDArray[Any]) -> tuple[Any, Any]:
    """The least and the greatest value of the timestamps' type."""
    return (-np.inf, np.inf) if values.dtype.kind == "f" else (np.iinfo(np.int64).min, np.iinfo(np.int64).max)
