"""The one driver of scoring: train statistics over all the users, then evidence from each part, then one merge."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.packing import each_changed
from recgauge_server.arrays.placing import Placing, Placings
from recgauge_server.checks.catalogue import gather, inspect, judge_gathered
from recgauge_server.checks.stats import carried_forward
from recgauge_server.checks.views import AllTables
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.clusters import Clusters, merged_clusters, read_clusters
from recgauge_server.inputs.fold_data import FoldData, TrainStatistic
from recgauge_server.inputs.folds import Folds
from recgauge_server.inputs.segments import Segments, merged_segments, read_segments
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.measure import Measurement
from recgauge_server.metrics.run import BeforeAndAfter, ScoringRun
from recgauge_server.results.findings import Checks
from recgauge_server.results.provenance import TableSummary, merged_summaries, summarise_tables
from recgauge_server.scoring.fold import score_fold
from recgauge_server.scoring.merging import Measurements, merged_pieces
from recgauge_server.scoring.parts import OpenParts, Parts
from recgauge_server.scoring.runs import run_counts
from recgauge_server.scoring.slicing import all_segments, settled_slicers
from recgauge_server.scoring.totals import (
    Readings,
    TrainTotals,
    combined_readings,
    readings_of,
    usual_totals,
    with_statistics,
)
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.units import nested_units
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import Kind
from recgauge_server.tables.list_index import ListIndex, merged_indexes


@dataclass(frozen=True)
class _PartResult:
    """What one part sends back."""

    measurements: Measurements
    lists: ListIndex
    clusters: Clusters | None
    userless_rows: Integers
    """If the predictions have no user column: the numbers of the part's rows in the whole table."""
    segments: Sequence[Segments]
    tables: Sequence[TableSummary]
    readings: Readings
    runs: Mapping[str, int]


@dataclass(frozen=True)
class _Lacks:
    """What a part sends back if a metric asked for train statistics that have not been added up yet."""

    statistics: Sequence[TrainStatistic[Any]]


def score(tables: Parts, job: Job) -> tuple[ScoringRun, Checks]:
    """Run every metric on every system, and the checks that bear on them."""
    with tables.opened(job) as parts:
        job = dataclasses.replace(job, slicers=settled_slicers(tables.heads, parts, job))
        totals = usual_totals(parts, job, tables.heads.keys()) if parts.count > 1 else None
        results = _score_parts(parts, job, totals)
        summaries = merged_summaries(_summaries_by_part(parts, results))
    job.context.checkpoint()
    whole = _merged_parts(results)
    measurements, segments = whole.measurements, all_segments(whole.segments, tables.heads, job)
    _set_units(measurements, whole.lists, whole.clusters)
    in_order = [summaries[key] for key in tables.heads]
    run = ScoringRun(
        job,
        measurements.measured,
        measurements.changes,
        whole.lists,
        parts.items,
        segments,
        in_order,
        len(parts.fold_names),
        whole.runs,
    )
    checks = Checks()
    judge_gathered(checks, measurements.gathered, run)
    inspect(checks, run)
    return run, checks


def _score_parts(parts: OpenParts, job: Job, totals: TrainTotals | None) -> list[_PartResult]:
    """Each part's result. If a part lacks a statistic, that is added up and the scoring starts again."""
    results: list[_PartResult] = []
    for result in parts.map("Scoring", functools.partial(_score_part, job, totals)):
        if isinstance(result, _Lacks):
            assert totals is not None
            return _score_parts(parts, job, with_statistics(totals, result.statistics, parts, job))
        if results:
            earlier, later = results[-1].measurements.gathered, result.measurements.gathered
            for key in [key for key in later if key in earlier]:
                earlier[key], later[key] = carried_forward(earlier[key], later[key])
        results.append(result)
    return results


def _score_part(job: Job, totals: TrainTotals | None, part: int, folds: Folds) -> _PartResult | _Lacks:
    """Score every fold of one part. `totals` is None if the part holds all the users."""
    coded = folds.coded
    sliced = {slicer.column for slicer in job.slicers}
    segments = read_segments([name for name in job.options.segment_by if name not in sliced], coded, job.context.limits)
    clusters = read_clusters(job.options.cluster_by, coded)
    lacked: dict[str, TrainStatistic[Any]] = {}

    def score_one(fold: int) -> Measurements:
        given = totals.by_fold[fold] if totals else None
        with contextlib.closing(FoldData(folds, fold, job.options, job.context, given, lacked)) as data:
            return score_fold(data, job)

    try:
        measurements = _merged_by_halves(score_one, range(len(folds)))
    except CallError:
        if not lacked:  # Otherwise the error may come from a value that only stood in.
            raise
    if lacked:
        return _Lacks(list(lacked.values()))
    measurements.gathered.update(gather(AllTables(coded)))
    if totals:
        _lighten(measurements, job)
    readings = combined_readings(readings_of(folds), totals.readings if totals else {})
    return _PartResult(
        measurements,
        coded.lists,
        clusters,
        _userless_rows(coded),
        segments,
        _summarise_part(readings, part, folds),
        readings,
        {system.label: count for system, count in run_counts(folds.runs, job).items()},
    )


def _merged_by_halves(score_one: Callable[[int], Measurements], folds: range) -> Measurements:
    """The scores of these folds. Halving keeps few of them in memory at once, and copies each entry a few times."""
    if len(folds) == 1:
        return score_one(folds[0])
    halves = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    return merged_pieces([_merged_by_halves(score_one, half) for half in halves], Placings())


def _lighten(measurements: Measurements, job: Job) -> None:
    """Make a part's evidence cheap to send and to hold. Only a comparison needs every row, to average in other ways."""

    def without_caches(sample: Sample) -> Sample:
        return dataclasses.replace(sample if job.is_comparison else sample.condensed())

    for key, measured in measurements.measured.items():
        measurements.measured[key] = measured.with_samples(without_caches)


def _userless_rows(coded: CodedTables) -> Integers:
    for key, table in coded.tables.items():
        if key.kind is Kind.PREDICTIONS and table.raw.portion and not table.has("user"):
            return table.raw.portion.rows
    return np.empty(0, np.int64)


def _summarise_part(readings: Readings, part: int, folds: Folds) -> list[TableSummary]:
    """Summaries of the part's tables, as if these columns were read. A table that all parts share is the first's."""
    coded = folds.coded
    for key, table in coded.tables.items():
        table.reading = readings[key]
    own = {key: table for key, table in coded.tables.items() if part == 0 or not key.kind.traits.is_shared}
    return summarise_tables(own, coded)


def _summaries_by_part(parts: OpenParts, results: Sequence[_PartResult]) -> list[Sequence[TableSummary]]:
    """Each part's summaries, over the same columns. That takes another pass if some part had no use for a column."""
    readings = functools.reduce(combined_readings, (result.readings for result in results))
    if all(result.readings[own.key] == readings[own.key] for result in results for own in result.tables if own.rows):
        return [result.tables for result in results]
    return list(parts.map("Fingerprinting", functools.partial(_summarise_part, readings)))


def _merged_parts(results: Sequence[_PartResult]) -> _PartResult:
    """The scores, lists, clusters and segments of all the users. The other fields are the first part's."""
    if len(results) == 1:
        return results[0]
    lists, of_users, of_lists = merged_indexes([result.lists for result in results])
    rows = [result.userless_rows for result in results]
    placings = Placings(of_users, of_lists, Placing(rows, sum(map(len, rows))))
    clusters = [result.clusters for result in results if result.clusters]
    by_column = zip(*(result.segments for result in results), strict=True)
    return dataclasses.replace(
        results[0],
        measurements=merged_pieces([result.measurements for result in results], placings),
        lists=lists,
        clusters=merged_clusters(clusters, of_users) if clusters else None,
        segments=[merged_segments(several, of_lists) for several in by_column],
    )


def _set_units(measurements: Measurements, lists: ListIndex, clusters: Clusters | None) -> None:
    """Tell every sample how its lists nest in users and clusters. That waits for the merge, as clusters cross parts."""
    units = nested_units(
        None if lists.by_user is None else lists.by_user.owners, clusters.codes() if clusters else None
    )
    if not units.are_nested:
        return

    def nested(measured: Measurement) -> Measurement:
        if not measured.units.has_users:
            problem = "cluster_by needs to know each row's user. Add this column, or name the cluster as the user."
            raise CallError(Reason.MISSING_COLUMN, problem, table=Kind.PREDICTIONS, column="user")
        return measured.with_samples(lambda sample: dataclasses.replace(sample, units=units))

    measurements.measured = each_changed(measurements.measured, nested)
    measurements.changes = {
        metric: BeforeAndAfter(*map(nested, change)) for metric, change in measurements.changes.items()
    }
