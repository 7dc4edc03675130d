"""Scores that callers computed themselves: one per user, per user and fold, or per fold."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from recgauge_plugin import Integers, Metric, UserValues
from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.views import OwnScores
from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.inputs.kinds import LISTS
from recgauge_server.inputs.segments import read_segments
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.measure import Measurement
from recgauge_server.metrics.registry import RegisteredMetric
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.results.findings import Checks
from recgauge_server.results.provenance import summarise_tables
from recgauge_server.scoring.merging import Scores
from recgauge_server.statistics.contrast import Contrast, two_sided
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.statistic import UNBOUNDED
from recgauge_server.statistics.sums import Mean
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import USERS, Kind, TableKey
from recgauge_server.tables.measured_column import measured_column
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, with_roles


def read_scores(
    raw: Mapping[TableKey, RawTable],
    scoring: ScoringOptions,
    settings: CompareSettings,
    systems: Sequence[str],
    context: CallContext,
    checks: Checks,
) -> tuple[ScoringRun, bool]:
    """And whether they are one per fold, in which case each fold stands for a user."""
    tables = with_roles(raw, scoring.columns, context.limits)
    names = {system: TableKey(Kind.SCORES, system) for system in systems}
    for name in set(names.values()) - tables.keys():
        raise MissingTable(name)
    if unused := tables.keys() - {USERS, *names.values()}:
        raise CallError(Reason.INVALID_REQUEST, "it has no use beside scores. Leave it out.", table=min(unused))
    own, coded = {system: tables[name] for system, name in names.items()}, CodedTables(tables)
    per_fold = all(table.has("fold") and not table.has("user") for table in own.values())
    if per_fold and scoring.segment_by:
        problem = "segments need a score for each user. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table=names[systems[0]], column="user")
    folds = _fold_codes(own) if all(table.has("fold") for table in own.values()) else None
    fold_count = 1 + max(int(codes.max(initial=0)) for codes in folds.values()) if folds else 1
    units = folds if per_fold and folds else {system: coded.user_codes(table) for system, table in own.items()}
    keys = {system: units[system].astype(np.int64) * fold_count + (folds[system] if folds else 0) for system in own}
    rows = _shared_rows(own, keys, "fold" if per_fold else "user")
    shared, counts = len(rows[systems[0]]), {system: len(table) for system, table in own.items()}
    whole = len(np.unique(np.concatenate(list(keys.values())))) if shared < max(counts.values()) else shared

    scores, unit_count = Scores(), fold_count if per_fold else len(coded.users)
    for system, table in own.items():
        unit = units[system][rows[system]]
        sent, used = (np.bincount(codes, minlength=unit_count) for codes in (units[system], unit))
        eligibility = Eligibility(sent, used, np.zeros(unit_count, bool))
        for metric in settings.metrics:
            values = measured_column(table, metric).numbers[rows[system]]
            sample = Sample(unit, None, [values], Mean(), "user", UNBOUNDED)
            scores.measured[System(system), metric] = Measurement(
                _asked(metric, settings), sample, eligibility, {}, not per_fold
            )
    summary = OwnScores(
        counts, shared, whole, len(np.unique(unit)), not per_fold, bool(folds), scoring.sampled_negatives
    )
    inspect(checks, summary)
    segments = read_segments(scoring.segment_by, coded, context.limits)
    job = Job([], [System(name) for name in systems], scoring, context, is_comparison=True)
    return ScoringRun(
        job, scores.measured, {}, coded.users, coded.items, segments, summarise_tables(tables), fold_count * bool(folds)
    ), per_fold


def _fold_codes(tables: Mapping[str, Table]) -> dict[str, Integers]:
    coded = {system: table["fold"].categories for system, table in tables.items()}
    for system, (codes, own) in coded.items():
        is_missing = np.array([not name for name in own], bool)[codes]
        tables[system]["fold"].refuse_rows(Reason.MISSING_VALUE, is_missing, "the fold is missing", "Fill it in.")
    names = sorted({name for _, own in coded.values() for name in own})
    return {system: np.searchsorted(names, own)[codes] for system, (codes, own) in coded.items()}


def _shared_rows(tables: Mapping[str, Table], keys: Mapping[str, Integers], role: str) -> dict[str, Integers]:
    """The rows whose key every system has, in the order of the keys."""
    orders = {system: np.argsort(own, kind="stable") for system, own in keys.items()}
    shared = None
    for system, order in orders.items():
        ordered, repeated = keys[system][order], np.zeros(len(order), bool)
        repeated[order[1:]] = ordered[1:] == ordered[:-1]
        cure = "Send one row per user, or per user and fold."
        tables[system][role].refuse_rows(Reason.CONFLICTING_ROWS, repeated, "{} has an earlier row", cure)
        shared = ordered if shared is None else shared[np.isin(shared, ordered, assume_unique=True)]
    if shared is None or not len(shared):
        problem = f"the systems share no {role}. Check that their tables use the same ids, leading zeros included."
        raise CallError(Reason.CONFLICTING_ROWS, problem, table="scores", column=role)
    return {system: order[np.searchsorted(keys[system][order], shared)] for system, order in orders.items()}


def _asked(column: str, settings: CompareSettings) -> MetricRequest:
    declared = Metric(
        function=UserValues,
        name=column,
        higher_is_better=column not in settings.lower_is_better,
        bounds=UNBOUNDED,
        defaults={},
        cautions=frozenset(),
    )
    return MetricRequest(
        column,
        RegisteredMetric(declared, "", "", {"": LISTS}, "none", {}, {}, "The mean of the caller's scores."),
        None,
        {},
    )


def across_folds(estimate: Estimate, folds: int, test_train_ratio: float | None, confidence: float) -> Estimate:
    """Nadeau and Bengio: the variance of a mean of J fold scores is s^2 (1 / J + test rows / train rows)."""
    if estimate.value is None or not estimate.error:
        return dataclasses.replace(estimate, reason=estimate.reason.replace("user", "fold"))
    spread = Spread(estimate.error * math.sqrt(1 + folds * (test_train_ratio or 1 / (folds - 1))), folds - 1)
    margin = spread.margin(confidence)
    return Estimate(
        estimate.value, estimate.value - margin, estimate.value + margin, "nadeau_bengio", folds - 1, spread.error
    )


def tested_across_folds(contrast: Contrast, test_train_ratio: float | None, confidence: float) -> Contrast:
    estimate = across_folds(contrast.estimate, contrast.users, test_train_ratio, confidence)
    if estimate.value is None or not estimate.error:
        return dataclasses.replace(contrast, estimate=estimate)
    p_value = two_sided(estimate.value / estimate.error, contrast.users - 1)
    return dataclasses.replace(contrast, estimate=estimate, p_value=p_value, test=estimate.method)
