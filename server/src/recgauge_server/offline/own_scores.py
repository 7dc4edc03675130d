"""Reads scores that callers computed themselves: one per user, per user and fold, or per fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Integers, Metric, UserValues
from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.views import OwnScores
from recgauge_server.errors import CallError, Reason, quoted, refuse
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.inputs.kinds import LISTS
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
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.statistic import UNBOUNDED
from recgauge_server.statistics.sums import Mean
from recgauge_server.statistics.units import BY_FOLD, BY_USER, Unit, Units
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import USERS, Kind, TableKey
from recgauge_server.tables.measured_column import measured_column
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, with_roles


@dataclass(frozen=True)
class _Keyed:
    """One system's table of scores, and what each of its rows is about."""

    table: Table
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
    if options.list_by or options.cluster_by or options.replicate_by:
        refuse("With scores, send one for each unit of chance, and leave out list_by, cluster_by and replicate_by.")
    tables = with_roles(raw, options.columns, limits)
    own, coded = _score_tables(tables, job.systems), CodedTables(tables)
    has_folds = all(table.has("fold") for table in own.values())
    units = BY_FOLD if has_folds and not any(table.has("user") for table in own.values()) else BY_USER
    if not job.is_comparison and not units.has_users:
        problem = "an interval for one system needs a score for each user and fold. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table=own[job.systems[0]].key, column="user")
    if options.segment_by and not units.has_users:
        problem = "segments need a score for each user. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table=own[job.systems[0]].key, column="user")
    if sliced := [column for column in options.segment_by if slicer_for(column, tables.get(USERS))]:
        refuse(f"With scores, segment_by takes only columns of users. Add {quoted(sliced[0])} to that table.")
    folds, fold_count = _fold_codes(own) if has_folds else (None, 0)
    keyed = {}
    for system, table in own.items():
        fold = folds[system] if folds else np.zeros(len(table), np.int64)
        cluster = coded.user_codes(table) if units.has_users else fold
        keyed[system] = _Keyed(table, cluster, cluster.astype(np.int64) * max(fold_count, 1) + fold)
    shared = _shared_rows(keyed, units.cluster)

    measured, cluster_count = {}, len(coded.users) if units.has_users else fold_count
    for system, scores in keyed.items():
        cluster = scores.cluster[shared[system]]
        sent, used = (np.bincount(codes, minlength=cluster_count) for codes in (scores.cluster, cluster))
        eligibility = Eligibility(sent, used, np.zeros(cluster_count, bool))
        for column, higher_is_better in directions.items():
            values = measured_column(scores.table, column).numbers[shared[system]]
            sample = Sample(cluster, None, [values], Mean(), "user", UNBOUNDED, units=units)
            measured[system, column] = Measurement(_as_metric(column, higher_is_better), sample, eligibility, {})
    checks = Checks()
    inspect(checks, _overview(keyed, shared, units, has_folds, options))
    segments = [in_given_order(each, tables[USERS]) for each in read_segments(options.segment_by, coded, limits)]
    run = ScoringRun(job, measured, {}, coded.lists, coded.items, segments, summarise_tables(tables), fold_count)
    return run, checks


def _score_tables(tables: Mapping[TableKey, Table], systems: Sequence[System]) -> dict[System, Table]:
    """Each system's table of scores. Only `users` may stand beside them."""
    keys = {system: TableKey(Kind.SCORES, system.name) for system in systems}
    for key in keys.values():
        if key not in tables:
            raise MissingTable(key)
    if unused := tables.keys() - {USERS, *keys.values()}:
        raise CallError(
            Reason.INVALID_REQUEST, "it has no use beside scores. Leave it out.", table=min(map(str, unused))
        )
    return {system: tables[key] for system, key in keys.items()}


def _fold_codes(tables: Mapping[System, Table]) -> tuple[dict[System, Integers], int]:
    """Each row's fold, coded alike in every table, and the number of folds."""
    coded = {system: table["fold"].categories for system, table in tables.items()}
    for system, (codes, own) in coded.items():
        is_missing = np.array([not name for name in own], bool)[codes]
        tables[system]["fold"].refuse_rows(Reason.MISSING_VALUE, is_missing, "the fold is missing", "Fill it in.")
    names = sorted({name for _, own in coded.values() for name in own})
    return {system: np.searchsorted(names, own)[codes] for system, (codes, own) in coded.items()}, len(names)


def _shared_rows(systems: Mapping[System, _Keyed], unit: Unit) -> dict[System, Integers]:
    """Each system's rows whose key every system has, in the order of the keys."""
    orders = {system: np.argsort(scores.key, kind="stable") for system, scores in systems.items()}
    shared = None
    for system, order in orders.items():
        ordered, repeated = systems[system].key[order], np.zeros(len(order), bool)
        repeated[order[1:]] = ordered[1:] == ordered[:-1]
        cure = "Send one row per user, or per user and fold."
        systems[system].table[str(unit)].refuse_rows(Reason.CONFLICTING_ROWS, repeated, "{} has an earlier row", cure)
        shared = ordered if shared is None else shared[np.isin(shared, ordered, assume_unique=True)]
    if shared is None or not len(shared):
        problem = f"the systems share no {unit}. Check that their tables use the same ids, leading zeros included."
        raise CallError(Reason.CONFLICTING_ROWS, problem, table=Kind.SCORES, column=str(unit))
    return {system: order[np.searchsorted(systems[system].key[order], shared)] for system, order in orders.items()}


def _overview(
    systems: Mapping[System, _Keyed],
    shared: Mapping[System, Integers],
    units: Units,
    has_folds: bool,
    options: ScoringOptions,
) -> OwnScores:
    """What the checks look at."""
    rows = {system.label: len(scores.table) for system, scores in systems.items()}
    first = next(iter(systems))
    distinct_rows = shared_rows = len(shared[first])
    if shared_rows < max(rows.values()):
        distinct_rows = len(np.unique(np.concatenate([scores.key for scores in systems.values()])))
    shared_users = int(np.count_nonzero(np.bincount(systems[first].cluster[shared[first]])))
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
