"""Adds up the train statistics, such as popularity, that each part needs about all the users."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from recgauge_server.inputs import train_statistics
from recgauge_server.inputs.fold_data import FoldData, TrainStatistic
from recgauge_server.inputs.folds import Folds
from recgauge_server.metrics.job import Job
from recgauge_server.scoring.parts import OpenParts
from recgauge_server.tables.kinds import TEST, TRAIN, TableKey
from recgauge_server.tables.table import Reading

Readings = Mapping[TableKey, Reading]


@dataclass(frozen=True)
class TrainTotals:
    """Train statistics of all the users, and what was read of each table to compute them."""

    by_fold: Sequence[Mapping[str, object]]
    readings: Readings = field(default_factory=dict)


def readings_of(folds: Folds) -> Readings:
    return {key: table.reading for key, table in folds.coded.tables.items()}


def combined_readings(one: Readings, other: Readings) -> Readings:
    return {key: one.get(key, Reading()) | other.get(key, Reading()) for key in {*one, *other}}


def usual_totals(parts: OpenParts, job: Job, sent: Collection[TableKey]) -> TrainTotals:
    """The statistics that the job is sure to need. Any other costs a pass of its own, once a metric asks for it."""
    nothing = TrainTotals([{} for _ in range(max(len(parts.fold_names), 1))])
    if TRAIN not in sent or not (TEST in sent or job.on_lists):
        return nothing
    wanted: list[TrainStatistic[Any]] = [
        train_statistics.POPULARITY,
        train_statistics.TRAIN_USERS,
        train_statistics.TRAIN_ITEMS,
    ]
    if not parts.why_no_timestamps:
        wanted += [train_statistics.LAST_TRAIN_TIME, train_statistics.FIRST_APPEARANCES]
    if job.options.baselines and job.on_pairs:
        wanted.append(train_statistics.TRAIN_RATINGS)
    return with_statistics(nothing, wanted, parts, job)


def with_statistics(
    known: TrainTotals, wanted: Sequence[TrainStatistic[Any]], parts: OpenParts, job: Job
) -> TrainTotals:
    """The known totals with some more, which take one pass over the parts."""

    def add(one: TrainTotals, other: TrainTotals) -> TrainTotals:
        by_fold = [
            {each.name: each.combine(own[each.name], theirs[each.name]) for each in wanted}
            for own, theirs in zip(one.by_fold, other.by_fold, strict=True)
        ]
        return TrainTotals(by_fold, combined_readings(one.readings, other.readings))

    found = functools.reduce(add, parts.map("Counting", functools.partial(_of_part, wanted, job)))
    by_fold = [{**old, **new} for old, new in zip(known.by_fold, found.by_fold, strict=True)]
    return TrainTotals(by_fold, combined_readings(known.readings, found.readings))


def _of_part(wanted: Sequence[TrainStatistic[Any]], job: Job, part: int, folds: Folds) -> TrainTotals:
    each_fold = (FoldData(folds, fold, job.options, job.context) for fold in range(len(folds)))
    by_fold = [{statistic.name: data.overall(statistic) for statistic in wanted} for data in each_fold]
    return TrainTotals(by_fold, readings_of(folds))
