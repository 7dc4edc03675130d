"""A log as partitions of whole users. The strategies see it only in this way, so they work at any size."""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags
from recgauge_server.arrays.placing import Placing
from recgauge_server.context import CallContext
from recgauge_server.results.provenance import TableSummary, summarise_tables
from recgauge_server.splitting.log import Log, read_log
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.table import Table

Value = TypeVar("Value")
Keys = Callable[[Log], NDArray[Any]]
"""Gives the sortable values of one partition, such as its timestamps."""


@dataclass(frozen=True)
class Overview:
    """What holds for the whole log as it was sent, before any row is dropped."""

    tables: Sequence[TableSummary]
    are_dates: bool
    why_no_timestamps: str


class Logs(abc.ABC):
    """A log in partitions. All the rows of a user are in one partition, and items have the same codes in all."""

    overview: Overview

    @abc.abstractmethod
    def map_numbered(self, stage: str, work: Callable[[int, Log], Value]) -> list[Value]:
        """The result of `work` on each partition's number and log. `stage` names the step in a progress bar."""

    @abc.abstractmethod
    def keep(self, rows: Callable[[Log], Flags]) -> "Logs":
        """The same log with only the rows that `rows` flags."""

    @abc.abstractmethod
    def select(self, keys: Keys, ranks: Sequence[int]) -> list[Any]:
        """The keys that would stand at these ranks, from 0, if those of all the partitions were sorted together."""

    @abc.abstractmethod
    def reusing(self, work: Callable[[Log], Value]) -> Callable[[Log], Value]:
        """A function like `work`, for use in several passes. It keeps its result if the log stays in memory."""

    @abc.abstractmethod
    def placing(self) -> Placing:
        """Where each partition's users stand among all the users."""

    def map(self, work: Callable[[Log], Value]) -> list[Value]:
        """The result of `work` on each partition's log."""
        return self.map_numbered("Splitting", lambda partition, log: work(log))

    def count_rows(self) -> int:
        """The number of rows in all the partitions."""
        return int(self.total(lambda log: len(log.events)))

    def total(self, amount: Callable[[Log], Any]) -> Any:
        """The sum of a number, or of an array, over the partitions."""
        return sum(self.map(amount))


@dataclass(frozen=True)
class OneLog(Logs):
    """A log in memory, which is the case of one partition."""

    log: Log
    overview: Overview
    context: CallContext

    @classmethod
    def read(cls, table: Table, options: SplitOptions, context: CallContext) -> "OneLog":
        log = read_log(table, CodedTables({table.key: table}), options)
        return cls(log, overview_of(log), context)

    def map_numbered(self, stage: str, work: Callable[[int, Log], Value]) -> list[Value]:
        self.context.checkpoint()
        return [work(0, self.log)]

    def keep(self, rows: Callable[[Log], Flags]) -> Logs:
        return dataclasses.replace(self, log=self.log.keep(rows(self.log)))

    def select(self, keys: Keys, ranks: Sequence[int]) -> list[Any]:
        (values,) = self.map(keys)
        ordered = np.sort(values) if len(ranks) > 2 else np.partition(values, ranks)
        return list(ordered[list(ranks)].tolist())

    def reusing(self, work: Callable[[Log], Value]) -> Callable[[Log], Value]:
        (result,) = self.map(work)
        return lambda log: result

    def placing(self) -> Placing:
        return Placing()


def overview_of(log: Log) -> Overview:
    """The overview of one partition."""
    return Overview(summarise_tables(log.coded.tables, log.coded), log.are_dates, log.why_no_timestamps)


def k_core(logs: Logs, user_rows: int, item_rows: int) -> Logs:
    """What is left of a log when users and items with too few rows are dropped, again and again."""

    def surviving(log: Log, items: Flags | None) -> Flags:
        """Flags the rows of these items (None means all) whose user has enough such rows."""
        kept = np.ones(len(log.events), bool) if items is None else items[log.events.item]
        enough: Flags = np.bincount(log.events.user[kept], minlength=len(log.sizes)) >= user_rows
        return kept & enough[log.events.user]

    def item_counts(items: Flags | None) -> Any:
        return logs.total(
            lambda log: np.bincount(log.events.item[surviving(log, items)], minlength=len(log.coded.items))
        )

    counts = item_counts(None)
    while ((counts > 0) & (counts < item_rows)).any():
        counts = item_counts(counts >= item_rows)
    return logs.keep(lambda log: surviving(log, counts > 0))
