"""The offline comparison, from tables to verdicts."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

from recgauge_server.comparison.agreement import agreements, check_agreement
from recgauge_server.comparison.differences import Comparison, Difference, Question, View, detectable
from recgauge_server.comparison.offline import coverage, scores
from recgauge_server.comparison.offline.baselines import check_against_baselines
from recgauge_server.comparison.offline.paired import Paired, omnibus, on_shared_ground
from recgauge_server.comparison.offline.randomisation import randomised
from recgauge_server.comparison.offline.views import check_views, views_of
from recgauge_server.comparison.verdicts import judge
from recgauge_server.errors import CallError, Reason, listed, quoted, suggestion
from recgauge_server.evaluation.measure import Measured
from recgauge_server.evaluation.provenance import Provenance
from recgauge_server.evaluation.request import Request, job_of
from recgauge_server.evaluation.results import MetricResult, summarise
from recgauge_server.evaluation.review import review
from recgauge_server.evaluation.scoring import Scored
from recgauge_server.findings.checks import Checks
from recgauge_server.inputs.baselines import OF_LISTS, OF_PREDICTIONS
from recgauge_server.limits import Limits
from recgauge_server.plugins.registry import Registry
from recgauge_server.statistics.intervals import Estimate

_METHODS = ("closed_form", "randomisation", "paired_t")
_LONGEST_NAME = 60


def _refuse(problem: str) -> NoReturn:
    raise CallError(Reason.INVALID_REQUEST, problem)


@dataclass(frozen=True)
class Options:
    systems: Sequence[str]
    method: str = ""
    resamples: int | None = None
    seed: int = 0
    test_train_ratio: float | None = None
    per_fold: bool = False
    """Whether the scores turned out to be one per fold."""

    def checked(self, limits: Limits) -> "Options":
        limits.check("max_systems", len(self.systems))
        if len(set(self.systems)) < len(self.systems) or not all(
            0 < len(name) <= _LONGEST_NAME for name in self.systems
        ):
            _refuse(f"Give each system a name of its own, of up to {_LONGEST_NAME} characters.")
        method = self.method.strip().lower().replace("-", "_").replace("ization", "isation") or _METHODS[0]
        if method not in _METHODS:
            _refuse(f"method is one of {', '.join(_METHODS)}, not {quoted(self.method)}.{suggestion(method, _METHODS)}")
        if self.resamples is not None and (method != "randomisation" or self.resamples < 100):
            _refuse("resamples goes with the method randomisation, and must be at least 100.")
        if self.test_train_ratio is not None and not 0 < self.test_train_ratio < 1e6:
            _refuse("test_train_ratio must be above 0. For a split of 80 to 20, send 0.25.")
        limits.check("max_resamples", self.resamples or 0)
        return dataclasses.replace(self, method=method, resamples=self.resamples or 10_000)

    def spelt(self, question: Question) -> dict[str, str]:
        drawn = {"resamples": str(self.resamples), "seed": str(self.seed)} if self.method == "randomisation" else {}
        ratio = {"test_train_ratio": str(self.test_train_ratio or "k_fold")} if self.per_fold else {}
        pairs = {"control": question.control or self.systems[0], "all_pairs": str(question.all_pairs).lower()}
        return {"design": "offline", "method": self.method, "adjustment": question.adjustment} | pairs | drawn | ratio


def compare(
    request: Request,
    question: Question,
    options: Options,
    registry: Registry,
    limits: Limits,
    checkpoint: Callable[[], None],
) -> Comparison:
    if len(options.systems) < 2 - request.baselines:
        _refuse("A comparison needs two systems or more. Send another, or let the baselines join. Evaluate scores one.")
    if any(name.startswith("scores ") for name in request.tables):
        if not question.metrics or request.baselines or request.convention:
            _refuse("With scores, name their columns as the metrics, and ask for no baselines and no convention.")
        question.check(question.metrics)
        checks = Checks()
        scored, per_fold = scores.read_scores(request, question, options.systems, limits, checks)
        options = dataclasses.replace(options, per_fold=per_fold)
    else:
        scored, checks = _score(request, question, options.systems, registry, limits, checkpoint)
    if options.method != _METHODS[0] if options.per_fold else options.test_train_ratio:
        _refuse("Scores that are one per fold have a method of their own, and only they take test_train_ratio.")
    return _compared(scored, checks, request.convention, question, options, limits, checkpoint)


def _score(
    request: Request,
    question: Question,
    systems: Sequence[str],
    registry: Registry,
    limits: Limits,
    checkpoint: Callable[[], None],
) -> tuple[Scored, Checks]:
    job = job_of(request, systems, registry, limits)
    question.check([asked.text for asked in job.metrics])
    joining = [*OF_LISTS * bool(job.on_lists), *OF_PREDICTIONS * bool(job.on_pairs)] if job.baselines else []
    for name in sorted(set(joining) & set(systems)):
        _refuse(f"A baseline is called {quoted(name)} too. Give your system another name.")
    for asked in job.metrics:
        if asked.text in question.lower_is_better and asked.offered.metric.higher_is_better is not False:
            _refuse(f"lower_is_better is for scores and outcomes: {quoted(asked.text)} declares its own direction.")
    question.pairs([*systems, *joining], len(job.metrics), limits)  # A wrong control is refused before the work.
    scored = request.score(request.tables, job, checkpoint)
    checks = review(scored, job, request.sampled_negatives)
    coverage.check_coverage(checks, scored, job)
    check_against_baselines(checks, scored.scores.measured, job, question.confidence)
    return scored, checks


def _compared(
    scored: Scored,
    checks: Checks,
    convention: str,
    question: Question,
    options: Options,
    limits: Limits,
    checkpoint: Callable[[], None],
) -> Comparison:
    by_metric: dict[str, dict[str, Measured]] = {}
    results: dict[str, list[MetricResult]] = {}
    for (system, metric), measured in scored.scores.measured.items():
        by_metric.setdefault(metric, {})[system] = measured
        results[system] = []
    every_pair = question.pairs(list(results), len(by_metric), limits)
    segments = sum(len(division.names) for division in scored.segments)
    limits.check("max_segment_differences", len(every_pair) * len(by_metric) * segments)
    differences, omnibus_tests = [], []
    for metric, systems in by_metric.items():
        checkpoint()
        samples = on_shared_ground({system: measured.sample for system, measured in systems.items()})
        for system, measured in systems.items():
            results[system].append(
                _result(dataclasses.replace(measured, sample=samples[system]), scored, question, options)
            )
        pairs = [pair for pair in every_pair if set(pair) <= systems.keys()]
        if not pairs:
            _refuse(
                f"Only {listed(systems)} can be scored on {quoted(metric)}, which leaves nothing to compare with "
                f"{quoted(every_pair[0][0])}. Choose another control, or ask for this metric in a call of its own."
            )
        views = views_of(systems, scored.segments, pairs, question.confidence)
        for pair in pairs:
            checkpoint()
            paired = Paired(samples[pair[0]], samples[pair[1]])
            differences.append(_difference(paired, pair, systems, views[pair], question, options, checkpoint))
        if len(samples) > 2 and not options.per_fold:
            omnibus_tests.append(omnibus(metric, list(samples.values())))
    check_views(checks, differences, question.confidence)
    if not options.per_fold:
        checks.record("too_little_data", coverage.too_little_data(differences))
    judged = judge(differences, question, checks)
    check_agreement(checks, judged)
    provenance = Provenance(question.confidence, convention, scored.tables, scored.folds)
    return Comparison(judged, results, omnibus_tests, checks, provenance, options.spelt(question), agreements(results))


def _result(measured: Measured, scored: Scored, question: Question, options: Options) -> MetricResult:
    result = summarise(measured, question.confidence, scored.segments)
    if not options.per_fold:
        return result
    estimate = scores.across_folds(result.estimate, result.counts.users, options.test_train_ratio, question.confidence)
    return dataclasses.replace(result, estimate=estimate)


def _difference(
    paired: Paired,
    pair: tuple[str, str],
    systems: Mapping[str, Measured],
    views: Sequence[View],
    question: Question,
    options: Options,
    checkpoint: Callable[[], None],
) -> Difference:
    control, system = pair
    asked, confidence = systems[system].asked, question.confidence
    contrast, relative = paired.contrast(confidence, textbook=options.method == "paired_t"), paired.relative(confidence)
    if options.per_fold:
        contrast = scores.tested_across_folds(contrast, options.test_train_ratio, confidence)
        relative = Estimate(relative.value, reason=relative.reason or "there is one score per fold")
    elif options.method == "randomisation" and options.resamples:
        contrast = randomised(paired, contrast, options.resamples, options.seed, checkpoint)
    direction, error = asked.offered.metric.higher_is_better, contrast.estimate.error
    smallest, settled = detectable(error, confidence, contrast.estimate.freedom), detectable(error, confidence)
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
