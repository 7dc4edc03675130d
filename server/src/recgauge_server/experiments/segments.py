"""One metric of an experiment within each segment, and the test of whether its effect varies between them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.context import CallContext
from recgauge_server.errors import quoted
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.inputs.user_segments import UserSegments
from recgauge_server.metrics.analysis import Analysis, analyse
from recgauge_server.results.breakdowns import SegmentTest
from recgauge_server.results.differences import Difference, SecondLook
from recgauge_server.results.metric import Counts, SegmentResult
from recgauge_server.statistics.cluster_arms import FEWEST_CLUSTERS, TOO_FEW_CLUSTERS
from recgauge_server.statistics.clustered_ranks import as_ranks
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.heterogeneity import Heterogeneity, cochran_q
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.shared_clusters import ClusterInfluence, across_segments
from recgauge_server.statistics.stopping_rule import StoppingRule

# With fewer in a group, a segment's standard error is too unsure to weigh it by.
_FEWEST_UNITS = 10


@dataclass(frozen=True)
class _Segment:
    """One metric in one segment. A group's own interval and its counts come with its differences."""

    results: Mapping[str, SegmentResult]
    differences: Mapping[tuple[str, str], Difference]
    units: Mapping[str, int]
    influences: Mapping[tuple[str, str], tuple[ClusterInfluence, ClusterInfluence]]
    """If segments share clusters: the control's and the system's, for each pair that has both."""


@dataclass(frozen=True)
class SegmentedMetric:
    """One metric in each segment of one column."""

    column: str
    segments: Mapping[str, _Segment]
    rule: StoppingRule
    outcome: Outcome
    share_clusters: bool

    def results(self, group: str) -> list[SegmentResult]:
        return [segment.results[group] for segment in self.segments.values()]

    def added_to(self, whole: Difference) -> Difference:
        """The difference, with its views in these segments and the test across them."""
        pair = whole.control, whole.system
        views = [
            SecondLook("segment", name, segment.differences[pair].contrast, self.column)
            for name, segment in self.segments.items()
        ]
        tests = [*whole.segment_tests, self._test(whole)]
        return dataclasses.replace(whole, views=[*whole.views, *views], segment_tests=tests)

    def _test(self, whole: Difference) -> SegmentTest:
        pair = whole.control, whole.system
        usable = [
            segment
            for segment in self.segments.values()
            if min(segment.units[group] for group in pair) >= _FEWEST_UNITS
            and segment.differences[pair].contrast.estimate.error
            and (pair in segment.influences or not self.share_clusters)
        ]
        effect = f"effect of {quoted(whole.system)} against {quoted(whole.control)} on {whole.metric_in_prose}"
        column = quoted(self.column)
        absolute = self._across(usable, pair, as_lifts=False)
        if absolute is None:
            reason = f"fewer than two segments vary and have {_FEWEST_UNITS} {whole.unit}s in each group"
            if self.outcome.quantile is not None:
                reason = "there is no such test for quantiles"
            elif len(usable) > 1:
                reason = "the clusters are too few, or too much alike, to compare so many segments"
            sentence = f"Whether the {effect} varies by {column} was not tested: {reason}."
            return SegmentTest(self.column, len(usable), None, None, None, reason, sentence)
        lifts = [each for each in usable if self._has_lift(each, pair)]
        relative, alpha = self._across(lifts, pair, as_lifts=True), 1 - self.rule.confidence
        if absolute.p_value >= alpha:
            sentence = f"These data do not show that the {effect} varies by {column} ({_p_text(absolute)})."
        elif relative and relative.p_value >= alpha and len(lifts) == len(usable):
            sentence = (
                f"The {effect} varies by {column} ({_p_text(absolute)}), though it may be the same share of the "
                f"control in every segment ({_p_text(relative)})."
            )
        else:
            sentence = f"The {effect} varies by {column} ({_p_text(absolute)})."
        if self.share_clusters and self.outcome.cuped:
            sentence += " The segments share clusters, so this test is without CUPED."
        p_relative = relative.p_value if relative else None
        return SegmentTest(self.column, len(usable), absolute.statistic, absolute.p_value, p_relative, "", sentence)

    def _has_lift(self, segment: _Segment, pair: tuple[str, str]) -> bool:
        are_positive = all(each.value > 0 for each in segment.influences.get(pair, ()))
        has_interval = _logged(segment.differences[pair].relative, self.rule) is not None
        return has_interval and (are_positive or self.outcome.function == "log")

    def _across(self, segments: Sequence[_Segment], pair: tuple[str, str], as_lifts: bool) -> Heterogeneity | None:
        """The test across these segments, of the differences or of the relative changes."""
        if len(segments) < 2:
            return None
        if self.share_clusters:
            groups = [each.influences[pair] for each in segments]
            if as_lifts and self.outcome.function != "log":  # A difference of logarithms is a relative change already.
                groups = [(control.logged(), system.logged()) for control, system in groups]
            test = across_segments(groups)
        else:
            differences = [each.differences[pair] for each in segments]
            estimates = [_logged(each.relative, self.rule) if as_lifts else _with_spread(each) for each in differences]
            test = cochran_q(*zip(*filter(None, estimates), strict=True))
        return test and Heterogeneity(test.statistic, self.rule.p_value(test.p_value, len(segments) - 1))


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
        own = {group: counts[cell] for group, cell in cells.items()}
        found[name] = _segment(analysis, own, segments, name, pairs)
    return SegmentedMetric(segments.column, found, whole.rule, whole.outcome, segments.share_clusters)


def _segment(
    analysis: Analysis,
    counts: Mapping[str, Counts],
    segments: UserSegments,
    name: str,
    pairs: Sequence[tuple[str, str]],
) -> _Segment:
    """One segment's results. A group with too few clusters in it for a verdict gets no intervals."""
    scant = {group for group, own in counts.items() if 0 < own.clusters < FEWEST_CLUSTERS}
    results, differences, influences = {}, {}, {}
    for group, own in counts.items():
        estimate = analysis.estimate(group)
        estimate = _without_interval(estimate) if group in scant else estimate
        results[group] = SegmentResult(segments.column, name, estimate, own)
    for pair in pairs:
        differences[pair] = difference = analysis.difference(*pair, higher_is_better=True)
        if scant.intersection(pair):
            contrast = Contrast(_without_interval(difference.contrast.estimate), None, difference.contrast.users)
            differences[pair] = dataclasses.replace(difference, contrast=contrast)
        elif segments.share_clusters and difference.contrast.estimate.error:
            observed = {group: analysis.observed[group] for group in pair}
            observed = as_ranks(observed) if analysis.outcome.is_ranked else observed
            control, system = map(ClusterInfluence.of, observed.values())
            if control and system:
                influences[pair] = control, system
    units = {group: own.clusters or own.users for group, own in counts.items()}
    return _Segment(results, differences, units, influences)


def _without_interval(estimate: Estimate) -> Estimate:
    return estimate if estimate.value is None else Estimate(estimate.value, reason=TOO_FEW_CLUSTERS)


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
