"""Compares policies with the one that made a log, and with each other, from the tables to the verdicts."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.policies.lists_cut_short import MOST_UNLOGGED
from recgauge_server.checks.policies.views import PolicyDifferences, WeighedLog
from recgauge_server.checks.views import ComparedSystems, Verdicts
from recgauge_server.context import CallContext
from recgauge_server.errors import quoted
from recgauge_server.inputs.segment_order import declared_order, in_segment_order
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.policies.estimators import ESTIMATORS, POSITION_BASED
from recgauge_server.policies.options import LOGGED, PolicyOptions
from recgauge_server.policies.passes import Passes, Segment
from recgauge_server.policies.ranking import PolicyRanking, ranking_estimands
from recgauge_server.policies.scope import Estimand, Scope, without_interval
from recgauge_server.policies.study import Study, read_study
from recgauge_server.policies.sums import REQUESTS, ROWS
from recgauge_server.policies.values import Valuation
from recgauge_server.policies.weighing import Quantity, Term
from recgauge_server.results.comparison import Comparison
from recgauge_server.results.conclusion import conclude
from recgauge_server.results.differences import Difference, SecondLook
from recgauge_server.results.findings import Checks
from recgauge_server.results.gains import change_of
from recgauge_server.results.metric import Counts, Definition, MetricGuide, MetricResult, SegmentResult
from recgauge_server.results.policies import EstimatorValue
from recgauge_server.results.provenance import Provenance, summarise_batches, summarise_tables
from recgauge_server.results.segmentation import Segmentation
from recgauge_server.statistics.contrast import Contrast, detectable
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.units import Unit
from recgauge_server.tables.batched import Stream
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.raw import RawTable


def compare_policies(
    given: Mapping[TableKey, RawTable | Stream], settings: CompareSettings, options: PolicyOptions, context: CallContext
) -> Comparison:
    """The comparison of the policies among `given`, on its log."""
    names, metrics = [LOGGED, *options.names], settings.metrics
    settings = dataclasses.replace(settings, control=settings.control or LOGGED)
    pairs = settings.pairs(names, len(metrics), context.limits)
    study = read_study(given, settings, options, context)
    settings.check(metrics)
    ranked = settings.primary or metrics[0]
    measured = _measure(study, names, pairs, ranked, settings)

    results = {name: [measured.result(name, metric) for metric in metrics] for name in names}
    differences = [measured.difference(*pair, metric) for metric in metrics for pair in pairs]
    weights = [measured.whole.weights(name) for name in options.names]
    checks = Checks()
    inspect(checks, _weighed_log(study, measured.whole))
    for summary in weights:
        inspect(checks, summary, summary.policy)
    inspect(checks, PolicyDifferences(differences, settings.confidence))
    inspect(checks, ComparedSystems(results, True, settings.thresholds))

    candidates = [pair for pair in pairs if pair[0] == settings.control]
    ranking = PolicyRanking(
        measured.whole, {name: study.valuation(name, ranked) for name in names}, settings.confidence
    )
    judged, board, decision = conclude(differences, results, candidates, (ranked, ranking), settings, checks.findings)
    inspect(checks, Verdicts(judged, settings))

    tables = [summarise_batches(study.log.table), *summarise_tables(study.tables)]
    segmentations = [
        Segmentation(column, "log", f"The log's rows, by their value of {quoted(column)}.", [], [])
        for column in options.segment_by
    ]
    return Comparison(
        judged,
        results,
        [],
        checks,
        Provenance(settings.confidence, "", tables, segmentations=segmentations),
        _stated(study, settings, options),
        decision=decision,
        leaderboard=board,
        policy_weights=weights,
        estimator_values=measured.side_by_side(),
    )


@dataclass(frozen=True)
class _FinishedPasses:
    """The finished passes over the log, from which the records of the reply are made."""

    study: Study
    whole: Scope
    segments: Mapping[Segment, Scope]
    settings: CompareSettings

    def result(self, policy: str, metric: str) -> MetricResult:
        valuation, confidence = self.study.valuation(policy, metric), self.settings.confidence
        segments = [
            SegmentResult(
                *segment,
                without_interval(scope.estimate(valuation, confidence), _doubt(scope, policy)),
                self._counts(scope),
            )
            for segment, scope in self.segments.items()
        ]
        estimate = self.whole.estimate(valuation, confidence)
        return MetricResult(metric, self._definition(valuation), estimate, self._counts(self.whole), segments, [], None)

    def difference(self, control: str, system: str, metric: str) -> Difference:
        sides, confidence = [self.study.valuation(name, metric) for name in (control, system)], self.settings.confidence
        views = []
        for segment, scope in self.segments.items():
            contrast = scope.contrast(sides[0], sides[1], confidence)
            if doubt := _doubt(scope, system) or _doubt(scope, control):
                contrast = Contrast(without_interval(contrast.estimate, doubt), None, contrast.users)
            views.append(SecondLook("segment", segment.name, contrast, segment.column))
        contrast, of_control = (
            self.whole.contrast(sides[0], sides[1], confidence),
            self.whole.estimate(sides[0], confidence),
        )
        relative = Estimate(None, reason=contrast.estimate.reason or "the control's value is not above 0")
        if contrast.estimate.value is not None and of_control.value and of_control.value > 0:
            relative = Estimate(contrast.estimate.value / of_control.value)
        difference = Difference(
            system,
            control,
            metric,
            metric not in self.settings.lower_is_better,
            contrast,
            relative,
            detectable=detectable(contrast.implied_error, confidence),
            views=views,
            of_control=of_control,
            unit=self.study.log.unit,
        )
        return dataclasses.replace(difference, relative=change_of(difference, as_share=True))

    def side_by_side(self) -> list[EstimatorValue]:
        """Every estimator's values. No finding covers the other kind of weight, so a doubt there drops the interval."""
        study, confidence = self.study, self.settings.confidence
        estimates = {each: self.whole.estimate(each, confidence) for each in study.valuations(study.weigher)}
        if study.other_weigher:
            others = study.valuations(study.other_weigher)
            scope = Passes(study.other_weigher, with_segments=False).scopes(list(map(Estimand, others)), [])[None]
            for each in others:
                estimates[each] = without_interval(scope.estimate(each, confidence), _doubt(scope, each.policy))
        return [
            EstimatorValue(
                policy, metric, name, estimates[each], self._per(each), estimator is study.estimators[metric]
            )
            for metric in study.log.metrics
            for policy in study.weigher.policies
            for name, estimator in ESTIMATORS.items()
            if (each := Valuation(policy, metric, estimator)) in estimates
        ]

    def _per(self, valuation: Valuation) -> str:
        return self.study.log.list_roles[-1] if valuation.estimator is POSITION_BASED else "row"

    def _definition(self, valuation: Valuation) -> Definition:
        _, metric, estimator = valuation
        summary = f"The mean reward per {self._per(valuation)} that a policy would have earned, by {estimator.title}."
        return Definition(
            estimator.name,
            None,
            {},
            f"{estimator.name}({metric})",
            summary,
            metric not in self.settings.lower_is_better,
            "",
            guide=MetricGuide(estimator.formula, {}),
        )

    def _counts(self, scope: Scope) -> Counts:
        """Without a column of users, each request or row stands for one."""
        sums = scope.sums
        clusters = sums.clusters if self.study.log.unit is Unit.CLUSTER else 0
        users = sums.users or (int(sums.totals[ROWS]) if clusters else sums.clusters)
        lists = int(sums.totals.get(REQUESTS, 0))
        return Counts(users, 0, 0, int(sums.totals[ROWS]), 0, 0, {}, lists=lists, clusters=clusters)


def _measure(
    study: Study, names: Sequence[str], pairs: Sequence[tuple[str, str]], ranked: str, settings: CompareSettings
) -> _FinishedPasses:
    passes, log = Passes(study.weigher, with_segments=True), study.log
    log.table.context.limits.check("max_segment_differences", passes.segments * len(pairs) * len(log.metrics))
    estimands = [Estimand(study.valuation(name, metric)) for name in names for metric in log.metrics]
    estimands += [
        Estimand(study.valuation(system, metric), study.valuation(control, metric))
        for control, system in pairs
        for metric in log.metrics
    ]
    contenders = [study.valuation(name, ranked) for name in names]
    for_ranking = ranking_estimands(contenders, passes, ranked not in settings.lower_is_better)
    of_whole = [
        *estimands,
        *map(Estimand, study.valuations(study.weigher)),
        *(each for each in for_ranking if each[::-1] not in estimands),
    ]
    scopes = passes.scopes(dict.fromkeys(of_whole), estimands)
    segments: dict[Segment, Scope] = {}
    for column in dict.fromkeys(segment.column for segment in scopes if segment):
        own = [segment.name for segment in scopes if segment and segment.column == column]
        in_order = in_segment_order(own, declared_order(log.by_name(log.table.head, column)))
        segments |= {Segment(column, name): scopes[Segment(column, name)] for name in in_order if name in own}
    return _FinishedPasses(study, scopes[None], segments, settings)


def _doubt(scope: Scope, policy: str) -> str:
    """Why these rows cannot value the policy; empty if they can."""
    if policy == LOGGED:
        return ""
    if (scope.sums.unlogged_share or 0.0) > MOST_UNLOGGED:
        return "the log's lists are cut short"
    return scope.weights(policy).doubt


def _weighed_log(study: Study, whole: Scope) -> WeighedLog:
    contradicted = whole.sums.totals.get(Term(Quantity.CONTRADICTED))
    return WeighedLog(
        rows=int(whole.sums.totals[ROWS]),
        unit=study.log.unit,
        rows_contradicted=None if contradicted is None else int(contradicted),
        weighs_by_logger=study.weigher.seen is not None,
        uses_rewards=all(estimator.uses_rewards for estimator in study.estimators.values()),
        unlogged_share=whole.sums.unlogged_share,
    )


def _stated(study: Study, settings: CompareSettings, options: PolicyOptions) -> dict[str, str]:
    """Every option that applied."""
    stated = {
        "design": "policies",
        "unit": "request" if study.log.unit is Unit.LIST else str(study.log.unit),
        "control": settings.control,
        "adjustment": settings.adjustment,
        "estimator": ", ".join(dict.fromkeys(estimator.name for estimator in study.estimators.values())),
        "missing": options.missing,
        "clip": f"{options.clip:g}" if options.clip else "",
        "position_bias": ", ".join(f"{chance:g}" for chance in options.position_bias),
        "cluster_by": options.cluster_by,
    }
    return {name: text for name, text in stated.items() if text} | settings.deciding_options
