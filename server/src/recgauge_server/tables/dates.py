"""Parses dates as people write them. A date without a time zone is taken as UTC."""

import calendar
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers

Refuse = Callable[[Flags, str, str], None]
"""Fails the call if any text is flagged, given the problem ({} stands for the text) and the cure."""

_MONTHS = pa.array([name.lower() for name in calendar.month_abbr])
_PART = r"\d{1,4}|[a-z]{3,9}"
# An optional weekday; the year, month and day in some order, as a, b and c; an optional time; an optional zone.
_DATE = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    rf"(?P<a>{_PART})(?P<mark>[-/. ]) *(?P<b>{_PART})[-/., ]+(?P<c>\d{{1,4}})"
    r"(?:[t ,]+(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9})\d*)?)?"
    r" *(?P<half>[ap]m)?)? *(?:z|utc|gmt)? *(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?$"
)
_COMPACT = r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)"
_SECOND = 10**9
# Nanoseconds fit in 64 bits between these years.
_YEARS = (1678, 2261)


def parse_dates(texts: pa.Array, order: str, refuse: Refuse) -> Integers:
    """Each date as nanoseconds since 1970. `order` is "day_first", "month_first" or empty."""
    texts = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_trim_whitespace(texts)), _COMPACT, r"\1-\2-\3t\4:\5:\6")
    parts = pc.extract_regex(texts, _DATE)
    cure = "Write it as 2024-03-31T18:05:00Z, or as a number."
    refuse(np.asarray(parts.is_null()), "{} is not a date or a time", cure)
    year, month, day = _calendar_parts(parts, order, refuse)
    hour, minute, second = (_number(parts.field(name)) for name in ("hour", "minute", "second"))
    afternoon, morning = (np.asarray(pc.equal(parts.field("half"), half)) for half in ("pm", "am"))
    zone_hour, zone_minute = (_number(parts.field(name)) for name in ("zone_hour", "zone_minute"))
    # ISO 8601 allows 24:00:00 and a leap second.
    past_midnight = (hour > 24) | ((hour == 24) & (minute + second > 0))
    faulty = ((afternoon | morning) & (hour > 12)) | past_midnight | (minute > 59) | (second > 60)
    faulty |= (zone_hour > 23) | (zone_minute > 59)
    hour = np.where(afternoon | morning, hour % 12 + np.where(afternoon, 12, 0), hour)
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    refuse(faulty | (month < 1) | (month > 12) | (days.astype("M8[M]") != months), "{} is not a real date", cure)
    refuse((year < _YEARS[0]) | (year > _YEARS[1]), "{} is not between 1678 and 2261", "Correct or drop the row.")
    zone = 60 * zone_hour + zone_minute
    minute = minute + np.where(np.asarray(pc.equal(parts.field("sign"), "-")), zone, -zone)
    seconds: Integers = ((days.astype(np.int64) * 24 + hour) * 60 + minute) * 60 + second
    nanoseconds: Integers = seconds * _SECOND + _number(pc.utf8_rpad(parts.field("fraction"), 9, "0"))
    return nanoseconds


def _number(texts: pa.Array) -> NDArray[Any]:
    """Each text of digits as a number, with 0 for an empty text."""
    numbers: NDArray[Any] = pc.utf8_lpad(texts, 1, "0").cast(pa.int64()).to_numpy()
    return numbers


def _number_or_month(texts: pa.Array) -> tuple[Integers, Flags]:
    """Each text as a number, and whether it was a month's name. A name that is no month's gives 0."""
    named = pc.ascii_is_alpha(texts)
    months = pc.index_in(pc.utf8_slice_codeunits(texts, 0, 3), _MONTHS.cast(texts.type)).fill_null(0).to_numpy()
    return np.where(named, months, _number(pc.if_else(named, pa.scalar("", texts.type), texts))), np.asarray(named)


def _calendar_parts(parts: pa.Array, order: str, refuse: Refuse) -> tuple[Integers, Integers, Integers]:
    """The year, month and day of each date, from the three parts a, b and c in the order that they were written.

    If the caller gave no `order`, a part above 12 shows which is the day. Dates that stay in doubt are refused.
    """
    (a, a_named), (b, b_named) = (_number_or_month(parts.field(name)) for name in "ab")
    c = _number(parts.field("c"))
    year_first = (pc.utf8_length(parts.field("a")).to_numpy() == 4) & ~a_named
    short_year = ~year_first & (pc.utf8_length(parts.field("c")).to_numpy() == 2)
    in_doubt = ~(year_first | a_named | b_named)
    if not order:
        in_doubt &= np.asarray(pc.not_equal(parts.field("mark"), "."))  # By custom, dots put the day first.
        orders = [name for name, days in (("day_first", a), ("month_first", b)) if (days[in_doubt] > 12).any()]
        cure = (
            "Write the dates as 2024-03-31 or, for a file that you send, say which: --date-order day_first or "
            "month_first, or File(path, date_order=...)."
        )
        if len(orders) != 1:
            refuse(in_doubt & (a != b), "{} could have the day or the month first", cure)
        order = orders[0] if orders else ""
    month_first = a_named | (in_doubt & (order == "month_first"))
    century = np.where(c < 69, 2000, 1900)  # As POSIX reads a year of two digits.
    year = np.select([year_first, short_year], [a, century + c], default=c)
    month = np.where(month_first, a, b)
    day = np.select([year_first, month_first], [c, b], default=a)
    return year, month, day
