"""The offline comparison, from tables to verdicts."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.views import PairedDifferences, Verdicts
from recgauge_server.context import CallContext
from recgauge_server.errors import listed, quoted, refuse, suggestion
from recgauge_server.inputs.baselines import OF_LISTS, OF_PREDICTIONS
from recgauge_server.inputs.systems import System
from recgauge_server.limits import Limits
from recgauge_server.metrics.job import Job, metrics_asked
from recgauge_server.metrics.measure import Measurement
from recgauge_server.metrics.registry import Registry
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.offline import own_scores as scores
from recgauge_server.offline.views import views_of
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.results.agreement import agreements
from recgauge_server.results.differences import Comparison, Difference, View
from recgauge_server.results.findings import Checks
from recgauge_server.results.metric import MetricResult
from recgauge_server.results.provenance import Provenance
from recgauge_server.results.verdicts import judge
from recgauge_server.scoring.driver import score
from recgauge_server.scoring.parts import Parts
from recgauge_server.scoring.summary import summarise
from recgauge_server.statistics.contrast import detectable
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.paired import Paired, omnibus, on_shared_users
from recgauge_server.statistics.randomisation import randomised
from recgauge_server.tables.kinds import Kind

_METHODS = ("closed_form", "randomisation", "paired_t")
_LONGEST_NAME = 60


@dataclass(frozen=True)
class OfflineOptions:
    systems: Sequence[str]
    method: str = ""
    resamples: int | None = None
    seed: int = 0
    test_train_ratio: float | None = None
    per_fold: bool = False
    """Whether the scores turned out to be one per fold."""

    def checked(self, limits: Limits) -> "OfflineOptions":
        limits.check("max_systems", len(self.systems))
        if len(set(self.systems)) < len(self.systems) or not all(
            0 < len(name) <= _LONGEST_NAME for name in self.systems
        ):
            refuse(f"Give each system a name of its own, of up to {_LONGEST_NAME} characters.")
        method = self.method.strip().lower().replace("-", "_").replace("ization", "isation") or _METHODS[0]
        if method not in _METHODS:
            refuse(f"method is one of {', '.join(_METHODS)}, not {quoted(self.method)}.{suggestion(method, _METHODS)}")
        if self.resamples is not None and (method != "randomisation" or self.resamples < 100):
            refuse("resamples goes with the method randomisation, and must be at least 100.")
        if self.test_train_ratio is not None and not 0 < self.test_train_ratio < 1e6:
            refuse("test_train_ratio must be above 0. For a split of 80 to 20, send 0.25.")
        limits.check("max_resamples", self.resamples or 0)
        return dataclasses.replace(self, method=method, resamples=self.resamples or 10_000)

    def as_text(self, settings: CompareSettings) -> dict[str, str]:
        drawn = {"resamples": str(self.resamples), "seed": str(self.seed)} if self.method == "randomisation" else {}
        ratio = {"test_train_ratio": str(self.test_train_ratio or "k_fold")} if self.per_fold else {}
        pairs = {"control": settings.control or self.systems[0], "all_pairs": str(settings.all_pairs).lower()}
        return {"design": "offline", "method": self.method, "adjustment": settings.adjustment} | pairs | drawn | ratio


def compare(
    tables: Parts,
    scoring: ScoringOptions,
    settings: CompareSettings,
    options: OfflineOptions,
    registry: Registry,
    context: CallContext,
) -> Comparison:
    if len(options.systems) < (1 if scoring.baselines else 2):
        refuse("A comparison needs two systems or more. Send another, or let the baselines join. Evaluate scores one.")
    if any(key.kind is Kind.SCORES for key in tables.heads):
        if not settings.metrics or scoring.baselines or scoring.convention:
            refuse("With scores, name their columns as the metrics, and ask for no baselines and no convention.")
        settings.check(settings.metrics)
        checks = Checks()
        scored, per_fold = scores.read_scores(tables.heads, scoring, settings, options.systems, context, checks)
        options = dataclasses.replace(options, per_fold=per_fold)
    else:
        scored, checks = _score(tables, scoring, settings, options.systems, registry, context)
    if options.method != _METHODS[0] if options.per_fold else options.test_train_ratio:
        refuse("Scores that are one per fold have a method of their own, and only they take test_train_ratio.")
    return _compared(scored, checks, scoring.convention, settings, options, context)


def _score(
    tables: Parts,
    scoring: ScoringOptions,
    settings: CompareSettings,
    systems: Sequence[str],
    registry: Registry,
    context: CallContext,
) -> tuple[ScoringRun, Checks]:
    job = Job(
        metrics_asked(tables.heads, scoring, registry, context.limits),
        [System(name) for name in systems],
        scoring,
        context,
        is_comparison=True,
    )
    settings.check([asked.text for asked in job.metrics])
    joining = [*OF_LISTS * bool(job.on_lists), *OF_PREDICTIONS * bool(job.on_pairs)] if job.options.baselines else []
    for name in sorted(set(joining) & set(systems)):
        refuse(f"A baseline is called {quoted(name)} too. Give your system another name.")
    for asked in job.metrics:
        if asked.text in settings.lower_is_better and asked.registered.declaration.higher_is_better is not False:
            refuse(f"lower_is_better is for scores and outcomes: {quoted(asked.text)} declares its own direction.")
    settings.pairs(
        [*systems, *joining], len(job.metrics), context.limits
    )  # A wrong control is refused before the work.
    return score(tables, job)


def _compared(
    scored: ScoringRun,
    checks: Checks,
    convention: str,
    settings: CompareSettings,
    options: OfflineOptions,
    context: CallContext,
) -> Comparison:
    by_metric: dict[str, dict[str, Measurement]] = {}
    results: dict[str, list[MetricResult]] = {}
    for (owner, metric), measured in scored.measured.items():
        by_metric.setdefault(metric, {})[owner.label] = measured
        results[owner.label] = []
    every_pair = settings.pairs(list(results), len(by_metric), context.limits)
    segments = sum(len(division.names) for division in scored.segments)
    context.limits.check("max_segment_differences", len(every_pair) * len(by_metric) * segments)
    differences, omnibus_tests = [], []
    for metric, systems in by_metric.items():
        context.checkpoint()
        samples = on_shared_users({system: measured.sample for system, measured in systems.items()})
        for system, measured in systems.items():
            results[system].append(
                _result(dataclasses.replace(measured, sample=samples[system]), scored, settings, options)
            )
        pairs = [pair for pair in every_pair if set(pair) <= systems.keys()]
        if not pairs:
            refuse(
                f"Only {listed(systems)} can be scored on {quoted(metric)}, which leaves nothing to compare with "
                f"{quoted(every_pair[0][0])}. Choose another control, or ask for this metric in a call of its own."
            )
        views = views_of(systems, scored.segments, pairs, settings.confidence)
        for pair in pairs:
            context.checkpoint()
            paired = Paired(samples[pair[0]], samples[pair[1]])
            differences.append(_difference(paired, pair, systems, views[pair], settings, options, context))
        if len(samples) > 2 and not options.per_fold:
            omnibus_tests.append(omnibus(metric, list(samples.values())))
    inspect(checks, PairedDifferences(differences, settings.confidence, options.per_fold))
    judged = judge(differences, settings, checks.findings)
    inspect(checks, Verdicts(judged, settings))
    provenance = Provenance(settings.confidence, convention, scored.tables, scored.folds)
    return Comparison(
        judged, results, omnibus_tests, checks, provenance, options.as_text(settings), agreements(results)
    )


def _result(
    measured: Measurement, scored: ScoringRun, settings: CompareSettings, options: OfflineOptions
) -> MetricResult:
    result = summarise(measured, settings.confidence, scored.segments)
    if not options.per_fold:
        return result
    estimate = scores.across_folds(result.estimate, result.counts.users, options.test_train_ratio, settings.confidence)
    return dataclasses.replace(result, estimate=estimate)


def _difference(
    paired: Paired,
    pair: tuple[str, str],
    systems: Mapping[str, Measurement],
    views: Sequence[View],
    settings: CompareSettings,
    options: OfflineOptions,
    context: CallContext,
) -> Difference:
    control, system = pair
    asked, confidence = systems[system].metric, settings.confidence
    contrast, relative = paired.contrast(confidence, textbook=options.method == "paired_t"), paired.relative(confidence)
    if options.per_fold:
        contrast = scores.tested_across_folds(contrast, options.test_train_ratio, confidence)
        relative = Estimate(relative.value, reason=relative.reason or "there is one score per fold")
    elif options.method == "randomisation" and options.resamples:
        contrast = randomised(paired, contrast, options.resamples, options.seed, context.checkpoint)
    direction, error = asked.registered.declaration.higher_is_better, contrast.estimate.error
    smallest, settled = (
        detectable(error, confidence, contrast.estimate.degrees_of_freedom),
        detectable(error, confidence),
    )
    return Difference(
        system,
        control,
        asked.text,
        direction,
        contrast,
        relative,
        paired.effect_size,
        smallest,
        None if math.isnan(paired.value) else paired.tally(direction),
        views,
        settled / smallest if settled and smallest and not options.per_fold else None,
    )
