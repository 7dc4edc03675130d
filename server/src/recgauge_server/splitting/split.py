"""Split: the folds of a table, with their statistics and their audit."""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from recgauge_server.checks.facts import Facts
from recgauge_server.checks.split import check_split
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.limits import Limits
from recgauge_server.results.findings import Checks, counted
from recgauge_server.results.provenance import Provenance, summarise_tables
from recgauge_server.splitting import by_row, by_time, by_user
from recgauge_server.splitting.clock import Clock
from recgauge_server.splitting.fold import Division, Extent, FoldOutcome, finish
from recgauge_server.splitting.labels import Label, Rule
from recgauge_server.splitting.log import read_log
from recgauge_server.splitting.logs import Logs, OneLog, core
from recgauge_server.splitting.plan import SplitOptions
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import INTERACTIONS
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, with_roles

_STRATEGIES: Mapping[str, Callable[[SplitOptions, Logs], list[Rule]]] = {
    "random": by_row.random,
    "user_stratified": by_row.per_user,
    "k_fold": by_row.k_fold,
    "leave_last": by_row.per_user,
    "temporal": by_time.temporal,
    "rolling": by_time.rolling,
    "new_users": by_user.new_users,
    "prequential": by_row.per_user,
}


@dataclass(frozen=True)
class PartSummary:
    rows: int
    users: int
    items: int
    first_time: str = ""
    last_time: str = ""


@dataclass(frozen=True)
class Fold:
    stored_as: str
    parts: Mapping[str, PartSummary]
    dropped: Mapping[str, int]
    cold_users: int
    cold_items: int
    users_too_short: int


@dataclass(frozen=True)
class Split:
    folds: Sequence[Fold]
    checks: Checks
    provenance: Provenance


def split(
    raw: RawTable,
    columns: Mapping[str, str],
    plan: SplitOptions,
    limits: Limits,
    keep: Callable[[pa.Table], str],
    checkpoint: Callable[[], None],
) -> Split:
    """`keep` stores one fold's labels and returns their name, so that only one fold is in memory at a time."""
    tables = {INTERACTIONS: checked_table(raw, columns, limits)}
    log = read_log(tables[INTERACTIONS], CodedTables(tables), plan)
    summaries = summarise_tables(tables, log.coded)
    logs = filtered(OneLog(log, checkpoint), plan)
    clock, facts = Clock(0, log.are_dates), Facts()
    folds: list[Fold] = []
    for rule in rules_of(plan, logs):
        (division,) = logs.map(lambda log, rule=rule: Division(log, rule(log)))  # type: ignore[misc]
        outcome = finish(division, plan, checked_train(division.train_extent, len(folds)))
        folds.append(summarise(keep(outcome.parts), [outcome], outcome.facts, clock, len(folds)))
        facts.absorb(outcome.facts)
    checks = Checks()
    check_split(checks, facts, bool(plan.repeats_normal), log.why_no_timestamps)
    return Split(folds, checks, Provenance(0.0, "", summaries, len(folds)))


def checked_table(raw: RawTable, columns: Mapping[str, str], limits: Limits) -> Table:
    tables = with_roles({INTERACTIONS: raw}, columns, limits)
    if len(tables[INTERACTIONS]) != raw.data.num_rows:
        problem = "it holds a list of items per row. A split needs one row per interaction: expand the lists."
        raise CallError(Reason.MALFORMED_TABLE, problem, table=INTERACTIONS)
    if not len(tables[INTERACTIONS]):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so there is nothing to split.", table=INTERACTIONS)
    return tables[INTERACTIONS]


def filtered(logs: Logs, plan: SplitOptions) -> Logs:
    if plan.min_user_rows or plan.min_item_rows:
        logs = core(logs, plan.min_user_rows or 0, plan.min_item_rows or 0)
        if not logs.total(lambda log: len(log.events)):
            refuse("min_user_rows and min_item_rows leave no rows. Lower them.")
    return logs


def rules_of(plan: SplitOptions, logs: Logs) -> list[Rule]:
    return _STRATEGIES["new_users" if plan.new_users else plan.strategy](plan, logs)


def checked_train(train: Extent, fold: int) -> Extent:
    if not train.rows:
        refuse(f"The split leaves train empty in fold {fold}. Hold out less, or cut later.")
    return train


def summarise(stored_as: str, outcomes: Sequence[FoldOutcome], facts: Facts, clock: Clock, fold: int) -> Fold:
    """From the outcomes of all the parts of the users."""
    extents = {
        part: functools.reduce(operator.add, (each.extents[part] for each in outcomes)) for part in outcomes[0].extents
    }
    counts = sum(each.dropped for each in outcomes)
    dropped = {label.name.lower(): int(counts[label]) for label in Label if counts[label]}  # type: ignore[index]
    too_short = sum(each.users_too_short for each in outcomes)
    for part in ("test", "validation"):
        if part in extents and not extents[part].rows:
            causes = [f"{counted(count, 'row')} dropped as {cause}" for cause, count in dropped.items()]
            causes += [f"{counted(too_short, 'user')} too short to split"] if too_short else []
            cause = f", with {' and '.join(causes)}" if causes else ""
            refuse(f"The split leaves {part} empty in fold {fold}{cause}. Change the options, or send more rows.")
    parts = {
        part: PartSummary(each.rows, each.users, int(each.items.sum()), *map(clock.text, each.times))
        for part, each in extents.items()
        if each.rows
    }
    return Fold(stored_as, parts, dropped, facts.count_users("cold"), int(facts.items["cold"].sum()), too_short)
