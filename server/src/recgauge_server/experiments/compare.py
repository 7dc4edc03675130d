"""Compares the groups of an experiment, from its tables to the verdicts."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.experiment_views import (
    AggregatedExperiment,
    Covariate,
    ExperimentDesign,
    GroupDifferences,
    LoggedExperiment,
    LoggedOutcome,
    OutcomeAsRead,
    UnreadColumns,
)
from recgauge_server.checks.log_sample import sample_of
from recgauge_server.checks.views import ComparedSystems, Verdicts
from recgauge_server.context import CallContext
from recgauge_server.errors import listed, refuse
from recgauge_server.experiments.aggregates import read_aggregates
from recgauge_server.experiments.breakdowns import Breakdown, divided_log
from recgauge_server.experiments.distribution import distributions
from recgauge_server.experiments.ranking import GroupRanking
from recgauge_server.experiments.series import within_one_reply
from recgauge_server.inputs.covariates import UserCovariate, column_of
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.groups import control_among, shares_among
from recgauge_server.inputs.log_reading import read_experiment_log
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.limits import Limits
from recgauge_server.metrics.analysis import Analysis, analyse
from recgauge_server.metrics.outcomes import outcome_of
from recgauge_server.metrics.outlier import outlier_in
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.agreement import agreements
from recgauge_server.results.comparison import Comparison
from recgauge_server.results.conclusion import conclude
from recgauge_server.results.differences import SecondLook
from recgauge_server.results.findings import Checks
from recgauge_server.results.leaderboard import ranking_metric
from recgauge_server.results.metric import Counts, MetricResult
from recgauge_server.results.provenance import Provenance, TableSummary, summarise_tables
from recgauge_server.results.segmentation import Segmentation
from recgauge_server.statistics.stopping_rule import StoppingRule
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, with_roles

Summaries = Callable[[], list[TableSummary]]
"""Says how the tables were read, once all the reading is done."""


@dataclass(frozen=True)
class _Experiment:
    """The request, with its names resolved against the groups that the data hold."""

    settings: CompareSettings
    options: ExperimentOptions
    groups: Sequence[str]
    pairs: Sequence[tuple[str, str]]
    rule: StoppingRule
    checks: Checks
    is_control_named: bool
    segmentations: Sequence[Segmentation] = ()


@dataclass(frozen=True)
class _MetricInGroups:
    """One metric in every group, with the other analyses that are shown beside it."""

    analysis: Analysis
    counts: Mapping[str, Counts]
    views: Mapping[str, Analysis] = field(default_factory=dict)
    breakdown: Breakdown = field(default_factory=Breakdown)


def compare_logs(
    raw: Mapping[TableKey, RawTable],
    groups: Sequence[str],
    settings: CompareSettings,
    options: ExperimentOptions,
    context: CallContext,
) -> Comparison:
    """The comparison of an experiment that was sent as a log.

    `groups` names each table's group, or is empty for one table with a group column.
    """
    tables = with_roles(raw, settings.columns, context.limits)
    outcomes = outcomes_among([header for table in tables.values() for header in table.headers], settings, "The log")
    log = read_experiment_log(list(tables.values()), groups, context.limits, options.cluster_by)
    return compare_log(log, outcomes, lambda: summarise_tables(tables), settings, options, context)


def outcomes_among(headers: Sequence[str], settings: CompareSettings, holder: str) -> list[Outcome]:
    """The outcomes that the metrics ask for. `holder` names the table with these headers in a refusal."""
    names = dict.fromkeys(headers)
    if not settings.metrics:
        refuse(f"Name the outcome columns to compare as the metrics. {holder} has {listed(names)}.")
    return [outcome_of(text, names) for text in settings.metrics]


def compare_log(
    log: ExperimentLog,
    outcomes: Sequence[Outcome],
    tables: Summaries,
    settings: CompareSettings,
    options: ExperimentOptions,
    context: CallContext,
    origin: object = None,
) -> Comparison:
    """The comparison of the groups of a log, whichever tables it was made from. Checks may look at its `origin`."""
    settings = dataclasses.replace(settings, lower_is_better=_lower_is_better(settings.lower_is_better, outcomes))
    experiment = _resolved(settings, options, log.sizes, context.limits, log.cluster_sizes)
    checks, control = experiment.checks, experiment.settings.control
    inspect(checks, origin)
    covariates = _covariates(log, outcomes, options, control, context)
    inspect(checks, LoggedExperiment(log, list(covariates)))
    categories = [name for name, each in covariates.items() if each.is_category]
    for name in list(covariates):
        inspect(checks, covariates.pop(name), name)
    sample = sample_of(log)
    rows = sample if log.with_rows is log else sample_of(log.with_rows)
    if options.assignment == "random":
        inspect(checks, UnreadColumns(_unread(log.tables[0], outcomes, categories), outcomes, sample))
    divided = divided_log(log, outcomes, experiment.pairs, experiment.options, checks, context)
    experiment = dataclasses.replace(experiment, segmentations=[each.segmentation for each in divided.segments])

    def measure() -> Iterator[_MetricInGroups]:
        """The metrics, one at a time, so that only one metric's records are in memory."""
        for outcome in outcomes:
            context.checkpoint()
            observed, counts = log.observe(outcome, options.missing)
            analysis = analyse(outcome, observed, experiment.rule)
            inspect(checks, OutcomeAsRead(outcome, observed, analysis.outcome.cap_at, rows), outcome.text)
            outlier = outlier_in(analysis)
            inspect(checks, LoggedOutcome(analysis, counts, outlier, log, control, options.missing), outcome.text)
            views = dict(outlier.robust_analyses) if outlier else {}
            if analysis.outcome.cap_at is not None:
                views["uncapped"] = analyse(
                    dataclasses.replace(outcome, cap=None, cap_at=None), observed, experiment.rule
                )
            yield _MetricInGroups(analysis, counts, views, divided.breakdown(analysis, counts, context))

    unit = "user" if log.has_users else "row"
    return _compared(measure(), experiment, tables, "cluster" if log.clusters else unit, context)


def compare_aggregates(
    raw: RawTable, settings: CompareSettings, options: ExperimentOptions, context: CallContext
) -> Comparison:
    """The comparison of an experiment that was sent as each group's count, mean and variance."""
    key = TableKey(Kind.AGGREGATES)
    tables = with_roles({key: raw}, settings.columns, context.limits)
    aggregates = read_aggregates(tables[key], settings.metrics, context.limits)
    arms = aggregates.arms
    sizes = {group: max(each[group].users for each in arms.values()) for group in next(iter(arms.values()))}
    experiment = _resolved(dataclasses.replace(settings, metrics=list(arms)), options, sizes, context.limits)
    inspect(experiment.checks, AggregatedExperiment(arms, sizes, experiment.rule))
    measured = (
        _MetricInGroups(
            Analysis(Outcome(text, text), experiment.rule, own),
            {group: Counts(arm.users, 0, 0, arm.users, 0, 0, {}) for group, arm in own.items()},
            breakdown=Breakdown(
                over_time=aggregates.over_time(text, experiment.pairs, experiment.rule, options.planned_users)
            ),
        )
        for text, own in arms.items()
    )
    return _compared(measured, experiment, lambda: summarise_tables(tables), "aggregate", context)


def _covariates(
    log: ExperimentLog, outcomes: Sequence[Outcome], options: ExperimentOptions, control: str, context: CallContext
) -> dict[str, Covariate]:
    """The covariates whose balance is checked, by name: those that the caller lists, and those of CUPED."""
    views: dict[str, Covariate] = {}

    def add(covariate: UserCovariate, is_for_cuped: bool) -> None:
        context.checkpoint()
        views[covariate.name] = Covariate(
            covariate.name, covariate.values, log, control, is_for_cuped, covariate.is_category
        )

    for name in options.covariates:
        add(log.known_before(name, options.missing), is_for_cuped=False)
    for outcome in (outcome for outcome in outcomes if outcome.cuped):
        for covariate in log.cuped_covariates(outcome, options.missing):
            add(covariate, is_for_cuped=True)
    return views


def _unread(table: Table, outcomes: Sequence[Outcome], categories: Sequence[str]) -> list[str]:
    """The headers of the columns that have not been read, and that no metric will read.

    A covariate among the `categories` counts as unread, since it may be the very store that was randomised.
    """
    taken = set(table.reading.positions)
    for name in categories:
        taken.difference_update(table.finder.named(column_of(name, table.headers)[0]))
    for outcome in outcomes:
        for name in filter(None, (outcome.column, outcome.denominator)):
            taken.update(table.finder.named(name))
    return [header for position, header in enumerate(table.headers) if position not in taken]


def _lower_is_better(marked: Sequence[str], outcomes: Sequence[Outcome]) -> list[str]:
    """The texts of the metrics that should be low.

    A marked column stands for every metric of it, since its median is no more wanted than its mean.
    """
    columns = {outcome.column for outcome in outcomes}
    texts = [outcome.text for outcome in outcomes if outcome.column in marked]
    return texts + [name for name in marked if name not in columns]


def _resolved(
    settings: CompareSettings,
    options: ExperimentOptions,
    sizes: Mapping[str, int],
    limits: Limits,
    clusters: Mapping[str, int] | None = None,
) -> _Experiment:
    names, is_control_named = list(sizes), bool(settings.control)
    settings.check(settings.metrics)
    limits.check("max_systems", len(options.planned_shares))
    limits.check("max_metrics", len(options.covariates))
    settings = dataclasses.replace(settings, control=control_among(settings.control, names))
    pairs = settings.pairs(names, len(settings.metrics), limits)
    options = dataclasses.replace(options, planned_shares=shares_among(options.planned_shares, names))
    progress = max(sum(sizes.values()), 1) / options.planned_users if options.planned_users else None
    rule = StoppingRule(settings.confidence, options.method != "welch", progress if options.always_valid else None)
    checks = Checks()
    inspect(checks, ExperimentDesign(sizes, options, clusters))
    control_first = sorted(names, key=lambda name: name != settings.control)
    return _Experiment(settings, options, control_first, pairs, rule, checks, is_control_named)


def _compared(
    metrics: Iterator[_MetricInGroups],
    experiment: _Experiment,
    tables: Summaries,
    unit: str,
    context: CallContext,
) -> Comparison:
    """The comparison that the measured metrics give: each group's results, and the judged differences."""
    settings, checks = experiment.settings, experiment.checks
    results: dict[str, list[MetricResult]] = {group: [] for group in experiment.groups}
    ranked_by = ranking_metric(settings, dict.fromkeys(settings.metrics, True))
    differences, omnibus, ranking = [], [], None
    for measured in metrics:
        analysis, text = measured.analysis, measured.analysis.outcome.text
        higher_is_better = text not in settings.lower_is_better
        definition, curves = analysis.outcome.definition(higher_is_better), distributions(analysis)
        for group, own in results.items():
            drawn = [curves[group]] if group in curves else []
            counts, segments = measured.counts[group], measured.breakdown.results(group)
            own.append(MetricResult(text, definition, analysis.estimate(group), counts, segments, drawn, None))
        if text == ranked_by:
            ranking = text, GroupRanking(analysis)
        found = []
        for pair in experiment.pairs:
            context.checkpoint()
            views = [SecondLook("robust", name, other.contrast(*pair)) for name, other in measured.views.items()]
            whole = dataclasses.replace(analysis.difference(*pair, higher_is_better), views=views)
            found.append(measured.breakdown.added_to(whole))
        inspect(checks, GroupDifferences(analysis, measured.counts, found), text)
        differences += found
        if len(results) > 2:
            omnibus.append(analysis.omnibus())
    differences = within_one_reply(differences)
    candidates = [pair for pair in experiment.pairs if pair[0] == settings.control]
    inspect(checks, ComparedSystems(results, experiment.is_control_named, settings.thresholds))
    judged, board, decision = conclude(differences, results, candidates, ranking, settings, checks.findings)
    inspect(checks, Verdicts(judged, settings))
    provenance = Provenance(settings.confidence, "", tables(), segmentations=experiment.segmentations)
    stated = {"design": "experiment", "unit": unit, "control": settings.control, "adjustment": settings.adjustment}
    return Comparison(
        judged,
        results,
        omnibus,
        checks,
        provenance,
        stated | settings.deciding_options | experiment.options.as_text(),
        agreements(results),
        decision,
        board,
    )
