"""A log as parts that each hold whole users. Strategies see it only through this, so its size is no matter."""

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags
from recgauge_server.splitting.log import Log

Value = TypeVar("Value")
Keys = Callable[[Log], NDArray[Any]]


class Logs(abc.ABC):
    @abc.abstractmethod
    def map(self, work: Callable[[Log], Value]) -> list[Value]:
        """The result for each part."""

    @abc.abstractmethod
    def keep(self, rows: Callable[[Log], Flags]) -> "Logs":
        """Only the flagged rows."""

    @abc.abstractmethod
    def select(self, keys: Keys, ranks: Sequence[int]) -> list[Any]:
        """The keys at these places, from 0, among those of all the parts in ascending order."""

    def total(self, amount: Callable[[Log], Any]) -> Any:
        return sum(self.map(amount))


@dataclass(frozen=True)
class OneLog(Logs):
    log: Log
    checkpoint: Callable[[], None]

    def map(self, work: Callable[[Log], Value]) -> list[Value]:
        self.checkpoint()
        return [work(self.log)]

    def keep(self, rows: Callable[[Log], Flags]) -> Logs:
        return OneLog(self.log.keep(rows(self.log)), self.checkpoint)

    def select(self, keys: Keys, ranks: Sequence[int]) -> list[Any]:
        (values,) = self.map(keys)
        ordered = np.sort(values) if len(ranks) > 2 else np.partition(values, ranks)
        return list(ordered[list(ranks)].tolist())


def core(logs: Logs, user_rows: int, item_rows: int) -> Logs:
    """The k-core: what is left when users and items with too few rows are dropped, again and again."""

    def surviving(log: Log, items: Flags | None) -> Flags:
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
