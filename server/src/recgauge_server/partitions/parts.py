"""Tables that are scored in partitions: they are shuffled by user, and the partitions are made to read alike."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pyarrow as pa

from recgauge_plugin import Floats
from recgauge_server.errors import CallError
from recgauge_server.inputs.folds import Folds, fold_names
from recgauge_server.inputs.runs import RunNames, TrainingRuns, merged_run_names, run_names
from recgauge_server.inputs.slices.from_test import test_columns
from recgauge_server.inputs.split_times import SplitTimes, read_split_times
from recgauge_server.metrics.job import Job
from recgauge_server.partitions.runner import Runner
from recgauge_server.partitions.shards import BlobLayout, plan_cuts
from recgauge_server.scoring.parts import OpenParts, Parts, check_presence
from recgauge_server.storage.dataset import Dataset
from recgauge_server.tables import time_witnesses
from recgauge_server.tables.coded import CodedTables, KnownItems
from recgauge_server.tables.ids import GrowingUnion, code_ids
from recgauge_server.tables.kinds import ITEMS, TEST, TRAIN, TableKey
from recgauge_server.tables.list_cells import one_row_per_item
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, assign_roles

Value = TypeVar("Value")
_TIMED = (TRAIN, TEST)


@dataclass(frozen=True)
class InPartitions(Parts):
    """Tables of which some are datasets, too large to be held whole."""

    heads: Mapping[TableKey, RawTable]
    datasets: Mapping[TableKey, Dataset]
    start: Callable[[], Runner]
    rows_each: int
    """About how many rows a partition should have."""

    @contextmanager
    def opened(self, job: Job) -> Iterator[OpenParts]:
        assigned, limits = assign_roles(self.heads, job.options.columns), job.context.limits
        shared = {key: table for key, table in self.heads.items() if key.kind.traits.is_shared}
        by_user = {key: table for key, table in self.heads.items() if key not in shared}
        as_spelt = test_columns(job.options.segment_by)
        layout, cuts, count = plan_cuts(by_user, self.datasets, assigned, self.rows_each, limits, as_spelt)
        check_presence(layout.totals, job)
        recipe = _Recipe(layout, shared, assigned, reads_ratings=bool(job.on_pairs))
        with self.start() as runner:
            runner.shuffle(cuts, count)
            if recipe.needs_witnesses():
                found = zip(*runner.map("Reading times", recipe.find_witnesses), strict=True)
                recipe = dataclasses.replace(
                    recipe, witnesses=dict(zip(_TIMED, map(time_witnesses.fewest, found), strict=True))
                )
            survey = recipe.with_item_table(_of_all(runner.map("Surveying", recipe.survey)))
            limits.check("max_folds", len(survey.fold_names))
            yield _OpenPartitions(runner, recipe, survey, count)


@dataclass(frozen=True)
class _Survey:
    """What every partition must agree on."""

    items: KnownItems
    fold_names: list[str]
    ratings: Mapping[TableKey, Floats]
    """The distinct ratings of each table that has any."""
    why_no_timestamps: str
    run_names: RunNames


def _of_all(surveys: Iterator[_Survey]) -> _Survey:
    whole, items = next(surveys), GrowingUnion()
    items.add(whole.items.ids)
    for survey in surveys:
        whole = _both(whole, survey)
        items.add(survey.items.ids)
    return dataclasses.replace(whole, items=KnownItems(items.whole()))


def _both(one: _Survey, other: _Survey) -> _Survey:
    """Two surveys as one, but for the items, which are the first's."""
    ratings = {key: np.union1d(own, other.ratings[key]) for key, own in one.ratings.items() if key in other.ratings}
    names = sorted({*one.fold_names, *other.fold_names}, key=lambda name: (len(name), name))
    return _Survey(
        one.items,
        names,
        ratings,
        one.why_no_timestamps or other.why_no_timestamps,
        merged_run_names(one.run_names, other.run_names),
    )


@dataclass(frozen=True)
class _Recipe:
    """All that a worker needs to build one partition's tables from its shuffled rows."""

    layout: BlobLayout
    shared: Mapping[TableKey, RawTable]
    assigned: Mapping[TableKey, Mapping[str, str]]
    reads_ratings: bool
    witnesses: Mapping[TableKey, pa.Table] = field(default_factory=dict)
    """A few timestamps from all the partitions, which settle how each reads its own."""

    def needs_witnesses(self) -> bool:
        blanks = self._tables([], {})
        return blanks.keys() >= set(_TIMED) and time_witnesses.need_witnesses([blanks[key] for key in _TIMED])

    def find_witnesses(self, partition: int, blobs: Iterable[bytes]) -> list[pa.Table]:
        tables = self._tables(blobs, {})
        return [time_witnesses.witnesses(tables[key]) for key in _TIMED]

    def survey(self, partition: int, blobs: Iterable[bytes]) -> _Survey:
        """What one partition adds to the survey."""
        tables = self._tables(blobs, {})
        if partition > 0:  # The first speaks for this table, which all of them hold whole.
            tables.pop(ITEMS, None)
        coded, ratings = CodedTables(tables), {}
        for key, table in coded.tables.items():
            if self.reads_ratings and key != TRAIN and table.has("rating"):
                with contextlib.suppress(CallError):  # It is refused later, if it is read.
                    ratings[key] = table["rating"].distinct_numbers
        return _Survey(
            KnownItems(coded.items),
            fold_names(coded, self.layout.limits),
            ratings,
            self._times(coded.tables).lacking,
            run_names(coded),
        )

    def with_item_table(self, survey: _Survey) -> _Survey:
        """The survey with the codes of the table `items`, so that the partitions need not each find them."""
        table = self._tables([], {}).get(ITEMS)
        if table is None or not table.has("item"):
            return survey
        ids, (codes,) = code_ids([table["item"]], survey.items.ids)
        return dataclasses.replace(survey, items=KnownItems(ids, {ITEMS: codes}))

    def folds(self, survey: _Survey, blobs: Iterable[bytes]) -> Folds:
        """One partition's tables, read as the survey of all the partitions says."""
        tables = self._tables(blobs, survey.ratings)
        split_times = self._times(tables)
        if survey.why_no_timestamps:
            split_times = SplitTimes(lacking=survey.why_no_timestamps)
        coded = CodedTables(tables, survey.items)
        return Folds(coded, survey.fold_names, split_times, TrainingRuns(coded, survey.run_names))

    def _tables(self, blobs: Iterable[bytes], ratings: Mapping[TableKey, Floats]) -> dict[TableKey, Table]:
        tables = {}
        for key, raw in {**self.layout.tables(blobs), **self.shared}.items():
            if raw.portion:
                raw = dataclasses.replace(raw, portion=dataclasses.replace(raw.portion, ratings=ratings.get(key)))
            if key in self.layout.starts:
                raw = one_row_per_item(key, raw, self.assigned[key], self.layout.limits)
            tables[key] = Table(key, raw, self.assigned[key])
        return tables

    def _times(self, tables: Mapping[TableKey, Table]) -> SplitTimes:
        """The partition's timestamps, read together with the witnesses, which are then left out."""
        if not self.witnesses:
            return read_split_times(tables)
        longer = read_split_times(
            {key: time_witnesses.behind(others, tables[key]) for key, others in self.witnesses.items()}
        )
        own = {key: values[len(self.witnesses[key]) :] for key, values in longer.by_table.items()}
        return SplitTimes(own, longer.lacking)


class _OpenPartitions(OpenParts):
    def __init__(self, runner: Runner, recipe: _Recipe, survey: _Survey, count: int) -> None:
        self._runner, self._folds_of = runner, functools.partial(recipe.folds, survey)
        self.count, self.items = count, survey.items.ids
        self.fold_names, self.why_no_timestamps = survey.fold_names, survey.why_no_timestamps

    def map(self, stage: str, step: Callable[[int, Folds], Value]) -> Iterator[Value]:
        folds_of = self._folds_of  # The runner must not be sent to the workers along with the step.
        return self._runner.map(stage, lambda partition, blobs: step(partition, folds_of(blobs)))
