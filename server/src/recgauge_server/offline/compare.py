"""The comparison of systems on one test set, from tables to verdicts."""

import dataclasses

from recgauge_server.arrays.packing import OnDemand, each_changed, held_like
from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.views import ComparedSystems, PairedDifferences, PowersOfPopularity, Verdicts
from recgauge_server.context import CallContext
from recgauge_server.errors import listed, quoted, refuse
from recgauge_server.inputs.baselines import OF_LISTS, OF_PREDICTIONS
from recgauge_server.inputs.systems import System, baseline_beside
from recgauge_server.metrics.job import Job, metrics_asked, with_grade_column
from recgauge_server.metrics.registry import Registry
from recgauge_server.offline.own_scores import read_scores
from recgauge_server.offline.paired_tests import PairedTests
from recgauge_server.offline.ranking import PairedRanking
from recgauge_server.offline.side_by_side import with_lists
from recgauge_server.offline.views import views_of, with_shared_slices
from recgauge_server.offline.weighting import weighting_of
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.offline import OfflineOptions
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.results.agreement import agreements
from recgauge_server.results.comparison import Comparison
from recgauge_server.results.conclusion import conclude
from recgauge_server.results.findings import Checks
from recgauge_server.results.leaderboard import ranking_metric
from recgauge_server.results.metric import MetricResult
from recgauge_server.results.named_slices import with_named_slices
from recgauge_server.results.provenance import Provenance
from recgauge_server.scoring.driver import score
from recgauge_server.scoring.parts import Parts
from recgauge_server.statistics.omnibus import omnibus
from recgauge_server.statistics.paired import on_shared_users
from recgauge_server.tables.kinds import Kind


def compare(
    tables: Parts,
    scoring: ScoringOptions,
    settings: CompareSettings,
    options: OfflineOptions,
    registry: Registry,
    context: CallContext,
) -> Comparison:
    """Score the systems, or read the caller's own scores of them, and judge each difference."""
    if len(options.systems) < (1 if scoring.baselines else 2):
        refuse("A comparison needs two systems or more. Send another, or set baselines. Evaluate scores one.")
    systems = [System(name) for name in options.systems]
    if any(key.kind is Kind.SCORES for key in tables.heads):
        directions = {column: column not in settings.lower_is_better for column in settings.metrics}
        run, checks = read_scores(tables.heads, directions, Job([], systems, scoring, context, is_comparison=True))
        settings.check(settings.metrics)
    else:
        scoring = with_grade_column(tables.heads, scoring, registry)
        metrics = metrics_asked(tables.heads, scoring, registry, context.limits)
        job = Job(metrics, systems, scoring, context, is_comparison=True)
        _check_before_scoring(job, settings)
        run, checks = score(tables, job)
    return _compared(PairedTests(run, settings, options), checks, tables)


def _check_before_scoring(job: Job, settings: CompareSettings) -> None:
    """Refuse a wrong name of a metric, a system or the control before the work starts."""
    settings.check([metric.text for metric in job.metrics])
    names, joining = [system.label for system in job.systems], list[str]()
    if job.options.baselines and job.on_lists:
        joining += OF_LISTS
    if job.options.baselines and job.on_pairs:
        joining += OF_PREDICTIONS
    joining = [baseline_beside(name, job.systems).label for name in joining]
    if taken := set(joining) & set(names):
        refuse(f"A baseline is called {quoted(min(taken))} too. Give your system another name.")
    for metric in job.metrics:
        if metric.text in settings.lower_is_better and metric.registered.declaration.higher_is_better is not False:
            refuse(f"lower_is_better is for scores and outcomes: {quoted(metric.text)} declares its own direction.")
        if metric.text in settings.deciding_metrics and metric.registered.declaration.higher_is_better is None:
            refuse(
                f"Neither direction of {quoted(metric.text)} is better, so it cannot be the primary or a guardrail. "
                "Name it among the metrics instead."
            )
    texts = [metric.text for metric in job.metrics]
    if expanded := [text for text in settings.deciding_metrics if text not in texts]:
        refuse(f"A primary or a guardrail is one metric. For {quoted(expanded[0])}, name one of {listed(texts)}.")
    if settings.deciding_metrics and names == [settings.control or names[0]]:
        refuse("A decision needs a system of your own beside the control. Send one, or make a baseline the control.")
    settings.pairs([*names, *joining], len(job.metrics), job.context.limits)


def _compared(tests: PairedTests, checks: Checks, tables: Parts) -> Comparison:
    run, settings, context = tests.run, tests.settings, tests.run.job.context
    by_metric: dict[str, list[System]] = {}
    results: dict[str, list[MetricResult]] = {}
    for system, metric in run.measured:
        by_metric.setdefault(metric, []).append(system)
        results[system.label] = []
    every_pair = settings.pairs(list(results), len(by_metric), context.limits)
    if not every_pair:
        refuse(
            f"No baseline can be scored on {listed(by_metric)}, which leaves nothing to compare with "
            f"{listed(results)}. Send another system, or score this one with Evaluate."
        )
    segments = sum(len(division.names) for division in run.segments)
    context.limits.check("max_segment_differences", len(every_pair) * len(by_metric) * segments)

    requests = {metric: run.measured[scored[0], metric].metric for metric, scored in by_metric.items()}
    directions = {metric: request.registered.declaration.higher_is_better for metric, request in requests.items()}
    ranked_by = ranking_metric(settings, directions)
    differences, omnibus_tests, ranking = [], [], None
    for metric, scored in by_metric.items():
        context.checkpoint()
        each = ((system.label, run.measured[system, metric]) for system in scored)
        systems = with_shared_slices(held_like(run.measured, each, keeping=["fit"]))
        samples = on_shared_users(each_changed(systems, lambda measured: measured.sample))
        for name, measured in systems.items():
            results[name].append(tests.result(dataclasses.replace(measured, sample=samples[name])))
        if metric == ranked_by:
            ranking = metric, PairedRanking(tests, samples)
        pairs = [pair for pair in every_pair if set(pair) <= set(systems)]
        if not pairs:
            refuse(
                f"Only {listed(systems)} can be scored on {quoted(metric)}, which leaves nothing to compare with "
                f"{quoted(every_pair[0][0])}. Choose another control, or ask for this metric in a call of its own."
            )
        views = views_of(systems, samples, run.segments, pairs, settings.confidence)
        for pair in pairs:
            context.checkpoint()
            differences.append(tests.difference(requests[metric], pair, samples, views[pair]))
        if len(samples) > 2 and not tests.are_over_folds:
            omnibus_tests.append(omnibus(metric, OnDemand(list(samples), samples.__getitem__)))

    differences = with_lists(differences, tables, run.job)
    inspect(checks, PairedDifferences(differences, settings.confidence, tests.are_over_folds))
    weighting = weighting_of(run, tables)
    if weighting and weighting.sensitivity:
        inspect(checks, PowersOfPopularity(weighting.sensitivity, differences))
    control, own = every_pair[0][0], [system.label for system in run.job.systems]
    candidates = [(control, system) for system in own if system != control]
    own_results = {name: results[name] for name in own if name in results}
    inspect(checks, ComparedSystems(own_results, bool(settings.control), settings.thresholds))
    judged, board, decision = conclude(differences, results, candidates, ranking, settings, checks.findings)
    judged = with_named_slices(judged, settings.confidence)
    inspect(checks, Verdicts(judged, settings))
    provenance = Provenance(
        settings.confidence,
        run.job.options.convention,
        run.tables,
        run.folds,
        run.runs,
        run.segmentations,
        weighting=weighting,
    )
    as_text = tests.options.as_text(settings, tests.are_over_folds)
    return Comparison(judged, results, omnibus_tests, checks, provenance, as_text, agreements(results), decision, board)
