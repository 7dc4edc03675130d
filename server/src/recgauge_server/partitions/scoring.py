"""Scores datasets in three steps: figures about all the users, then evidence per partition, then one merge."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from recgauge_plugin import Floats, Integers
from recgauge_server.checks.leading_zeros import survey_ids
from recgauge_server.errors import CallError
from recgauge_server.inputs import train_statistics as figures
from recgauge_server.inputs.fold_data import FoldData, NeedsFigure, TrainStatistic
from recgauge_server.inputs.folds import Folds, fold_names
from recgauge_server.inputs.segments import read_segments
from recgauge_server.partitions import times
from recgauge_server.partitions.merging import Placing, merged_scores, merged_summaries, union
from recgauge_server.partitions.runner import Runner
from recgauge_server.partitions.shards import Layout, plan_cuts
from recgauge_server.results.provenance import TableSummary, summarise_tables
from recgauge_server.scoring.fold import ScoringRun, check_presence, score_fold
from recgauge_server.scoring.job import Job
from recgauge_server.scoring.pooling import Measurements, Pool
from recgauge_server.storage.dataset import Dataset
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.kinds import ITEMS, TARGET_ITEMS, TEST, TRAIN, USERS, TableKey
from recgauge_server.tables.list_cells import one_row_per_item
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, assign_roles

READ_WHOLE = (USERS, ITEMS, TARGET_ITEMS)
"""Tables with a row per user or item, which must fit in memory."""
_TIMED = (TRAIN, TEST)

_Read = Mapping[TableKey, set[str | int]]
"""By table: the roles that were read, and the positions of the columns."""
_Tally = tuple[list[list[object]], _Read]
"""The figures, by fold."""


@dataclass(frozen=True)
class _Survey:
    """What every partition must agree on."""

    items: Ids
    folds: list[str]
    ratings: Mapping[TableKey, Floats]
    why_no_timestamps: str


@dataclass(frozen=True)
class _Evidence:
    scores: Measurements
    users: Ids
    rows: Integers | None
    """Those of the predictions, if they have no users."""
    tables: Sequence[TableSummary]
    read: _Read


@dataclass(frozen=True)
class _Plan:
    """All that a worker needs. Its methods are the steps."""

    job: Job
    layout: Layout
    shared: Mapping[TableKey, RawTable]
    assigned: Mapping[TableKey, Mapping[str, str]]
    users_are_padded: bool
    """Whether an id has a leading zero in `users`, which stays on the server."""
    witnesses: Mapping[TableKey, pa.Table] = field(default_factory=dict)
    survey: _Survey | None = None
    figures: Sequence[Mapping[str, object]] = field(default_factory=list)
    """By fold."""
    read: _Read = field(default_factory=dict)
    """For the figures."""

    def _tables(self, blobs: Iterable[bytes]) -> dict[TableKey, Table]:
        tables = {}
        for name, raw in {**self.layout.tables(blobs), **self.shared}.items():
            if raw.portion and self.survey:
                raw = dataclasses.replace(
                    raw, portion=dataclasses.replace(raw.portion, ratings=self.survey.ratings.get(name))
                )
            if name in self.layout.starts:
                raw = one_row_per_item(name, raw, self.assigned[name], self.job.context.limits)
            tables[name] = Table(name, raw, self.assigned[name])
        return tables

    def _coded(self, blobs: Iterable[bytes]) -> CodedTables:
        tables = self._tables(blobs)
        coded = CodedTables(tables, {"item": self.survey.items} if self.survey else None)
        if self.witnesses:
            longer = {name: times.behind(others, tables[name]) for name, others in self.witnesses.items()}
            scaled, lacking = CodedTables(longer).times
            coded.times = {name: own[len(self.witnesses[name]) :] for name, own in scaled.items()}, lacking
        if self.survey and self.survey.why_no_timestamps:
            coded.times = {}, coded.times[1] or self.survey.why_no_timestamps
        return coded

    def needs_witnesses(self) -> bool:
        blanks = self._tables([])
        return blanks.keys() >= set(_TIMED) and times.need_witnesses([blanks[name] for name in _TIMED])

    def find_witnesses(self, partition: int, blobs: Iterable[bytes]) -> list[pa.Table]:
        tables = self._tables(blobs)
        return [times.witnesses(tables[name]) for name in _TIMED]

    def _grounds(self, coded: CodedTables) -> Any:
        assert self.survey
        folds = Folds(coded, self.survey.folds)
        return (FoldData(folds, fold, self.job.options, self.job.context) for fold in range(len(folds.names) or 1))

    def look(self, partition: int, blobs: Iterable[bytes]) -> _Survey:
        coded, ratings = self._coded(blobs), {}
        for name, table in coded.tables.items() if self.job.on_pairs else ():
            if name != TRAIN and table.has("rating"):
                with contextlib.suppress(CallError):  # It is refused later, if it is read.
                    ratings[name] = table["rating"].distinct_numbers
        return _Survey(Ids(coded.items.values), fold_names(coded, self.job.context.limits), ratings, coded.times[1])

    def tally(self, wanted: Sequence[TrainStatistic[Any]], partition: int, blobs: Iterable[bytes]) -> _Tally:
        coded = self._coded(blobs)
        return [[data.overall(figure) for figure in wanted] for data in self._grounds(coded)], _read_of(coded)

    def score(self, partition: int, blobs: Iterable[bytes]) -> _Evidence | TrainStatistic[Any]:
        """Or a figure that must be tallied first."""
        coded, pool = self._coded(blobs), Pool()
        try:
            for data in self._grounds(coded):
                data.figures, data.is_part = dict(self.figures[data.fold]), True
                pool.add(score_fold(data, self.job))
        except NeedsFigure as need:
            figure: TrainStatistic[Any] = need.args[0]
            return figure
        scores = pool.total()
        if self.users_are_padded:
            scores.facts[None, "ids"] = survey_ids(coded, padded_elsewhere=True)
        for key, measured in scores.measured.items():
            # A fresh sample drops what was cached on it.
            sample = dataclasses.replace(measured.sample if self.job.needs_every_row else measured.sample.condensed())
            scores.measured[key] = dataclasses.replace(measured, sample=sample)
        userless = [
            table.raw.portion
            for name, table in coded.tables.items()
            if "predictions" in name.kind and not table.has("user")
        ]
        rows = userless[0].rows if userless and userless[0] else None
        for name, table in coded.tables.items():
            _touch(table, self.read.get(name, ()))
        return _Evidence(scores, Ids(coded.users.values), rows, self._summaries(partition, coded), _read_of(coded))

    def _summaries(self, partition: int, coded: CodedTables) -> list[TableSummary]:
        own = {name: table for name, table in coded.tables.items() if name not in self.shared or not partition}
        return summarise_tables(own, coded)

    def summarise(self, read: _Read, partition: int, blobs: Iterable[bytes]) -> list[TableSummary]:
        coded = CodedTables(self._tables(blobs))
        for name, table in coded.tables.items():
            _touch(table, read[name])
        return self._summaries(partition, coded)


def _read_of(coded: CodedTables) -> _Read:
    return {
        name: {*table.read_as, *(table.headers.index(column.name) for column in table.columns_read)}
        for name, table in coded.tables.items()
    }


def _either(one: _Read, other: _Read) -> _Read:
    return {name: own | one.get(name, set()) for name, own in other.items()}


def _touch(table: Table, columns: Iterable[str | int]) -> None:
    for column in columns:
        _ = table[column] if isinstance(column, str) else table.at(column)


def _summaries(plan: _Plan, runner: Runner, parts: Sequence[_Evidence]) -> list[Sequence[TableSummary]]:
    """A fingerprint covers the columns that were read, and a partition may have had no use for some."""
    read = functools.reduce(_either, (part.read for part in parts))
    if all(part.read[own.key] == read[own.key] for part in parts for own in part.tables if own.rows):
        return [part.tables for part in parts]
    return list(runner.map("Fingerprinting", functools.partial(plan.summarise, read)))


def score(
    datasets: Mapping[TableKey, Dataset],
    start: Callable[[], Runner],
    rows_each: int,
    raw: Mapping[TableKey, RawTable],
    job: Job,
) -> ScoringRun:
    """For a dataset, `raw` holds only its first rows."""
    assigned = assign_roles(raw, job.options.columns)
    by_user = {name: table for name, table in raw.items() if name not in READ_WHOLE}
    layout, cuts, count = plan_cuts(by_user, datasets, assigned, rows_each, job.context.limits)
    check_presence(layout.totals, job)
    shared = {name: raw[name] for name in READ_WHOLE if name in raw and name != USERS}
    described = {name: Table(name, raw[name], assigned[name]) for name in raw.keys() & {USERS}}
    plan = _Plan(job, layout, shared, assigned, bool(survey_ids(CodedTables(described)).users))
    with start() as runner:
        runner.shuffle(cuts, count)
        if plan.needs_witnesses():
            found = zip(*runner.map("Reading times", plan.find_witnesses), strict=True)
            plan = dataclasses.replace(plan, witnesses=dict(zip(_TIMED, map(times.fewest, found), strict=True)))
        survey = functools.reduce(_both, runner.map("Surveying", plan.look))
        job.context.limits.check("max_folds", len(survey.folds))
        plan = dataclasses.replace(plan, survey=survey, figures=[{} for _ in survey.folds or [""]])
        parts = _gather(plan, runner, _surely_wanted(raw, job, survey))
        summaries = _summaries(plan, runner, parts)
    job.context.checkpoint()

    coded = CodedTables(described, {"user": union([part.users for part in parts])[0]})
    users = Placing(union([coded.users, *(part.users for part in parts)])[1][1:], len(coded.users))
    rows = [np.empty(0, int) if part.rows is None else part.rows for part in parts]
    scores = merged_scores([part.scores for part in parts], users, lambda: Placing(rows, sum(map(len, rows))))
    if described:
        scores.facts[None, "ids"].absorb(survey_ids(coded))
    segments = read_segments(job.options.segment_by, coded, job.context.limits)
    tables = merged_summaries([*summaries, summarise_tables(described, coded)])
    return ScoringRun(
        scores,
        coded.users,
        survey.items,
        segments,
        [tables[name] for name in raw],
        len(survey.folds),
        survey.why_no_timestamps,
    )


def _both(one: _Survey, other: _Survey) -> _Survey:
    ratings = {name: np.union1d(own, other.ratings[name]) for name, own in one.ratings.items() if name in other.ratings}
    folds = sorted({*one.folds, *other.folds}, key=lambda name: (len(name), name))
    return _Survey(union([one.items, other.items])[0], folds, ratings, one.why_no_timestamps or other.why_no_timestamps)


def _surely_wanted(raw: Mapping[TableKey, RawTable], job: Job, survey: _Survey) -> list[TrainStatistic[Any]]:
    """Any other costs a pass of its own."""
    if TRAIN not in raw or not (TEST in raw or job.on_lists):
        return []
    wanted: list[TrainStatistic[Any]] = [figures.POPULARITY, figures.TRAIN_USERS, figures.TRAIN_ITEMS]
    wanted += [] if survey.why_no_timestamps else [figures.LAST_TRAIN_TIME, figures.FIRST_APPEARANCES]
    return wanted + [figures.TRAIN_RATINGS] * bool(job.options.baselines and job.on_pairs)


def _gather(plan: _Plan, runner: Runner, wanted: Sequence[TrainStatistic[Any]]) -> list[_Evidence]:
    if wanted:

        def add(one: _Tally, other: _Tally) -> _Tally:
            folds = zip(one[0], other[0], strict=True)
            sums = [[f.combine(a, b) for f, a, b in zip(wanted, *fold, strict=True)] for fold in folds]
            return sums, _either(one[1], other[1])

        totals, read = functools.reduce(add, runner.map("Counting", functools.partial(plan.tally, wanted)))
        named = [{figure.name: value for figure, value in zip(wanted, fold, strict=True)} for fold in totals]
        known = [{**old, **new} for old, new in zip(plan.figures, named, strict=True)]
        plan = dataclasses.replace(plan, figures=known, read=_either(plan.read, read))
    parts = []
    for part in runner.map("Scoring", plan.score):
        if isinstance(part, TrainStatistic):
            return _gather(plan, runner, [part])
        parts.append(part)
    return parts
