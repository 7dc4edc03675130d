"""Lets every strategy hold out whole baskets, by showing it a log in which each basket is one row.

A basket is the rows of one user that agree in the column `keep_together`. It may as well be a session or a request.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from recgauge_plugin import Flags
from recgauge_server.arrays.placing import Placing
from recgauge_server.splitting.labels import FoldRule, Labels
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.logs import Keys, Logs, Value
from recgauge_server.splitting.options import SplitOptions

Strategy = Callable[[SplitOptions, Logs], list[FoldRule]]


def over_baskets(strategy: Strategy, options: SplitOptions, logs: Logs) -> list[FoldRule]:
    """The strategy's rules, made to label baskets and to give each row the label of its basket."""
    return [_for_rows(rule) for rule in strategy(options, _BasketLogs(logs))]


def _for_rows(rule: FoldRule) -> FoldRule:
    def rule_for_rows(log: Log) -> Labels:
        labels = rule(log.baskets.log)
        return Labels(labels.of_row[log.baskets.of_row], labels.users_too_short)

    return rule_for_rows


@dataclass(frozen=True)
class _BasketLogs(Logs):
    """The partitions of a log, each seen as its baskets."""

    rows: Logs

    def map_numbered(self, stage: str, work: Callable[[int, Log], Value]) -> list[Value]:
        return self.rows.map_numbered(stage, lambda partition, log: work(partition, log.baskets.log))

    def keep(self, rows: Callable[[Log], Flags]) -> Logs:
        return _BasketLogs(self.rows.keep(lambda log: rows(log.baskets.log)[log.baskets.of_row]))

    def select(self, keys: Keys, ranks: Sequence[int]) -> list[Any]:
        return self.rows.select(lambda log: keys(log.baskets.log), ranks)

    def reusing(self, work: Callable[[Log], Value]) -> Callable[[Log], Value]:
        return work

    def placing(self) -> Placing:
        return self.rows.placing()
