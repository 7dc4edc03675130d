"""The log that an experiment's assignments and events make together."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Floats
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs.covariates import BEFORE, UserCovariate, column_of, covariate_names
from recgauge_server.inputs.experiment_log import ExperimentLog, OutcomeRows, UserOutcomes
from recgauge_server.inputs.joined import tally
from recgauge_server.inputs.joined.events import JoinedEvents
from recgauge_server.inputs.joined.tally import FinishedTally, Measure, Tally, UserTally
from recgauge_server.inputs.joined.timing import Timing
from recgauge_server.inputs.joined.values import EventValues
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.results.metric import Counts
from recgauge_server.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class JoinedLog(ExperimentLog):
    """A log whose one table holds each user's first assignment, and whose outcomes come from the events.

    Users whose window is not over are not in it.
    """

    events: JoinedEvents
    values: EventValues
    timing: Timing | None
    assigned_at: NDArray[Any] | None
    """The time of each user's first assignment. It and `timing` are None if a table has no timestamps."""
    missing: str
    sampled_events: ExperimentLog | None = None
    """The counted events of a sample of the users."""
    _reduced: dict[Measure, FinishedTally] = field(default_factory=dict)

    @property
    def with_rows(self) -> ExperimentLog:
        return self.sampled_events or self

    def reduce(self, measures: Sequence[Measure], others: Sequence[Tally] = ()) -> None:
        """Take these measures in one pass over the events, which the other tallies share, and keep them."""
        new = {
            measure: UserTally(measure, self.values, len(self.by_user), self.missing)
            for measure in dict.fromkeys(measures)
            if measure not in self._reduced
        }
        for measure in new:
            self.values.require(measure.name)
        if new or others:
            tally.run([*new.values(), *others], self.events)
        self._reduced.update({measure: FinishedTally(own.result(), own.lacking) for measure, own in new.items()})

    def outcome_rows(self, name: str, missing: str) -> Iterator[OutcomeRows]:
        self.values.require(name)
        for batches in self.events.rounds():
            for batch in batches:
                known = self.values.known(name, batch.table, batch.counted, missing)
                yield OutcomeRows(known.period.user, known.period.time, known.values)

    def totals(self, name: str) -> Floats:
        return self._taken(Measure(name)).values

    def known_before(self, name: str, missing: str) -> UserCovariate:
        """A column of the assignments, or else an outcome's total in the time before the assignment."""
        if is_of_events(name, self.tables[0], self.values):
            return self._before(Measure(name, is_before=True))
        return super().known_before(name, missing)

    def cuped_covariates(self, outcome: Outcome, missing: str) -> list[UserCovariate]:
        return [
            self._before(source) if isinstance(source, Measure) else self.known_before(source, missing)
            for source in cuped_sources(outcome, self.tables[0], self.values)
        ]

    def _before(self, measure: Measure) -> UserCovariate:
        if self.timing is None:
            problem = (
                f"{quoted(measure.name)} before the assignment needs a timestamp in both tables. Add them, or take the "
                "covariate from a column of the assignments."
            )
            raise CallError(Reason.MISSING_COLUMN, problem, column="timestamp")
        name = measure.name if measure.how == "sum" else f"{measure.how} of {measure.name}"
        return UserCovariate(f"{name} before assignment", self._taken(measure).values)

    def _taken(self, measure: Measure) -> FinishedTally:
        parts = parts_of(measure)
        self.reduce(parts)
        first, *count = (self._reduced[part] for part in parts)
        return dataclasses.replace(first, values=first.values / np.maximum(count[0].values, 1)) if count else first

    def _per_user(self, outcome: Outcome, missing: str) -> UserOutcomes:
        taken, *divisors = map(self._taken, measures_of(outcome, missing))
        lacking = taken.lacking
        if outcome.denominator and missing != "drop":  # Otherwise each side has counted what the other lacks.
            lacking = lacking + divisors[0].lacking
        rows = np.ones(len(self.by_user))
        if missing == "drop" and outcome.per_user != "sum":
            rows = np.minimum(self._taken(Measure(outcome.column, "count")).values, 1)
        denominators, is_complete = divisors[0].values if divisors else None, bool(rows.all() and not lacking.any())
        return UserOutcomes(taken.values, denominators, rows, lacking.astype(np.float64), is_complete)

    def _row_counts(self, outcome: Outcome, rows: Floats) -> dict[str, Counts]:
        lacking = self._taken(Measure(outcome.column)).lacking.astype(np.float64)
        return {name: self._counts(name, np.minimum(rows, 1), lacking) for name in self.names}

    def _zeroed(self, rows: Floats, lacking: Floats, every_row: NDArray[Any]) -> Flags:
        return np.zeros(len(rows), bool)  # A user's one row is their assignment, and `lacking` counts events.

    def _check_logarithm(self, outcome: Outcome, values: Floats, counted: Flags) -> None:
        is_member = np.zeros(len(counted), bool)
        is_member[np.concatenate(list(self.members.values()))] = True
        super()._check_logarithm(outcome, values, counted & is_member)

    def _refuse_users(
        self, name: str, faulty: Flags, problem: str, cure: str, reason: Reason = Reason.INVALID_VALUE
    ) -> None:
        if self.tables[0].finder.named(name):
            super()._refuse_users(name, faulty, problem, cure, reason)
        else:
            self.tables[0]["user"].refuse_rows(reason, faulty, problem, cure)


def measures_of(outcome: Outcome, missing: str = "") -> list[Measure]:
    """The measure that a metric compares and, for a ratio, the one that it divides by."""
    if outcome.function != "ratio":
        return [Measure(outcome.column, outcome.per_user)]
    if outcome.denominator and missing == "drop":
        above, below = outcome.column, outcome.denominator
        return [Measure(above, partner=below), Measure(below, partner=above)]
    divisor = Measure(outcome.denominator) if outcome.denominator else Measure(outcome.column, "count")
    return [Measure(outcome.column), divisor]


def parts_of(measure: Measure) -> list[Measure]:
    """What has to be tallied for a measure: itself, or for a mean a sum and a count."""
    if measure.how == "mean":
        return [dataclasses.replace(measure, how=how) for how in ("sum", "count")]
    return [measure]


def is_of_events(covariate: str, assignments: Table, values: EventValues) -> bool:
    """Whether a covariate is an outcome of the events. A column of the assignments comes first."""
    return not assignments.finder.named(column_of(covariate, assignments.headers)[0]) and values.has(covariate)


def cuped_sources(outcome: Outcome, assignments: Table, values: EventValues) -> list[Measure | str]:
    """Each covariate of a metric's `cuped`: a measure of the earlier events, or a column of the assignments."""
    sources: list[Measure | str] = []
    for name in covariate_names(outcome.cuped, [*assignments.headers, *values.table.head.headers, *values.kinds]):
        if name == BEFORE and not assignments.finder.named(name):
            sources += [dataclasses.replace(measure, is_before=True) for measure in measures_of(outcome)]
        else:
            sources.append(Measure(name, is_before=True) if is_of_events(name, assignments, values) else name)
    return list(dict.fromkeys(sources))
