"""The driver of Split, which makes, saves and audits the folds of a log in any number of partitions."""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from recgauge_server.arrays.placing import Placings
from recgauge_server.checks.catalogue import Gathered, judge_gathered
from recgauge_server.checks.stats import merged_stats
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.limits import Limits
from recgauge_server.results.findings import Checks
from recgauge_server.results.provenance import Provenance
from recgauge_server.splitting import by_row, by_time, by_user
from recgauge_server.splitting.baskets import Strategy, over_baskets
from recgauge_server.splitting.fold import Division, FoldOutcome, finish
from recgauge_server.splitting.labels import FoldRule
from recgauge_server.splitting.log import Log, basket_column, require_interactions
from recgauge_server.splitting.logs import Logs, k_core
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.splitting.summary import Fold, summarise_fold
from recgauge_server.tables.clock import Clock
from recgauge_server.tables.kinds import INTERACTIONS
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, with_roles

_STRATEGIES: Mapping[str, Strategy] = {
    "random": by_row.random,
    "user_stratified": by_row.per_user,
    "k_fold": by_row.k_fold,
    "leave_last": by_row.per_user,
    "temporal": by_time.temporal,
    "rolling": by_time.rolling,
    "new_users": by_user.new_users,
    "prequential": by_row.per_user,
}

FoldWriter = Callable[[int, int, Log, pa.Table], str]
"""Saves one partition's share of a fold, and returns the name under which the fold is stored.

It is given the fold's number, the partition's number, the partition's log and the labels of its rows.
"""


@dataclass(frozen=True)
class Split:
    """The result of a split: a summary of each fold, and the audit of them all."""

    folds: Sequence[Fold]
    checks: Checks
    provenance: Provenance


def split(logs: Logs, options: SplitOptions, write: FoldWriter) -> Split:
    """Makes each fold in turn, saves it with `write`, and audits them together."""
    overview = logs.overview
    logs = _without_rare_users_and_items(logs, options)
    strategy = _STRATEGIES["new_users" if options.new_users else options.strategy]
    rules = over_baskets(strategy, options, logs) if options.keep_together else strategy(options, logs)
    clock = Clock(0, overview.are_dates)
    folds = []
    gathered: Gathered = {}
    for number, rule in enumerate(rules):
        stored_as, outcomes = _make_fold(logs, rule, number, options, write)
        of_fold = merged_stats([outcome.gathered for outcome in outcomes], Placings(users=logs.placing()))
        folds.append(summarise_fold(stored_as, outcomes, clock, number))
        gathered = merged_stats([gathered, of_fold], Placings())
    checks = Checks()
    judge_gathered(checks, gathered)
    return Split(folds, checks, Provenance(0.0, "", overview.tables, len(folds)))


def interactions_table(raw: RawTable, columns: Mapping[str, str], options: SplitOptions, limits: Limits) -> Table:
    """The table to split, with its roles found. It must have rows, and one for each interaction."""
    table = with_roles({INTERACTIONS: raw}, columns, limits)[INTERACTIONS]
    require_interactions(table, raw, noun="split", verb="split")
    if options.keep_together:
        basket_column(table, options.keep_together)  # A dataset that lacks it is refused before it is shuffled.
    if options.list_by and table.finder.named(options.list_by):
        problem = "list_by names a new column for the steps, but the table has this one. Choose another name."
        raise CallError(Reason.INVALID_REQUEST, problem, table=table.key, column=options.list_by)
    return table


def _without_rare_users_and_items(logs: Logs, options: SplitOptions) -> Logs:
    if options.min_user_rows or options.min_item_rows:
        logs = k_core(logs, options.min_user_rows or 0, options.min_item_rows or 0)
        if not logs.count_rows():
            refuse("min_user_rows and min_item_rows leave no rows. Lower them.")
    return logs


def _make_fold(
    logs: Logs, rule: FoldRule, number: int, options: SplitOptions, write: FoldWriter
) -> tuple[str, list[FoldOutcome]]:
    """Labels and saves one fold, and returns its stored name and each partition's outcome.

    It takes two passes, because whether an item is cold depends on the train rows of every partition.
    """
    divide = logs.reusing(lambda log: Division(log, rule(log)))
    all_train = functools.reduce(operator.add, logs.map(lambda log: divide(log).train_extent))
    if not all_train.rows:
        refuse(f"The split leaves train empty in fold {number}. Hold out less, or cut later.")

    def finish_and_write(partition: int, log: Log) -> tuple[str, FoldOutcome]:
        labels, outcome = finish(divide(log), options, all_train, number)
        return write(number, partition, log, labels), outcome

    written = logs.map_numbered(f"Writing fold {number}", finish_and_write)
    stored_as, _ = written[0]
    return stored_as, [outcome for _, outcome in written]
