"""The loops that add up an experiment's users and events by day, in one pass and with no sort.

Times are whole numbers, and `origin` is the start of the first date. Each user has a *record* of two numbers, so that
an event needs one look into memory: the time of their assignment, and their row of the sums times `AGES` plus the
number of spans since assignment for the whole of which they were observed.
"""

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.compiling import array, kernel

_CODES = array("int32")
_LONGS = array("int64")
_SUMS = array("float64", 2, readonly=False)
_at = np.uint64

AGES = 256
"""More than the spans since assignment that any user may have."""


@kernel(_LONGS, _CODES, *["int64"] * 6, array("int64", 2, readonly=False), _SUMS, _SUMS, _SUMS)
def place_users(
    assigned: Integers,
    bucket: Integers,
    origin: int,
    end: int,
    window: int,
    date_span: int,
    age_span: int,
    horizon: int,
    records: Integers,
    entering: Floats,
    leaving: Floats,
    observed_for: Floats,
) -> None:
    """Fill the records, and count each row's users by their first date, their last date and their whole spans.

    A user is observed from their assignment until just before `window` later or `end`. A bucket has two rows, of which
    the second is for the users who were observed for `horizon` spans or more.
    """
    for user in range(len(assigned)):
        length = min(window, end - assigned[user])
        spans = length // age_span
        row = 2 * np.int64(bucket[user]) + (1 if spans >= horizon else 0)
        records[user, 0], records[user, 1] = assigned[user], row * AGES + spans
        entering[row, (assigned[user] - origin) // date_span] += 1
        leaving[row, (assigned[user] + length - 1 - origin) // date_span] += 1
        observed_for[row, spans] += 1


@kernel(_CODES, _LONGS, array("float64"), array("int64", 2), "int64", "int64", "int64", _SUMS, _SUMS)
def add_by_day(
    users: Integers,
    times: Integers,
    values: Floats,
    records: Integers,
    origin: int,
    date_span: int,
    age_span: int,
    by_date: Floats,
    by_age: Floats,
) -> None:
    """Add each value to its user's row: at its date, and at its span since assignment if the user completed that."""
    per_date, per_age, dates = 1 / date_span, 1 / age_span, by_date.shape[1]
    for event in range(len(users)):
        user = _at(users[event])
        elapsed, since, packed = times[event] - origin, times[event] - records[user, 0], _at(records[user, 1])
        # Dividing whole numbers is slow. A product of doubles, taken a little low, is right or one short.
        date, age = np.int64(elapsed * per_date - 1e-6), np.int64(since * per_age - 1e-6)
        date += 1 if (date + 1) * date_span <= elapsed else 0
        age += 1 if (age + 1) * age_span <= since else 0
        row = packed // _at(AGES)
        date = np.minimum(np.maximum(date, 0), dates - 1)
        by_date[row, _at(date)] += values[event]
        if 0 <= age < np.int64(packed % _at(AGES)):
            by_age[row, _at(age)] += values[event]
