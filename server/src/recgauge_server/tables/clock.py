"""Reads the moments and durations in a call's options, and writes moments for its reply."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa

from recgauge_server.errors import CallError, quoted, refuse
from recgauge_server.tables.column import Column
from recgauge_server.tables.timestamps import nanoseconds_per_unit, read_timestamps

_DURATION = re.compile(r"(\d{1,19}(?:\.\d{1,9})?) *([a-z]*)")
_YEAR_ONE = -62_135_596_800  # In seconds from 1970.
_UNITS = {"s second sec": 1, "m minute min": 60, "h hour": 3600, "d day": 86400, "w week": 604800}
_SECONDS = {name: seconds for names, seconds in _UNITS.items() for name in names.split()}


@dataclass(frozen=True)
class Clock:
    """A converter between typed times and the scale of one log's timestamps."""

    latest: float
    """The latest timestamp. It is an int unless the timestamps are floats, and dates count in nanoseconds."""
    are_dates: bool

    @property
    def end(self) -> float:
        """The first moment after every row."""
        return self.latest + 1 if isinstance(self.latest, int) else math.nextafter(self.latest, math.inf)

    def moment(self, option: str, text: str) -> float:
        """The timestamp for a typed date or number. `option` names it in errors."""
        try:
            typed = read_timestamps(Column("", option, pa.chunked_array([[text]])))
        except CallError:
            refuse(f"{option} is {quoted(text)}. Write a number, or a time such as 2024-03-31 or 2024-03-31T18:05:00Z.")
        value: float = typed.values[0].item()
        if typed.are_dates:
            return self._as_timestamp(Fraction(value) / self._nanoseconds_per_unit(option))
        if not self.are_dates:
            return self._as_timestamp(Fraction(value))
        if (unit := nanoseconds_per_unit(value)) is None:
            refuse(f"{option} is a number, but the timestamps are dates. Write it as 2024-03-31T18:05:00Z.")
        return self._as_timestamp(Fraction(value) * unit)

    def duration(self, option: str, text: str) -> float:
        """The length, on the timestamps' scale, of a typed duration such as 7d. `option` names it in errors."""
        # To pandas and to ISO 8601, a capital M is a month, which has no one length.
        parts = None if text.strip().endswith("M") else _DURATION.fullmatch(text.strip().lower())
        # A bare number is in the timestamps' own unit. Dates have none, so with them it can only be 0.
        if parts and not parts[2] and (not self.are_dates or float(parts[1]) == 0):
            return self._as_timestamp(Fraction(parts[1]))
        unit = _seconds_in(parts[2]) if parts else None
        if not parts or not unit:
            refuse(f"{option} is {quoted(text)}. Write a length of time, such as 2w, 7d, 12h, 30m or 45s.")
        return self._as_timestamp(Fraction(parts[1]) * unit * 10**9 / self._nanoseconds_per_unit(option))

    def text(self, moment: float) -> str:
        """A timestamp as text: ISO 8601 for dates, else the number."""
        if not self.are_dates:
            return str(moment).removesuffix(".0")
        if moment >= 2**63:
            return "a time after 2262"
        return str(np.datetime64(int(moment), "ns")).rstrip("0").rstrip(".") + "Z"

    def date(self, moment: float) -> str:
        """A timestamp in ISO 8601, to the second; empty if the timestamps are numbers that do not count from 1970."""
        unit = 1 if self.are_dates else nanoseconds_per_unit(self.latest)
        if unit is None:
            return ""
        seconds = math.floor(Fraction(moment) * unit / 10**9)
        return f"{np.datetime64(seconds, 's')}Z" if seconds >= _YEAR_ONE else ""

    def _nanoseconds_per_unit(self, option: str) -> int:
        """The length of one unit of the timestamps. Numbers are judged by their size, as counts from 1970."""
        unit = 1 if self.are_dates else nanoseconds_per_unit(self.latest)
        if unit is None:
            refuse(f"The timestamps are numbers that do not count from 1970, so give {option} as a plain number too.")
        return unit

    def _as_timestamp(self, amount: Fraction) -> float:
        """An exact amount in the timestamps' type, rounded up if they are integers."""
        return math.ceil(amount) if isinstance(self.latest, int) else float(amount)


def _seconds_in(unit: str) -> int | None:
    """The seconds in a unit such as "d" or "days". Only a word has a plural, so "ms" is not read as minutes."""
    if unit not in _SECONDS and len(unit) > 3:
        unit = unit.removesuffix("s")
    return _SECONDS.get(unit)
