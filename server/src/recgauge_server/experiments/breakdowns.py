"""Breaks each metric of an experiment down, by segment and over time."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.arrays.hashing import scramble
from recgauge_server.checks.breakdown_views import SegmentedExperiment
from recgauge_server.checks.catalogue import inspect
from recgauge_server.context import CallContext
from recgauge_server.experiments.over_time import Pair, RandomisedUnits, TimedExperiment, timed_experiment
from recgauge_server.experiments.segments import SegmentedMetric, segmented
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.joined.log import JoinedLog
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.inputs.timeline import Timeline, are_periods, timeline_of
from recgauge_server.inputs.user_segments import UserSegments, read_segments
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.breakdowns import EffectOverTime
from recgauge_server.results.differences import Difference
from recgauge_server.results.findings import Checks
from recgauge_server.results.metric import Counts, SegmentResult
from recgauge_server.tables.id_hashes import id_hashes

_UNDATED = EffectOverTime.absent("the tables have no timestamps that are dates or that count from 1970")
_DROPPED = EffectOverTime.absent("some of its rows were dropped for a missing value")


@dataclass(frozen=True)
class Breakdown:
    """One metric by segment, and over time for each pair of control and system."""

    by_segment: Sequence[SegmentedMetric] = ()
    over_time: Mapping[Pair, EffectOverTime] = field(default_factory=dict)

    def results(self, group: str) -> list[SegmentResult]:
        """A group's own value in every segment."""
        return [result for column in self.by_segment for result in column.results(group)]

    def added_to(self, difference: Difference) -> Difference:
        for column in self.by_segment:
            difference = column.added_to(difference)
        return dataclasses.replace(difference, over_time=self.over_time.get((difference.control, difference.system)))


@dataclass(frozen=True)
class DividedLog:
    """A log's users by segment and by day, which all its metrics share."""

    log: ExperimentLog
    segments: Sequence[UserSegments]
    timed: TimedExperiment | None
    pairs: Sequence[Pair]
    options: ExperimentOptions

    def breakdown(self, analysis: Analysis, counts: Mapping[str, Counts], context: CallContext) -> Breakdown:
        pairs, missing = self.pairs, self.options.missing
        by_segment = [segmented(analysis, self.log, each, pairs, missing, context) for each in self.segments]
        is_joined = isinstance(self.log, JoinedLog)
        if self.timed is None:
            return Breakdown(by_segment, dict.fromkeys(pairs if is_joined else (), _UNDATED))
        # The sums by day take one column at a time, and in a log they take a missing value as 0.
        can_drop = is_joined and not analysis.outcome.denominator
        if missing == "drop" and not can_drop and any("rows_without_outcome" in own.details for own in counts.values()):
            return Breakdown(by_segment, dict.fromkeys(pairs, _DROPPED))
        return Breakdown(by_segment, self.timed.effects(analysis, pairs, self.options.planned_users))


def divided_log(
    log: ExperimentLog,
    outcomes: Sequence[Outcome],
    pairs: Sequence[Pair],
    options: ExperimentOptions,
    checks: Checks,
    context: CallContext,
) -> DividedLog:
    """The log by each entry of `segment_by`, which is checked, and by day if it has times."""
    segments = read_segments(log, options.segment_by, context.limits)
    count = sum(len(each.members) for each in segments)
    # Each segment has a value for every group, beside a difference for every pair.
    context.limits.check("max_segment_differences", count * len(outcomes) * max(len(pairs), len(log.names)))
    for each in segments:
        inspect(checks, SegmentedExperiment(each, log, outcomes, options), each.column)
    return DividedLog(log, segments, _timed(log, outcomes), pairs, options)


def _timed(log: ExperimentLog, outcomes: Sequence[Outcome]) -> TimedExperiment | None:
    timeline = timeline_of(log)
    if timeline is None:
        return None
    return timed_experiment(timeline, log.members, _randomised(log, timeline), outcomes)


def _randomised(log: ExperimentLog, timeline: Timeline) -> RandomisedUnits:
    clusters = log.clusters
    if clusters is None:
        return RandomisedUnits(id_hashes(log.user_column("user")), log.sizes)
    counts = {group: clusters.among(users) for group, users in log.members.items()}
    return RandomisedUnits(scramble(clusters.of_user), counts, True, are_periods(clusters, timeline))
