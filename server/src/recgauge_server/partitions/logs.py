"""Interactions in partitions, as the strategies of Split see them."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Flags
from recgauge_server.partitions import times
from recgauge_server.partitions.runner import Runner
from recgauge_server.partitions.shards import Layout
from recgauge_server.splitting.log import Log, read_log
from recgauge_server.splitting.logs import Keys, Logs, Value
from recgauge_server.splitting.plan import SplitOptions
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.table import Table

_MARKS = 2048


@dataclass(frozen=True)
class Recipe:
    """Makes one partition's log."""

    layout: Layout
    assigned: Mapping[str, str]
    headers: Sequence[str]
    """As the roles are found by them: `items` is `item`, for example."""
    plan: SplitOptions
    witnesses: pa.Table | None = None
    items: Ids | None = None
    why_no_timestamps: str = ""
    filters: Sequence[Callable[[Log], Flags]] = ()

    def log(self, blobs: Iterable[bytes]) -> Log:
        table = self._table(blobs)
        coded = CodedTables({table.key: table}, {"item": self.items} if self.items else None)
        log = self._timed(table, coded, self.witnesses) if self.witnesses else read_log(table, coded, self.plan)
        if self.why_no_timestamps:
            events = dataclasses.replace(log.events, time=None)
            log = dataclasses.replace(log, events=events, are_dates=False, why_no_timestamps=self.why_no_timestamps)
        for rows in self.filters:
            log = log.keep(rows(log))
        return log

    def find_witnesses(self, partition: int, blobs: Iterable[bytes]) -> pa.Table:
        return times.witnesses(self._table(blobs))

    def _table(self, blobs: Iterable[bytes]) -> Table:
        ((key, raw),) = self.layout.tables(blobs).items()
        return Table(key, dataclasses.replace(raw, data=raw.data.rename_columns(self.headers)), self.assigned)

    def _timed(self, table: Table, coded: CodedTables, witnesses: pa.Table) -> Log:
        log = read_log(table, coded, self.plan, times.behind(witnesses, table))
        own = None if log.events.time is None else log.events.time[len(witnesses) :]
        return dataclasses.replace(log, events=dataclasses.replace(log.events, time=own))


@dataclass(frozen=True)
class PartitionedLogs(Logs):
    recipe: Recipe
    runner: Runner

    def map(self, work: Callable[[Log], Value]) -> list[Value]:
        return self.numbered("Splitting", lambda partition, log: work(log))

    def numbered(self, stage: str, work: Callable[[int, Log], Value]) -> list[Value]:
        recipe = self.recipe
        return list(self.runner.map(stage, lambda partition, blobs: work(partition, recipe.log(blobs))))

    def keep(self, rows: Callable[[Log], Flags]) -> "PartitionedLogs":
        return PartitionedLogs(dataclasses.replace(self.recipe, filters=[*self.recipe.filters, rows]), self.runner)

    def select(self, keys: Keys, ranks: Sequence[int]) -> list[Any]:
        """Exact, in two passes: evenly spaced marks bracket each rank, then the keys in each bracket are counted."""
        parts = [part for part in self.map(lambda log: _marks(keys(log))) if len(part[0])]
        marks, weights = (np.concatenate(side) for side in zip(*parts, strict=True))
        order = np.argsort(marks, kind="stable")
        marks, at_most = marks[order], weights[order].cumsum()
        unseen = sum(int(own.max()) for _, own in parts)  # So many keys may lie under a mark, uncounted.
        ends = np.searchsorted(at_most, np.array(ranks) - [[unseen], [0]], "right")
        lows, highs = marks[ends]
        counted = self.map(lambda log: _brackets(keys(log), lows, highs))
        chosen = []
        for rank, *found in zip(ranks, *counted, strict=True):
            values, counts = (np.concatenate([part[side] for part in found]) for side in (1, 2))
            order = np.argsort(values, kind="stable")
            place = np.searchsorted(counts[order].cumsum(), rank - sum(part[0] for part in found), "right")
            chosen.append(values[order[place]].item())
        return chosen


def _marks(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Some of the keys, the least and the greatest among them, each with the number of keys that it stands for."""
    places = np.unique(np.linspace(0, len(keys) - 1, min(len(keys), _MARKS)).round().astype(np.int64))
    return np.sort(keys)[places], np.diff(places, prepend=-1)


def _brackets(keys: NDArray[Any], lows: NDArray[Any], highs: NDArray[Any]) -> list[tuple[int, Any, Any]]:
    """For each: the number of keys below it, and the distinct keys inside it with their counts."""
    ordered = np.sort(keys).astype(lows.dtype, copy=False)
    spans = zip(np.searchsorted(ordered, lows), np.searchsorted(ordered, highs, "right"), strict=True)
    return [(int(start), *np.unique(ordered[start:end], return_counts=True)) for start, end in spans]
