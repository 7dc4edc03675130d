"""Reduces an experiment's events to a few numbers for each user, in one pass over them."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays import joining_kernels, parallel
from recgauge_server.inputs.joined.events import JoinedBatch, JoinedEvents
from recgauge_server.inputs.joined.values import EventValues


class Tally(abc.ABC):
    """Something that is gathered batch by batch."""

    @abc.abstractmethod
    def add(self, batch: JoinedBatch) -> None: ...


@dataclass(frozen=True)
class Measure:
    """One way of making a number for each user from their events."""

    name: str
    """A column, or a kind of event."""
    how: str = "sum"
    """Their sum, max or count."""
    is_before: bool = False
    """Whether it is of the events before the assignment, and not of those that count."""
    partner: str = ""
    """The other side of a ratio. An event in which that is missing is dropped from this side too."""


class UserTally(Tally):
    """A measure of each user."""

    def __init__(self, measure: Measure, values: EventValues, users: int, missing: str) -> None:
        self._measure, self._values, self._missing = measure, values, missing
        self._sums = np.zeros((0 if measure.how == "max" else users, 2))
        self._largest = np.full(users if measure.how == "max" else 0, -np.inf)
        self.lacking = np.zeros(users, np.int32)
        """How many of each user's events had a missing value."""

    def add(self, batch: JoinedBatch) -> None:
        period = batch.before if self._measure.is_before else batch.counted
        if self._measure.partner:
            period, dropped = self._values.without_missing(self._measure.partner, batch.table, period)
            np.add.at(self.lacking, dropped, 1)
        known = self._values.known(self._measure.name, batch.table, period, self._missing)
        np.add.at(self.lacking, known.lacking, 1)
        if self._measure.how == "max":
            np.maximum.at(self._largest, known.period.user, known.values)
        else:
            values = known.values if self._measure.how == "sum" else np.ones(len(known.values))
            joining_kernels.add_up(known.period.user, values, self._sums)

    def result(self) -> Floats:
        """Each user's number, which is 0 if they had no event."""
        if self._measure.how == "max":
            return np.where(np.isneginf(self._largest), 0.0, self._largest)
        return self._sums[:, 0] + self._sums[:, 1]


@dataclass(frozen=True)
class FinishedTally:
    """A finished `UserTally`."""

    values: Floats
    lacking: Integers


def run(tallies: Sequence[Tally], events: JoinedEvents) -> None:
    """Show every batch to each tally. The tallies share the cores."""
    for batches in events.rounds():

        def feed(tally: Tally, batches: Sequence[JoinedBatch] = batches) -> None:
            for batch in batches:
                events.table.context.checkpoint()
                tally.add(batch)

        parallel.each(feed, tallies, sum(len(batch.table) for batch in batches))
