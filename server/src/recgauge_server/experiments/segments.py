"""One metric of an experiment within each segment, and the test of whether its effect varies between them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.context import CallContext
from recgauge_server.errors import quoted
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.user_segments import UserSegments
from recgauge_server.metrics.analysis import Analysis, analyse
from recgauge_server.results.breakdowns import SegmentTest
from recgauge_server.results.differences import Difference, View
from recgauge_server.results.metric import Counts, SegmentResult
from recgauge_server.statistics.heterogeneity import Heterogeneity, cochran_q
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.stopping_rule import StoppingRule

# With fewer in a group, a segment's standard error is too unsure to weigh it by.
_FEWEST_UNITS = 10


@dataclass(frozen=True)
class _Segment:
    """One metric in one segment. A group's own interval and its counts come with its differences."""

    results: Mapping[str, SegmentResult]
    differences: Mapping[tuple[str, str], Difference]
    units: Mapping[str, int]


@dataclass(frozen=True)
class SegmentedMetric:
    """One metric in each segment of one column."""

    column: str
    segments: Mapping[str, _Segment]
    rule: StoppingRule
    is_quantile: bool

    def results(self, group: str) -> list[SegmentResult]:
        return [segment.results[group] for segment in self.segments.values()]

    def added_to(self, whole: Difference) -> Difference:
        """The difference, with its views in these segments and the test across them."""
        pair = whole.control, whole.system
        views = [
            View("segment", name, segment.differences[pair].contrast, self.column)
            for name, segment in self.segments.items()
        ]
        tests = [*whole.segment_tests, self._test(whole)]
        return dataclasses.replace(whole, views=[*whole.views, *views], segment_tests=tests)

    def _test(self, whole: Difference) -> SegmentTest:
        pair = whole.control, whole.system
        usable = [
            segment.differences[pair]
            for segment in self.segments.values()
            if min(segment.units[group] for group in pair) >= _FEWEST_UNITS
            and segment.differences[pair].contrast.estimate.error
        ]
        effect = f"effect of {quoted(whole.system)} against {quoted(whole.control)} on {whole.metric_in_prose}"
        column = quoted(self.column)
        absolute = self._across([_with_spread(each) for each in usable])
        if absolute is None:
            reason = f"fewer than two segments vary and have {_FEWEST_UNITS} {whole.unit}s in each group"
            if self.is_quantile:
                reason = "there is no such test for quantiles"
            sentence = f"Whether the {effect} varies by {column} was not tested: {reason}."
            return SegmentTest(self.column, len(usable), None, None, None, reason, sentence)
        lifts = [logged for each in usable if (logged := _logged(each.relative, self.rule))]
        relative, alpha = self._across(lifts), 1 - self.rule.confidence
        if absolute.p_value >= alpha:
            sentence = f"These data do not show that the {effect} varies by {column} ({_p_text(absolute)})."
        elif relative and relative.p_value >= alpha and len(lifts) == len(usable):
            sentence = (
                f"The {effect} varies by {column} ({_p_text(absolute)}), though it may be the same share of the "
                f"control in every segment ({_p_text(relative)})."
            )
        else:
            sentence = f"The {effect} varies by {column} ({_p_text(absolute)})."
        p_relative = relative.p_value if relative else None
        return SegmentTest(self.column, len(usable), absolute.statistic, absolute.p_value, p_relative, "", sentence)

    def _across(self, estimates: Sequence[tuple[float, Spread]]) -> Heterogeneity | None:
        if len(estimates) < 2:
            return None
        statistic, p_value = cochran_q(*zip(*estimates, strict=True))
        return Heterogeneity(statistic, self.rule.p_value(p_value, len(estimates) - 1))


def segmented(
    whole: Analysis,
    log: ExperimentLog,
    segments: UserSegments,
    pairs: Sequence[tuple[str, str]],
    missing: str,
    context: CallContext,
) -> SegmentedMetric:
    """The metric in each segment, which is analysed as an experiment of its own, but with the cap of the whole."""
    observed, counts = segments.log_by_segment(log).observe(whole.outcome, missing)
    found = {}
    for name, members in segments.members.items():
        context.checkpoint()
        cells = {group: segments.cell(name, group) for group in members}
        analysis = analyse(whole.outcome, {group: observed[cell] for group, cell in cells.items()}, whole.rule)
        own: dict[str, Counts] = {group: counts[cell] for group, cell in cells.items()}
        found[name] = _Segment(
            {group: SegmentResult(segments.column, name, analysis.estimate(group), own[group]) for group in members},
            {pair: analysis.difference(*pair, higher_is_better=True) for pair in pairs},
            {group: each.clusters or each.users for group, each in own.items()},
        )
    return SegmentedMetric(segments.column, found, whole.rule, bool(whole.quantiles))


def _with_spread(difference: Difference) -> tuple[float, Spread]:
    """A difference that has a standard error. A test of ranks has no degrees of freedom of its own."""
    contrast = difference.contrast
    estimate = contrast.estimate
    assert estimate.value is not None and estimate.error
    return estimate.value, Spread(estimate.error, estimate.degrees_of_freedom or contrast.users - 2)


def _logged(lift: Estimate, rule: StoppingRule) -> tuple[float, Spread] | None:
    """The difference of logarithms that a relative change was made from; None if it has no interval."""
    if lift.value is None or lift.low is None or lift.high is None or not lift.degrees_of_freedom:
        return None
    if not -1 < lift.low < lift.high:
        return None
    error = (math.log1p(lift.high) - math.log1p(lift.low)) / (2 * rule.errors(lift.degrees_of_freedom))
    return (math.log1p(lift.value), Spread(error, lift.degrees_of_freedom)) if error else None


def _p_text(test: Heterogeneity) -> str:
    return "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:#.2g}"
