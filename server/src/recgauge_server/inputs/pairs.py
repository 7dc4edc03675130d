"""Predictions joined to what really happened."""

import dataclasses
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from recgauge_plugin import Flags, Floats, Integers, at_least
from recgauge_server.arrays.grouping import Groups, compose, frozen, pick
from recgauge_server.caching import cached_property
from recgauge_server.errors import Reason
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.statistics.units import BY_USER, Units
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.table import Table


@dataclass(frozen=True)
class SourceRows:
    """A table, and the row of it that each pair comes from; None if they are all its rows in order."""

    table: Table
    rows: Integers | None

    def take(self, pairs: Integers) -> "SourceRows":
        return SourceRows(self.table, compose(self.rows, pairs))


@dataclass(frozen=True)
class JoinedPairs:
    """Predictions, each with its true rating, grouped by user. It implements `ScoredPairs`."""

    groups: Groups
    item: Integers | None
    predictions: SourceRows
    truth: SourceRows
    test: SourceRows | None
    wanted: Integers
    """Per user: the rows to predict, whether or not they were."""
    units: Units = BY_USER
    as_sent: "JoinedPairs | None" = None
    """All the pairs, if some have been left out since."""

    @cached_property
    def actual(self) -> Floats:
        return frozen(pick(self.truth.table["rating"].numbers, self.truth.rows))

    @cached_property
    def predicted(self) -> Floats:
        return frozen(pick(self.predictions.table["prediction"].numbers_or_nan, self.predictions.rows))

    @property
    def rating_values(self) -> Floats:
        portion = self.truth.table.raw.portion
        return (
            self.truth.table["rating"].distinct_numbers
            if portion is None or portion.ratings is None
            else portion.ratings
        )

    @property
    def least_rating(self) -> float:
        """The first of `rating_values`, without the work of finding the others."""
        portion = self.truth.table.raw.portion
        ratings = self.truth.table["rating"].numbers if portion is None or portion.ratings is None else portion.ratings
        return float(ratings.min())

    @cached_property
    def is_binary(self) -> bool:
        return bool(((self.actual == 0) | (self.actual == 1)).all())

    def labels(self, positive: float | None) -> Flags:
        if positive is not None:
            return at_least(self.actual, positive)
        if not self.is_binary:
            self.refuse(
                (self.actual != 0) & (self.actual != 1),
                "rating",
                "is not 0 or 1. Send a 0/1 outcome or, where the metric has the option, say from which "
                "rating on a row is positive: (positive=4).",
            )
        return self.actual >= 1

    def _source_of(self, name: str) -> SourceRows:
        if name == "rating":
            return self.truth
        in_test = self.test is not None and not self.predictions.table.has(name) and self.test.table.has(name)
        return self.test if self.test and in_test else self.predictions

    def column(self, name: str) -> Floats:
        values = pick(self._source_of(name).table[name].numbers_or_nan, self._source_of(name).rows)
        if (missing := np.isnan(values)).any():
            self._refuse(Reason.MISSING_VALUE, missing, name, "the value is missing or NaN. Fill it in.")
        return frozen(values)

    def refuse(self, rows: Flags, column: str, problem: str) -> NoReturn:
        self._refuse(Reason.INVALID_VALUE, rows, column, problem)

    def _refuse(self, reason: Reason, rows: Flags, name: str, problem: str) -> NoReturn:
        source = self._source_of(name).take(np.flatnonzero(rows))
        row = int(np.min(source.rows))  # type: ignore[arg-type]
        column = source.table[name]
        shown = "" if reason == Reason.MISSING_VALUE else f"{column.numbers_or_nan[row]:.15g} "
        column.refuse(reason, shown + problem, row)

    def keep(self, flags: Flags) -> "JoinedPairs":
        """These pairs, cut down to the flagged ones. The others count as wanted but not predicted."""
        if flags.all():
            return self
        kept = np.flatnonzero(flags)
        return self.take(kept, self.groups.among(kept))

    def take(self, kept: Integers, groups: Groups) -> "JoinedPairs":
        """The pairs at these positions, which form these groups."""
        return dataclasses.replace(
            self,
            groups=groups,
            item=None if self.item is None else self.item[kept],
            predictions=self.predictions.take(kept),
            truth=self.truth.take(kept),
            test=self.test and self.test.take(kept),
            as_sent=self.as_sent or self,
        )

    @cached_property
    def eligibility(self) -> Eligibility:
        predicted = self.groups.sizes
        details = {"rows_without_prediction": self.wanted - predicted}
        return Eligibility(self.wanted, predicted, np.zeros(len(predicted), bool), details)


def self_contained(source: SourceRows, groups: Groups, item: Integers | None, units: Units) -> JoinedPairs:
    """The pairs of predictions that carry their own ratings."""
    return _predicted(JoinedPairs(groups, item, source, source, None, groups.sizes, units))


def joined(predictions: Rows, test: Rows) -> JoinedPairs:
    """The test rows that have a prediction."""
    if predictions.table.has("rating"):
        return _joined_with_own_ratings(predictions, test)
    refuse_conflicts(predictions)
    found, at = test.join(predictions)
    scored = test.take(found)
    truth = SourceRows(test.table, scored.source)
    source = SourceRows(predictions.table, compose(predictions.source, at))
    return _predicted(JoinedPairs(scored.groups, scored.item, source, truth, truth, test.groups.sizes))


def _predicted(pairs: JoinedPairs) -> JoinedPairs:
    return pairs.keep(~np.isnan(pairs.predicted))


def refuse_conflicts(predictions: Rows) -> None:
    """Refuse a table that gives one user and item two different predictions."""
    if not len(predictions.repeated):
        return
    column = predictions.table["prediction"]
    later = predictions.take(predictions.repeated)
    first = predictions.take(later.join(predictions)[1], later.groups)
    one, other = pick(column.numbers_or_nan, first.source), pick(column.numbers_or_nan, later.source)
    differ = np.flatnonzero((one != other) & ~(np.isnan(one) & np.isnan(other)))
    if len(differ) and first.source is not None and later.source is not None:
        at = differ[later.source[differ].argmin()]
        column.refuse(
            Reason.CONFLICTING_ROWS,
            f"{other[at]:.15g} contradicts {one[at]:.15g} in row {column.place(first.source[at])}, for the same "
            "user and item. Keep one prediction per pair, or add each row's own rating to this table.",
            later.source[at],
        )


def _joined_with_own_ratings(predictions: Rows, test: Rows) -> JoinedPairs:
    """The pairs that `test` asks for, each scored against the rating beside its prediction."""
    found, at = predictions.join(test)
    scored = predictions.take(found)
    source = SourceRows(predictions.table, scored.source)
    # The label of an impression log is the rating here and the relevance there, beside which a rating is another thing.
    is_label = test.table.finder.assigned.get("relevance") == predictions.table["rating"].name
    if test.table.has("rating") and not is_label:
        tested_once = np.isin(at, test.take(test.repeated).join(test)[1], invert=True)
        faulty = np.zeros(len(predictions.table), bool)
        faulty[scored.source] = tested_once & (scored.numbers("rating") != test.numbers("rating")[at])
        predictions.table["rating"].refuse_rows(
            Reason.CONFLICTING_ROWS,
            faulty,
            "{} is not the rating that test gives this user and item",
            "Drop this column, or send no test.",
        )
    # Per pair, at its first test row: the test rows beyond its predictions.
    lacking = np.bincount(test.join(test)[1], minlength=len(test)) - np.bincount(at, minlength=len(test))
    unpredicted = test.groups.total(lacking.clip(0)).astype(np.int64)
    in_test = SourceRows(test.table, compose(test.source, at))
    wanted = scored.groups.sizes + unpredicted
    return _predicted(JoinedPairs(scored.groups, scored.item, source, source, in_test, wanted))
