"""A dataset's interactions in partitions, as the driver and the strategies of Split see them."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Flags
from recgauge_server.arrays.placing import Placing
from recgauge_server.partitions.runner import Runner
from recgauge_server.partitions.shards import BlobLayout
from recgauge_server.results.provenance import merged_summaries
from recgauge_server.splitting.log import Log, read_log
from recgauge_server.splitting.logs import Keys, Logs, Overview, Value, overview_of
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.tables import time_witnesses
from recgauge_server.tables.coded import CodedTables, KnownItems
from recgauge_server.tables.ids import Ids, union
from recgauge_server.tables.table import Table

_SAMPLED_KEYS = 2048


@dataclass(frozen=True)
class LogRecipe:
    """All that a worker needs to build one partition's log from its shuffled rows."""

    layout: BlobLayout
    assigned: Mapping[str, str]
    """The columns that the caller mapped to roles."""
    headers: Sequence[str]
    """The columns' names as the whole table was read, in which `items` has become `item`, for example."""
    options: SplitOptions
    witnesses: pa.Table | None = None
    """A few timestamps from all the partitions, which settle how each reads its own."""
    items: Ids | None = None
    """The items of all the partitions, so that an item has one code."""
    why_no_timestamps: str = ""
    filters: Sequence[Callable[[Log], Flags]] = ()

    def log(self, blobs: Iterable[bytes]) -> Log:
        """The log of the partition whose rows are in `blobs`, after the filters."""
        table = self._table(blobs)
        coded = CodedTables({table.key: table}, KnownItems(self.items) if self.items else None)
        log = self._timed(table, coded, self.witnesses) if self.witnesses else read_log(table, coded, self.options)
        if self.why_no_timestamps:
            events = dataclasses.replace(log.events, time=None)
            log = dataclasses.replace(log, events=events, are_dates=False, why_no_timestamps=self.why_no_timestamps)
        for rows in self.filters:
            log = log.keep(rows(log))
        return log

    def find_witnesses(self, partition: int, blobs: Iterable[bytes]) -> pa.Table:
        """The timestamps of one partition that bear on how the whole column is read."""
        return time_witnesses.witnesses(self._table(blobs))

    def _table(self, blobs: Iterable[bytes]) -> Table:
        ((key, raw),) = self.layout.tables(blobs).items()
        return Table(key, dataclasses.replace(raw, data=raw.data.rename_columns(self.headers)), self.assigned)

    def _timed(self, table: Table, coded: CodedTables, witnesses: pa.Table) -> Log:
        """The table's log, with its timestamps read together with the witnesses, which are then left out."""
        log = read_log(table, coded, self.options, time_witnesses.behind(witnesses, table))
        own = None if log.events.time is None else log.events.time[len(witnesses) :]
        return dataclasses.replace(log, events=dataclasses.replace(log.events, time=own))


@dataclass(frozen=True)
class PartitionedLogs(Logs):
    """A log whose partitions a runner holds. Each pass builds a partition's log anew from its rows."""

    recipe: LogRecipe
    runner: Runner
    overview: Overview
    user_counts: Sequence[int]
    """The number of users in each partition."""

    @classmethod
    def read(cls, recipe: LogRecipe, head: Table, runner: Runner) -> "PartitionedLogs":
        """The log that `runner` holds, with items coded and timestamps read alike in every partition.

        `head` is the dataset's first rows, which give the columns' types.
        """
        if time_witnesses.need_witnesses([head]):
            found = list(runner.map("Reading times", recipe.find_witnesses))
            recipe = dataclasses.replace(recipe, witnesses=time_witnesses.fewest(found))
        items, user_counts, overviews = zip(*_map(runner, recipe, "Surveying", _survey), strict=True)
        overview = Overview(
            tables=list(merged_summaries([each.tables for each in overviews]).values()),
            are_dates=all(each.are_dates for each in overviews),
            # If any partition has a reason, no partition uses timestamps.
            why_no_timestamps=max(each.why_no_timestamps for each in overviews),
        )
        all_items, _ = union(items)
        recipe = dataclasses.replace(recipe, items=all_items, why_no_timestamps=overview.why_no_timestamps)
        return cls(recipe, runner, overview, user_counts)

    def map_numbered(self, stage: str, work: Callable[[int, Log], Value]) -> list[Value]:
        return _map(self.runner, self.recipe, stage, work)

    def keep(self, rows: Callable[[Log], Flags]) -> Logs:
        return dataclasses.replace(self, recipe=dataclasses.replace(self.recipe, filters=[*self.recipe.filters, rows]))

    def count_rows(self) -> int:
        if self.recipe.filters:
            return super().count_rows()
        (table,) = self.overview.tables  # The survey has counted them, which saves a pass.
        return table.rows

    def reusing(self, work: Callable[[Log], Value]) -> Callable[[Log], Value]:
        return work

    def placing(self) -> Placing:
        users = sum(self.user_counts)
        codes = np.split(np.arange(users), np.cumsum(self.user_counts)[:-1])
        return Placing(codes, users)

    def select(self, keys: Keys, ranks: Sequence[int]) -> list[Any]:
        """The exact keys at these ranks, found in two passes without gathering all the keys.

        In the first, each partition sends evenly spaced keys, and these give a bracket around each rank. In the
        second, each sends the keys that it has inside each bracket.
        """
        samples = [sample for sample in self.map(lambda log: _sample(keys(log))) if len(sample.keys)]
        lows, highs = _bracket_ends(samples, ranks)
        brackets = self.map(lambda log: _brackets(keys(log), lows, highs))
        return [_key_at(rank, [own[at] for own in brackets]) for at, rank in enumerate(ranks)]


def _map(runner: Runner, recipe: LogRecipe, stage: str, work: Callable[[int, Log], Value]) -> list[Value]:
    return list(runner.map(stage, lambda partition, blobs: work(partition, recipe.log(blobs))))


def _survey(partition: int, log: Log) -> tuple[Ids, int, Overview]:
    """A partition's items, its number of users and its overview."""
    overview = overview_of(log)
    return log.coded.items, len(log.coded.users), overview


class _Sample(NamedTuple):
    """Evenly spaced keys of one partition, from its least to its greatest."""

    keys: NDArray[Any]
    counts: NDArray[Any]
    """How many keys each stands for: itself and those since the one before."""


class _Bracket(NamedTuple):
    """One partition's keys between two bounds."""

    below: int
    """The number of its keys under the lower bound."""
    keys: NDArray[Any]
    counts: NDArray[Any]
    """How often each of those distinct keys occurs."""


def _sample(keys: NDArray[Any]) -> _Sample:
    places = np.unique(np.linspace(0, len(keys) - 1, min(len(keys), _SAMPLED_KEYS)).round().astype(np.int64))
    return _Sample(np.sort(keys)[places], np.diff(places, prepend=-1))


def _bracket_ends(samples: Sequence[_Sample], ranks: Sequence[int]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each rank, a lower and an upper bound on the key that stands there."""
    keys, totals = _sorted_with_totals(samples)
    # Under any sampled key, each partition may have up to one stretch of keys that the totals do not count yet.
    uncounted = sum(int(sample.counts.max()) for sample in samples)
    lows = keys[np.searchsorted(totals, np.array(ranks) - uncounted, "right")]
    return lows, keys[np.searchsorted(totals, ranks, "right")]


def _brackets(keys: NDArray[Any], lows: NDArray[Any], highs: NDArray[Any]) -> list[_Bracket]:
    ordered = np.sort(keys).astype(lows.dtype, copy=False)
    spans = zip(np.searchsorted(ordered, lows), np.searchsorted(ordered, highs, "right"), strict=True)
    return [_Bracket(int(start), *np.unique(ordered[start:end], return_counts=True)) for start, end in spans]


def _key_at(rank: int, brackets: Sequence[_Bracket]) -> Any:
    """The key at a rank, from every partition's bracket around it."""
    keys, totals = _sorted_with_totals(brackets)
    below = sum(bracket.below for bracket in brackets)
    return keys[np.searchsorted(totals, rank - below, "right")].item()


def _sorted_with_totals(parts: Sequence[_Sample | _Bracket]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The keys of all the partitions in ascending order, and the running total of their counts."""
    keys = np.concatenate([part.keys for part in parts])
    order = np.argsort(keys, kind="stable")
    return keys[order], np.concatenate([part.counts for part in parts])[order].cumsum()
