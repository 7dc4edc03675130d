"""Breaks each metric of an experiment down, by segment and over time."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.checks.breakdown_views import SegmentedExperiment
from recgauge_server.checks.catalogue import inspect
from recgauge_server.context import CallContext
from recgauge_server.experiments.over_time import Pair, TimedExperiment, timed_experiment
from recgauge_server.experiments.segments import SegmentedMetric, segmented
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.joined.log import JoinedLog
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.inputs.user_segments import UserSegments, read_segments
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.breakdowns import EffectOverTime
from recgauge_server.results.differences import Difference
from recgauge_server.results.findings import Checks
from recgauge_server.results.metric import SegmentResult

_UNDATED = EffectOverTime.absent("the tables have no timestamps that are dates or that count from 1970")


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

    def breakdown(self, analysis: Analysis, context: CallContext) -> Breakdown:
        pairs, options = self.pairs, self.options
        by_segment = [segmented(analysis, self.log, each, pairs, options.missing, context) for each in self.segments]
        if self.timed:
            return Breakdown(by_segment, self.timed.effects(analysis, pairs, options.planned_users, context))
        if isinstance(self.log, JoinedLog):
            return Breakdown(by_segment, dict.fromkeys(pairs, _UNDATED))
        return Breakdown(by_segment)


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
    return DividedLog(log, segments, timed_experiment(log), pairs, options)
