"""The effect over time, from an experiment's events."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.experiments.series import MOST_POINTS, always_valid
from recgauge_server.inputs.day_sums import Buckets, ByDay, DaySums, buckets_of, day_sums
from recgauge_server.inputs.joined.log import measures_of
from recgauge_server.inputs.joined.tally import Measure
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.inputs.timeline import Timeline
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.results.breakdowns import EffectAt, EffectOverTime
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import Arm
from recgauge_server.statistics.buckets import BucketTotals, early_and_late
from recgauge_server.statistics.fading import EarlyAndLate, Fading, fading
from recgauge_server.statistics.stopping_rule import StoppingRule

Pair = tuple[str, str]

_NOT_A_SUM = "only sums and ratios of sums can be divided among days"
_PERIODS = "the clusters come and go, as the periods of a switchback do"


@dataclass(frozen=True)
class _Span:
    """The days of one point of a series."""

    day: int
    days: int
    date: str = ""


@dataclass(frozen=True)
class RandomisedUnits:
    """The units of chance: users, or clusters of them."""

    hashes: Integers
    """For each user, a hash of the unit that they belong to."""
    counts: Mapping[str, int]
    """Each group's number of units."""
    are_clusters: bool = False
    are_periods: bool = False
    """Whether they are clusters that end before the experiment does."""


@dataclass(frozen=True)
class TimedExperiment:
    """An experiment whose events have times, ready to follow any metric through them."""

    sums: DaySums
    buckets: Buckets
    units: RandomisedUnits
    measured: Mapping[Measure, ByDay]

    def effects(
        self, analysis: Analysis, pairs: Sequence[Pair], planned_users: int | None
    ) -> dict[Pair, EffectOverTime]:
        """The effect over time for each pair of control and system."""
        outcome, rule = analysis.outcome, analysis.rule
        if not _adds_up(outcome):
            return dict.fromkeys(pairs, EffectOverTime.absent(_NOT_A_SUM))
        users, (above, below) = self.sums.users, self._fraction(outcome)
        one_look, so_far = StoppingRule(rule.confidence, rule.guarded), users.cumulative[:-1].sum(axis=0)
        bands = [always_valid(rule, count / (planned_users or so_far[-1] or 1)) for count in so_far]
        totals = above.cumulative, below.cumulative, users.cumulative
        cumulative, note = self._series(totals, self._dates(by_first=False), bands, pairs), _note(outcome)
        if self.units.are_periods:
            note = f"Only its cumulative effect is shown over time, since {_PERIODS}. {note}".strip()
            untested = Fading(reason=_PERIODS)
            return {pair: EffectOverTime(untested, cumulative=cumulative[pair], note=note) for pair in pairs}
        dates, ages = self._dates(by_first=True), self._ages()
        by_day = self._series((above.by_date, below.by_date, users.by_date), dates, [one_look] * len(dates), pairs)
        since = self._series((above.by_age, below.by_age, users.by_age), ages, [one_look] * len(ages), pairs)
        faded = self.fading(outcome, pairs, rule)
        return {pair: EffectOverTime(faded[pair], by_day[pair], since[pair], cumulative[pair], note) for pair in pairs}

    def _fraction(self, outcome: Outcome) -> tuple[ByDay, ByDay]:
        """A metric's numerators and denominators. A mean divides by the users."""
        above, *below = (self.measured[measure] for measure in measures_of(outcome))
        return above, below[0] if below else self.sums.users

    def _dates(self, by_first: bool) -> list[_Span]:
        """The spans of dates, each named by its first date or by its last."""
        sums, spans = self.sums, []
        for day in range(0, sums.dates, sums.date_days):
            days = min(sums.date_days, sums.dates - day)
            named = sums.first_date + (day if by_first else day + days - 1)
            spans.append(_Span(day, days, str(np.datetime64(named, "D"))))
        return spans

    def _ages(self) -> list[_Span]:
        days = self.sums.age_days
        return [_Span(age * days, days) for age in range(self.sums.users.by_age.shape[1])]

    def _totals(self, group: str, above: Floats, below: Floats, users: Floats) -> BucketTotals:
        """One group's part of three arrays that have an entry for each bucket."""
        own = self.buckets.of_group[group]
        filled = users[own] > 0
        units, in_all = int(filled.sum()), self.units.counts[group]
        if len(filled) < in_all:
            # Buckets hold several units, so those that are present are taken in proportion to their users.
            units = max(units, round(in_all * users[own].sum() / self.sums.users.cumulative[own, -1].sum()))
        return BucketTotals(above[own][filled], below[own][filled], units, self.units.are_clusters)

    def _series(
        self,
        sums: tuple[Floats, Floats, Floats],
        spans: Sequence[_Span],
        rules: Sequence[StoppingRule],
        pairs: Sequence[Pair],
    ) -> dict[Pair, list[EffectAt]]:
        """Each pair's series, from the numerators, denominators and users by bucket and span."""
        series: dict[Pair, list[EffectAt]] = {pair: [] for pair in pairs}
        for place, (span, rule) in enumerate(zip(spans, rules, strict=True)):
            above, below, users = (each[:, place] for each in sums)
            arms: dict[str, Arm] = {
                group: self._totals(group, above, below, users).arm() for group in self.units.counts
            }
            for pair, points in series.items():
                estimate = welch.contrast(arms[pair[0]], arms[pair[1]], rule).estimate
                if count := sum(int(users[self.buckets.of_group[group]].sum()) for group in pair):
                    points.append(EffectAt(span.day, span.days, span.date, estimate, count))
        return series

    def fading(self, outcome: Outcome, pairs: Sequence[Pair], rule: StoppingRule) -> dict[Pair, Fading]:
        """The test of the first third of the days since assignment against the last half, on the same users."""
        users, days = self.sums.users.by_age_to_horizon, self.sums.age_days
        (above, below), horizon, is_per_day = self._fraction(outcome), users.shape[1], outcome.function == "mean"
        if horizon < 2:
            return dict.fromkeys(pairs, Fading(reason="most users were observed for under two days"))
        periods = slice(0, round(horizon / 3)), slice(math.ceil(horizon / 2), horizon)
        sums = [
            (
                above.by_age_to_horizon[:, period].sum(axis=1),
                below.by_age_to_horizon[:, period].sum(axis=1) * (days if is_per_day else 1),
            )
            for period in periods
        ]
        groups: dict[str, EarlyAndLate] = {
            group: early_and_late(*(self._totals(group, *own, users[:, 0]) for own in sums))
            for group in self.units.counts
        }
        early, late = (_in_words(period.start * days, period.stop * days - 1) for period in periods)
        tests = {pair: fading(groups[pair[0]], groups[pair[1]], (early, late), rule) for pair in pairs}
        return {pair: replace(test, per_day=is_per_day) for pair, test in tests.items()}


def timed_experiment(
    timeline: Timeline,
    members: Mapping[str, Integers],
    units: RandomisedUnits,
    outcomes: Sequence[Outcome],
) -> TimedExperiment:
    """The users and these outcomes by day."""
    buckets = buckets_of(members, units.hashes)
    sums = day_sums(timeline, buckets, MOST_POINTS)
    measured = sums.of(measure for outcome in filter(_adds_up, outcomes) for measure in measures_of(outcome))
    return TimedExperiment(sums, buckets, units, measured)


def _adds_up(outcome: Outcome) -> bool:
    return outcome.function in ("mean", "ratio") and outcome.per_user == "sum"


def _in_words(first: int, last: int) -> str:
    days = f"on day {first}" if first == last else f"on days {first} to {last}"
    return f"{days} after assignment"


def _note(outcome: Outcome) -> str:
    """How the series differ from the metric itself; empty if they do not."""
    has_cap = outcome.cap_at is not None
    lacking = [name for name, is_used in (("the cap", has_cap), ("CUPED", outcome.cuped)) if is_used]
    return (
        f"Over time it is shown without {' and '.join(lacking)}. That needs a user's whole outcome." if lacking else ""
    )
