"""Compares two rankers by a team-draft interleaving test, from its log to the verdicts."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.interleaving.views import CreditedOutcome
from recgauge_server.checks.views import ComparedSystems, Verdicts
from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Reason, listed, quoted, refuse
from recgauge_server.inputs.groups import control_among
from recgauge_server.inputs.interleaved_log import LOG, InterleavedLog, read_interleaved_log
from recgauge_server.metrics.outcomes import outcome_of
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.results.comparison import Comparison
from recgauge_server.results.conclusion import conclude
from recgauge_server.results.differences import Difference, SecondLook
from recgauge_server.results.findings import Checks
from recgauge_server.results.metric import Counts, Definition, MetricGuide, MetricResult
from recgauge_server.results.provenance import Provenance, summarise_tables
from recgauge_server.statistics.contrast import detectable
from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.preference import Credits
from recgauge_server.tables.raw import RawTable

_SUMMARY = "The share of the users who had more of the outcome on this team's items than on the other team's."
_GUIDE = MetricGuide("`users whose total on this team's items is the larger / users`", {})


def compare_interleaved(raw: RawTable, settings: CompareSettings, missing: str, context: CallContext) -> Comparison:
    """The comparison of the log's two teams. `missing` says what to do with a missing outcome."""
    missing = missing.strip().lower() or "refuse"
    if missing not in ("refuse", "zero"):
        refuse(f"In interleaving, missing is refuse or zero, not {quoted(missing)}.")
    log = read_interleaved_log(raw, settings.columns, context.limits)
    _check_metrics(settings, log)
    is_control_named = bool(settings.control)
    settings = dataclasses.replace(settings, control=control_among(settings.control, log.teams))
    pairs = settings.pairs(log.teams, len(settings.metrics), context.limits)
    checks = Checks()
    inspect(checks, log)

    results: dict[str, list[MetricResult]] = {team: [] for team in pairs[0]}
    differences = []
    for metric in settings.metrics:
        context.checkpoint()
        outcomes = log.outcomes(metric, missing)
        difference, own = _measure(metric, outcomes, log, pairs[0], settings)
        inspect(checks, CreditedOutcome(difference, settings.confidence, int(np.isnan(outcomes).sum())), metric)
        differences.append(difference)
        for team, result in own.items():
            results[team].append(result)

    inspect(checks, ComparedSystems(results, is_control_named, {}))  # Every threshold here is a share of the users.
    judged, _, decision = conclude(differences, results, pairs, None, settings, checks.findings)
    inspect(checks, Verdicts(judged, settings))
    stated = {
        "design": "interleaving",
        "unit": "user",
        "control": settings.control,
        "adjustment": settings.adjustment,
        "missing": missing,
    }
    provenance = Provenance(settings.confidence, "", summarise_tables({LOG: log.table}))
    return Comparison(judged, results, [], checks, provenance, stated | settings.deciding_options, decision=decision)


def _check_metrics(settings: CompareSettings, log: InterleavedLog) -> None:
    headers = log.table.headers
    if not settings.metrics:
        refuse(f"Name the outcome columns to compare as the metrics. The log has {listed(headers)}.")
    for text in settings.metrics:
        if (column := outcome_of(text, headers).column) != text:
            problem = f"{quoted(text)} is a function, but interleaving credits a column as it is."
            raise CallError(Reason.UNSUITABLE_METRIC, f"{problem} Ask for {quoted(column)}.")
    settings.check(settings.metrics)


def _measure(
    metric: str, outcomes: Floats, log: InterleavedLog, pair: tuple[str, str], settings: CompareSettings
) -> tuple[Difference, Mapping[str, MetricResult]]:
    """The difference on one outcome between the `pair` of control and system, and each team's own result."""
    confidence, higher_is_better = settings.confidence, metric not in settings.lower_is_better
    credits = Credits(*(log.by_user.total(np.where(log.drafted_by(team), np.nan_to_num(outcomes), 0)) for team in pair))
    paired = credits.preferences
    contrast = paired.contrast(confidence)
    difference = Difference(
        pair[1],
        pair[0],
        metric,
        higher_is_better,
        contrast,
        paired.relative(confidence),
        paired.effect_size,
        detectable(contrast.estimate.error, confidence),
        paired.tally(higher_is_better),
        [SecondLook("credit", "per user", credits.totals.contrast(confidence))],
        few_differ=paired.few_differ,
    )
    canonical = f"preference({metric})"
    definition = Definition("preference", None, {}, canonical, _SUMMARY, higher_is_better, "", guide=_GUIDE)
    results = {
        team: MetricResult(metric, definition, estimate(sample, confidence), _counts(log, team, outcomes), [], [], None)
        for team, sample in zip(pair, (paired.control, paired.system), strict=True)
    }
    return difference, results


def _counts(log: InterleavedLog, team: str, outcomes: Floats) -> Counts:
    """Every user and list counts for both teams. A team's rows are those that it drafted."""
    drafted = log.drafted_by(team)
    details = {
        "rows_of_neither_team": int(np.count_nonzero(log.side == 0)),
        "rows_without_outcome": int(np.isnan(outcomes[drafted]).sum()),
    }
    details = {reason: count for reason, count in details.items() if count}
    return Counts(len(log.by_user), 0, 0, int(drafted.sum()), 0, 0, details, lists=len(log.by_list))
