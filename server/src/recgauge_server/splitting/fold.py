"""One fold of one part of the users: its final labels, its statistics and the facts for the audit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import present
from recgauge_server.caching import cached_property
from recgauge_server.checks.facts import Facts
from recgauge_server.checks.split import survey_split, tied_users
from recgauge_server.splitting.labels import Label, Labels
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.plan import SplitOptions
from recgauge_server.tables.events import Events


@dataclass(frozen=True)
class Extent:
    """How much some rows cover."""

    rows: int
    users: int
    items: Flags
    times: tuple[Any, ...]
    """The earliest and the latest, if there are any."""

    def __add__(self, other: "Extent") -> "Extent":
        times = self.times + other.times
        span = (min(times), max(times)) if times else ()
        return Extent(self.rows + other.rows, self.users + other.users, self.items | other.items, span)


def extent(events: Events, item_count: int) -> Extent:
    has_times = events.time is not None and len(events)
    times = (events.time.min().item(), events.time.max().item()) if has_times else ()  # type: ignore[union-attr]
    items, users = parallel.both(lambda: present(events.item, item_count), lambda: events.users_present, len(events))
    return Extent(len(events), int(np.count_nonzero(users)), items, times)


def rows_of(labels: Any, part: str) -> Flags:
    """History is a part of train."""
    flags: Flags = labels == Label[part.upper()].value
    return flags | (labels == Label.HISTORY.value) if part == "train" else flags


@dataclass(frozen=True)
class Division:
    log: Log
    labels: Labels

    @cached_property
    def train(self) -> Events:
        return self.log.events.take(rows_of(self.labels.of_row, "train"))

    @cached_property
    def train_extent(self) -> Extent:
        return extent(self.train, len(self.log.coded.items))


@dataclass(frozen=True)
class FoldOutcome:
    parts: pa.Table
    """For each row of the table: its label as "part" and, in a prequential split, its "step"."""
    extents: dict[str, Extent]
    dropped: Integers
    """The rows under each label past HISTORY."""
    users_too_short: int
    facts: Facts


def finish(division: Division, plan: SplitOptions, all_train: Extent) -> FoldOutcome:
    """`all_train` is about every part of the users."""
    log, labels, train = division.log, division.labels.of_row, division.train
    held_out = np.flatnonzero((labels == Label.TEST.value) | (labels == Label.VALIDATION.value))
    events = log.events.take(held_out)
    # A row that is dropped for several causes counts under the last.
    if plan.drop_repeats:
        labels[held_out[events.in_pairs_of(train)]] = Label.REPEAT
    if plan.drop_cold_items:
        labels[held_out[~all_train.items[events.item]]] = Label.COLD_ITEM
    if plan.drop_cold_users:
        labels[held_out[~train.users_present[events.user]]] = Label.COLD_USER
    tested = held_out[rows_of(labels[held_out], "test")]
    test, item_count = log.events.take(tested), len(log.coded.items)
    extents = {"train": division.train_extent, "test": extent(test, item_count)}
    for part, is_wanted in (("validation", plan.has_validation), ("history", bool(plan.history))):
        if is_wanted:
            extents[part] = extent(log.events.take(rows_of(labels, part)), item_count)
    columns = {"part": _for_whole_table(log, labels, Label.MIN_ROWS)}
    if plan.strategy == "prequential":
        groups, rows = log.in_order(tested, timed=True)
        steps = np.zeros(len(labels), np.int32)
        steps[rows] = groups.places()
        columns["step"] = _for_whole_table(log, steps, 0)
    dropped = np.bincount(columns["part"][columns["part"] > Label.HISTORY.value], minlength=len(Label))
    facts = survey_split(train, test, all_train.items, all_train.times[1] if all_train.times else None)
    if plan.has_validation and not log.why_no_timestamps:
        validation = log.events.take(rows_of(labels, "validation"))
        facts.users["tied"] |= tied_users(train, validation) | tied_users(validation, test)
    return FoldOutcome(pa.table(columns), extents, dropped, division.labels.users_too_short, facts)


def _for_whole_table(log: Log, values: Any, filler: int) -> Any:
    if log.source is None:
        return values
    whole = np.full(len(log.table), filler, values.dtype)
    whole[log.source] = values
    return whole
