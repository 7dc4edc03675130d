"""Reads scores that callers computed themselves: one per user, per user and fold, or per fold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recgauge_plugin import Integers, Metric, UserValues
from recgauge_server.arrays.grouping import pick, sorted_by
from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.views import OwnScores, RunsOfScores
from recgauge_server.errors import CallError, Reason, quoted, refuse
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.inputs.kinds import LISTS
from recgauge_server.inputs.runs import TrainingRuns, run_names
from recgauge_server.inputs.segments import in_given_order, read_segments
from recgauge_server.inputs.slices.asked import slicer_for
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.measure import Measurement
from recgauge_server.metrics.registry import RegisteredMetric
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.results.findings import Checks
from recgauge_server.results.provenance import summarise_tables
from recgauge_server.scoring.merging import over_runs
from recgauge_server.scoring.runs import refuse_unequal_cover, run_counts
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.statistic import UNBOUNDED
from recgauge_server.statistics.sums import Mean
from recgauge_server.statistics.units import BY_FOLD, BY_USER, Unit, Units
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import USERS, Kind, TableKey
from recgauge_server.tables.measured_column import measured_column
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, with_roles


class _Run(NamedTuple):
    """One training run of a system. Its `number` is None if the system has no other."""

    system: System
    number: int | None


@dataclass(frozen=True)
class _Keyed:
    """One run's rows of a table of scores, and what each of them is about."""

    table: Table
    rows: Integers
    cluster: Integers
    """Each row's user or, if the table has no users, its fold."""
    key: Integers
    """A number for each row's user and fold together."""


def read_scores(
    raw: Mapping[TableKey, RawTable], directions: Mapping[str, bool | None], job: Job
) -> tuple[ScoringRun, Checks]:
    """The scores as if metrics had measured them, on the rows that every system has, and the checks on them.

    `directions` names the columns of scores, and says of each whether higher is better.
    """
    options, limits = job.options, job.context.limits
    if not directions or options.baselines or options.convention or options.cutoffs:
        refuse("With scores, name their columns as the metrics, and ask for no baselines and no convention or cutoffs.")
    if options.list_by or options.cluster_by:
        refuse("With scores, send one for each unit of chance, and leave out list_by and cluster_by.")
    if options.weight_source:
        refuse(f"{options.weight_source} weighs test rows, and scores have none. Send the outputs, or leave it out.")
    tables = with_roles(raw, options.columns, limits)
    coded = CodedTables(tables)
    runs = TrainingRuns(coded, run_names(coded))
    counts = run_counts(runs, job)
    own = _score_tables(tables, runs, counts)
    has_folds = all(table.has("fold") for table in own.values())
    units = BY_FOLD if has_folds and not any(table.has("user") for table in own.values()) else BY_USER
    if not job.is_comparison and not units.has_users:
        problem = "an interval for one system needs a score for each user and fold. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table=next(iter(own.values())).key, column="user")
    if options.segment_by and not units.has_users:
        problem = "segments need a score for each user. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table=next(iter(own.values())).key, column="user")
    if sliced := [column for column in options.segment_by if slicer_for(column, tables.get(USERS))]:
        refuse(f"With scores, segment_by takes only columns of users. Add {quoted(sliced[0])} to that table.")
    folds, fold_count = _fold_codes(own) if has_folds else (None, 0)
    keyed = {}
    for each, table in own.items():
        rows = pick(np.arange(len(table)), runs.places(table, None, each.number))
        fold = folds[each][rows] if folds else np.zeros(len(rows), np.int64)
        cluster = coded.user_codes(table)[rows] if units.has_users else fold
        keyed[each] = _Keyed(table, rows, cluster, cluster.astype(np.int64) * max(fold_count, 1) + fold)
    shared = _shared_rows(keyed, units.cluster)
    _refuse_unfit_runs(keyed, runs, units, fold_count)

    by_run: dict[tuple[System, str], list[Measurement]] = {}
    cluster_count = len(coded.users) if units.has_users else fold_count
    for each, scores in keyed.items():
        cluster, kept = pick(scores.cluster, shared[each]), pick(scores.rows, shared[each])
        sent, used = (np.bincount(codes, minlength=cluster_count) for codes in (scores.cluster, cluster))
        eligibility = Eligibility(sent, used, np.zeros(cluster_count, bool))
        for column, higher_is_better in directions.items():
            values = pick(measured_column(scores.table, column).numbers, kept)
            sample = Sample(cluster, None, [values], Mean(), "user", UNBOUNDED, units=units)
            measurement = Measurement(_as_metric(column, higher_is_better), sample, eligibility, {}, each.number)
            by_run.setdefault((each.system, column), []).append(measurement)
    measured = {key: over_runs(several) for key, several in by_run.items()}
    checks = Checks()
    inspect(checks, _overview(keyed, shared, units, has_folds, options))
    segments = [in_given_order(each, tables[USERS]) for each in read_segments(options.segment_by, coded, limits)]
    summaries, by_label = summarise_tables(tables), {system.label: count for system, count in counts.items()}
    run = ScoringRun(job, measured, {}, coded.lists, coded.items, segments, summaries, fold_count, by_label)
    inspect(checks, RunsOfScores(run))
    return run, checks


def _score_tables(
    tables: Mapping[TableKey, Table], runs: TrainingRuns, counts: Mapping[System, int]
) -> dict[_Run, Table]:
    """The table that holds each run's scores. Only `users` may stand beside them."""
    keys = {
        _Run(system, number if count > 1 else None): runs.key(TableKey(Kind.SCORES, system.name), number)
        for system, count in counts.items()
        for number in range(count)
    }
    for key in keys.values():
        if key not in tables:
            raise MissingTable(key)
    if unused := tables.keys() - {USERS, *keys.values()}:
        raise CallError(
            Reason.INVALID_REQUEST, "it has no use beside scores. Leave it out.", table=min(map(str, unused))
        )
    return {run: tables[key] for run, key in keys.items()}


def _refuse_unfit_runs(keyed: Mapping[_Run, _Keyed], runs: TrainingRuns, units: Units, folds: int) -> None:
    """Refuse training runs that have no users, or whose users or folds differ."""
    for system in dict.fromkeys(run.system for run in keyed if run.number is not None):
        key, own = TableKey(Kind.SCORES, system.name), [each for run, each in keyed.items() if run.system == system]
        if not units.has_users:
            problem = "training runs need a score for each user. Add this column."
            raise CallError(Reason.MISSING_COLUMN, problem, table=key, column="user")
        refuse_unequal_cover(
            [np.sort(each.key) for each in own], max(folds, 1), key, runs, "rows" if folds else "users"
        )


def _fold_codes(tables: Mapping[_Run, Table]) -> tuple[dict[_Run, Integers], int]:
    """Each row's fold, coded alike in every table, and the number of folds."""
    coded = {run: table["fold"].categories for run, table in tables.items()}
    for run, (codes, own) in coded.items():
        is_missing = np.array([not name for name in own], bool)[codes]
        tables[run]["fold"].refuse_rows(Reason.MISSING_VALUE, is_missing, "the fold is missing", "Fill it in.")
    names = sorted({name for _, own in coded.values() for name in own})
    return {run: np.searchsorted(names, own)[codes] for run, (codes, own) in coded.items()}, len(names)


def _shared_rows(keyed: Mapping[_Run, _Keyed], unit: Unit) -> dict[_Run, Integers]:
    """The places among each run's rows whose key every run of every system has, in the order of the keys."""
    by_key = {run: sorted_by(scores.key) for run, scores in keyed.items()}
    shared = None
    for run, (order, ordered) in by_key.items():
        repeated = np.zeros(len(keyed[run].table), bool)
        repeated[keyed[run].rows[order[1:][ordered[1:] == ordered[:-1]]]] = True
        cure = "Send one row per user, or per user and fold. For training runs, name their column as replicate_by."
        keyed[run].table[str(unit)].refuse_rows(Reason.CONFLICTING_ROWS, repeated, "{} has an earlier row", cure)
        shared = ordered if shared is None else shared[np.isin(shared, ordered, assume_unique=True)]
    if shared is None or not len(shared):
        problem = f"the systems share no {unit}. Check that their tables use the same ids, leading zeros included."
        raise CallError(Reason.CONFLICTING_ROWS, problem, table=Kind.SCORES, column=str(unit))
    return {
        run: order if len(order) == len(shared) else order[np.searchsorted(ordered, shared)]
        for run, (order, ordered) in by_key.items()
    }


def _overview(
    keyed: Mapping[_Run, _Keyed],
    shared: Mapping[_Run, Integers],
    units: Units,
    has_folds: bool,
    options: ScoringOptions,
) -> OwnScores:
    """What the checks look at."""
    rows = {run.system.label: len(scores.rows) for run, scores in keyed.items()}
    first = next(iter(keyed))
    distinct_rows = shared_rows = len(shared[first])
    if shared_rows < max(rows.values()):
        distinct_rows = len(np.unique(np.concatenate([scores.key for scores in keyed.values()])))
    shared_users = int(np.count_nonzero(np.bincount(keyed[first].cluster[shared[first]])))
    return OwnScores(rows, shared_rows, distinct_rows, shared_users, units, has_folds, options.sampled_negatives)


def _as_metric(column: str, higher_is_better: bool | None) -> MetricRequest:
    """A stand-in for the metric that made a column of scores."""
    declared = Metric(
        function=UserValues,
        name=column,
        higher_is_better=higher_is_better,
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
