"""An experiment's users and outcomes, added up by day.

A table of every user's every day would be as large as the events. So the units of a large group are dealt into
buckets by a hash of their ids. Buckets are independent, as their units are, so the variation between them gives each
standard error, and allows for a user being active on many days. In a small group, each unit is a bucket.
"""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays import day_kernels
from recgauge_server.inputs.joined.tally import Measure
from recgauge_server.inputs.timeline import Timeline

_BUCKETS = 512


@dataclass(frozen=True)
class Buckets:
    """Each user's bucket. A user who is in no group is in one more, after those of the groups."""

    of_user: Integers
    of_group: Mapping[str, slice]
    count: int


def buckets_of(members: Mapping[str, Integers], hashes: Integers) -> Buckets:
    """The buckets, from a hash of the unit that each user belongs to."""
    bucket, of_group, count = np.full(len(hashes), -1, np.int32), {}, 0
    for group, users in members.items():
        own = hashes[users]
        # A glimpse is enough to see that a group has many units.
        if len(np.unique(own[: 4 * _BUCKETS])) <= _BUCKETS and len(distinct := np.unique(own)) <= _BUCKETS:
            places, size = np.searchsorted(distinct, own), len(distinct)
        else:
            places, size = (own % np.uint64(_BUCKETS)).view(np.int64), _BUCKETS
        bucket[users], of_group[group] = places + count, slice(count, count + size)
        count += size
    bucket[bucket < 0] = count
    return Buckets(bucket, of_group, count)


@dataclass(frozen=True)
class ByDay:
    """Sums in each bucket, shaped (buckets, spans). A span is a day or, in a long experiment, several."""

    by_date: Floats
    cumulative: Floats
    by_age: Floats
    """By the spans since assignment, for the users who were observed for the whole of each."""
    by_age_to_horizon: Floats
    """The same up to a horizon, for only those who were observed so long. They are at least half of the users."""


@dataclass(frozen=True)
class DaySums:
    """The users in each bucket on each day, and the sums of any outcome."""

    timeline: Timeline
    first_date: int
    """In days from 1970."""
    dates: int
    date_days: int
    """The days in one span of dates."""
    age_days: int
    """The days in one span since assignment."""
    users: ByDay
    records: Integers

    def of(self, measures: Iterable[Measure]) -> dict[Measure, ByDay]:
        """The sums of these outcomes, or their counts of events, from one pass over the events."""
        rows, dates, ages = 2 * len(self.users.by_date), self.users.by_date.shape[1], self.users.by_age.shape[1]
        sums = {measure: (np.zeros((rows, dates)), np.zeros((rows, ages))) for measure in measures}
        day = self.timeline.day
        spans = self.first_date * day, self.date_days * day, self.age_days * day

        def add(measure: Measure, users: Integers, times: Integers, values: Floats) -> None:
            values = np.ones(len(values)) if measure.how == "count" else values
            day_kernels.add_by_day(users, times, values, self.records, *spans, *sums[measure])

        self.timeline.show([(measure.name, functools.partial(add, measure)) for measure in sums])
        horizon = self.users.by_age_to_horizon.shape[1]
        return {measure: _by_day(by_date, by_date, by_age, horizon) for measure, (by_date, by_age) in sums.items()}


def day_sums(timeline: Timeline, buckets: Buckets, most_spans: int) -> DaySums:
    """The users by day, in up to `most_spans` spans of dates and as many since assignment."""
    day, assigned = timeline.day, np.ascontiguousarray(timeline.assigned)
    first = int(assigned.min())
    window = timeline.window or timeline.end - first
    end = min(timeline.end, int(assigned.max()) + window)
    first_date = first // day
    dates, longest = (end - 1) // day - first_date + 1, min(window, end - first) // day
    date_days, age_days = math.ceil(dates / most_spans), max(math.ceil(longest / most_spans), 1)
    ages = horizon = longest // age_days
    if not timeline.window:
        middle = len(assigned) // 2
        horizon = (end - int(np.partition(assigned, middle)[middle])) // (age_days * day)
    rows, records = 2 * (buckets.count + 1), np.empty((len(assigned), 2), np.int64)
    entering, leaving = np.zeros((2, rows, math.ceil(dates / date_days)))
    observed_for = np.zeros((rows, ages + 1))
    spans = first_date * day, end, window, date_days * day, age_days * day, horizon
    day_kernels.place_users(assigned, buckets.of_user, *spans, records, entering, leaving, observed_for)
    present = np.cumsum(entering - leaving, axis=1) + leaving
    by_age = np.cumsum(observed_for[:, ::-1], axis=1)[:, ::-1][:, 1:]
    users = _by_day(present, entering, by_age, horizon)
    return DaySums(timeline, first_date, dates, date_days, age_days, users, records)


def _by_day(by_date: Floats, added: Floats, by_age: Floats, horizon: int) -> ByDay:
    """The sums of the buckets, from those of each one's two rows. `added` is what each date adds to the total."""

    def both(sums: Floats) -> Floats:
        return sums[::2] + sums[1::2]

    return ByDay(both(by_date), np.cumsum(both(added), axis=1), both(by_age), by_age[1::2, :horizon])
