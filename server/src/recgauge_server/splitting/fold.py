"""One partition's share of a fold: its final labels, its statistics and the stats for its audit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import present
from recgauge_server.caching import cached_property
from recgauge_server.checks.catalogue import Gathered, gather
from recgauge_server.checks.views import SplitInFold
from recgauge_server.splitting.labels import Label, Labels, rows_of
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.tables.events import Events


@dataclass(frozen=True)
class Extent:
    """The rows, users, items and time span that some events cover. Extents of different partitions add up."""

    rows: int
    users: int
    items: Flags
    times: tuple[Any, ...]
    """The earliest and the latest timestamp, or empty if there are none."""

    def __add__(self, other: "Extent") -> "Extent":
        times = self.times + other.times
        span = (min(times), max(times)) if times else ()
        return Extent(self.rows + other.rows, self.users + other.users, self.items | other.items, span)


def extent(events: Events, item_count: int) -> Extent:
    """The extent of these events, among `item_count` items."""
    times: tuple[Any, ...] = ()
    if events.time is not None and len(events):
        times = (events.time.min().item(), events.time.max().item())
    items, users = parallel.both(lambda: present(events.item, item_count), lambda: events.users_present, len(events))
    return Extent(len(events), int(np.count_nonzero(users)), items, times)


@dataclass(frozen=True)
class Division:
    """A partition's log with the labels that a fold's rule gave it, before any held-out row is dropped."""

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
    """What one partition adds to a fold's summary and to its audit."""

    extents: dict[str, Extent]
    dropped: Integers
    """The number of dropped rows, indexed by their `Label`."""
    users_too_short: int
    cold_users: int
    cold_items: Flags
    gathered: Gathered


def finish(division: Division, options: SplitOptions, all_train: Extent, fold: int) -> tuple[pa.Table, FoldOutcome]:
    """The final labels of a partition's rows, and its outcome. `all_train` covers the train of every partition.

    The table has a row for each that was sent, with its label as "part" and, in a prequential split, its "step".
    """
    log, labels, train = division.log, division.labels.of_row, division.train
    held_out = np.flatnonzero((labels == Label.TEST.value) | (labels == Label.VALIDATION.value))
    _drop_unwanted(division, held_out, options, all_train)
    tested = held_out[rows_of(labels[held_out], "test")]
    test, item_count = log.events.take(tested), len(log.coded.items)
    extents = {"train": division.train_extent, "test": extent(test, item_count)}
    last_train_time = all_train.times[-1] if all_train.times else None
    validation = None
    if options.has_validation:
        validation = log.events.take(rows_of(labels, "validation"))
        extents["validation"] = extent(validation, item_count)
    if options.history:
        extents["history"] = extent(log.events.take(rows_of(labels, "history")), item_count)
    columns = {"part": _for_whole_table(log, labels, Label.MIN_ROWS)}
    if options.strategy == "prequential":
        columns["step"] = _for_whole_table(log, _steps(log, tested), 0)
    dropped = np.bincount(columns["part"][columns["part"] > Label.HISTORY.value], minlength=len(Label))
    repeats_normal = bool(options.repeats_normal)
    view = SplitInFold(
        fold,
        train,
        test,
        all_train.items,
        last_train_time,
        log.why_no_timestamps,
        repeats_normal,
        validation,
        options.is_ordered_by_row,
    )
    return pa.table(columns), FoldOutcome(
        extents,
        dropped,
        division.labels.users_too_short,
        cold_users=int(np.count_nonzero(test.users_present & ~train.users_present)),
        cold_items=extents["test"].items & ~all_train.items,
        gathered=gather(view),
    )


def _drop_unwanted(division: Division, held_out: Integers, options: SplitOptions, all_train: Extent) -> None:
    """Relabels, in place, the held-out rows that the options drop. A row with several causes gets the last."""
    labels, train = division.labels.of_row, division.train
    events = division.log.events.take(held_out)
    if options.drop_repeats:
        labels[held_out[events.in_pairs_of(train)]] = Label.REPEAT
    if options.drop_cold_items:
        labels[held_out[~all_train.items[events.item]]] = Label.COLD_ITEM
    if options.drop_cold_users:
        labels[held_out[~train.users_present[events.user]]] = Label.COLD_USER


def _steps(log: Log, tested: Integers) -> Integers:
    """Per row: its place in time among its user's test rows, or 0 if it is not a test row.

    With `keep_together`, it is its basket's place among the user's test baskets.
    """
    if log.basket_names is not None:
        baskets = log.baskets
        steps_of_baskets = _steps(baskets.log, np.unique(baskets.of_row[tested]))
        steps_of_rows = np.zeros(len(log.events), np.int32)
        steps_of_rows[tested] = steps_of_baskets[baskets.of_row[tested]]
        return steps_of_rows
    groups, rows = log.in_order(tested, timed=True)
    steps = np.zeros(len(log.events), np.int32)
    steps[rows] = groups.places()
    return steps


def _for_whole_table(log: Log, values: Any, filler: int) -> Any:
    """The log's values spread over the rows of its table, with `filler` for the rows that were filtered out."""
    if log.source is None:
        return values
    whole = np.full(len(log.table), filler, values.dtype)
    whole[log.source] = values
    return whole
