"""The interactions to split, with seeded keys in place of random numbers.

A key is a hash of the seed and of what a row holds. Sorting by key is a shuffle that depends neither on the order of
the rows nor on a library's version.
"""

import contextlib
import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays import kernels, parallel
from recgauge_server.arrays.grouping import Groups, compose, group_by, pick, sort_keys
from recgauge_server.arrays.hashing import combine, scramble
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason, suggestion
from recgauge_server.splitting.copies import equal_hashes
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.events import Events
from recgauge_server.tables.ids import code_ids
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table
from recgauge_server.tables.timestamps import read_timestamps

_HASHED_AT_ONCE = 2**15  # So that the temporary arrays stay in the processor's cache.
_SORTABLE = (pa.types.is_primitive, pa.types.is_decimal, pa.types.is_binary, pa.types.is_large_binary, is_text)


@dataclass(frozen=True)
class Log:
    """The interactions of some users: the table as it was sent, and its rows as coded events."""

    table: Table
    coded: CodedTables
    events: Events
    seed: int
    are_dates: bool
    """Whether the timestamps were dates, and not plain numbers."""
    why_no_timestamps: str
    """Why there are no times, if there are none."""
    is_ordered_by_row: bool
    """Whether the order of the table's rows stands for time."""
    source: Integers | None = None
    """Each event's row in the table; None if they are all its rows."""
    basket_names: Integers | None = None
    """With `keep_together`: a hash of that column, for each row of the table."""

    def keep(self, flags: Flags) -> "Log":
        """The same log with only the flagged events."""
        if flags.all():
            return self
        kept = np.flatnonzero(flags)
        return dataclasses.replace(self, events=self.events.take(kept), source=compose(self.source, kept))

    @cached_property
    def sizes(self) -> Integers:
        """The number of rows of each user."""
        return self.events.per_user()

    @cached_property
    def chronology(self) -> NDArray[Any] | None:
        """What puts the rows in order of time: their timestamps, or else their numbers in the whole table."""
        if not self.is_ordered_by_row:
            return self.events.time
        portion = self.table.raw.portion
        numbers = np.arange(len(self.table)) if portion is None else portion.rows.astype(np.int64)
        return pick(numbers, self.source)

    @cached_property
    def baskets(self) -> "Baskets":
        """The baskets, each of which is the rows of one user that agree in the column `keep_together`."""
        assert self.basket_names is not None
        user, names = self.events.user, pick(self.basket_names, self.source)
        in_time = () if self.chronology is None else (self.chronology,)
        order = np.lexsort((*in_time, names, user))
        groups = Groups.of_runs(user[order], names[order])
        of_row = np.empty(len(order), np.int64)
        of_row[order] = groups.owners
        last = order[groups.offsets[1:] - 1]
        log = _BasketLog(
            self.table,
            self.coded,
            self.events.take(last),
            self.seed,
            self.are_dates,
            self.why_no_timestamps,
            self.is_ordered_by_row,
            compose(self.source, last),
            names=names[last],
        )
        return Baskets(log, of_row)

    @cached_property
    def user_keys(self) -> Integers:
        """A seeded key for each user."""
        return combine(self.coded.users.hashes, scramble(np.array([self.seed]))).view(np.int64)

    @cached_property
    def row_keys(self) -> Integers:
        """A seeded key for each row."""
        return self._keys(None, timed=False)

    @cached_property
    def shuffled(self) -> tuple[Groups, Integers]:
        """The groups of rows by user, and the rows in that order, with each user's shuffled by key."""
        return self.in_order(np.arange(len(self.events)), timed=False)

    def _keys(self, rows: Integers | None, timed: bool) -> Integers:
        """A seeded key for each of these rows, or for all if `rows` is None.

        A key hashes the user and the item. Copies of a pair (if `timed`, copies with one timestamp) would share it,
        so they are numbered in the order of their other columns, and that number is hashed in too.
        """
        events = self.events if rows is None else self.events.take(rows)
        keys = _pair_keys(events, self.user_keys.view(np.uint64), self.coded.items.hashes)
        identity = events.signatures() if timed else keys
        copies, places = self._numbered_copies(identity, rows)
        keys[copies] = combine(keys[copies], places.view(np.uint64))
        return keys.view(np.int64)

    def _numbered_copies(self, identity: Integers, rows: Integers | None) -> tuple[Integers, Integers]:
        """The positions of the rows that share their `identity`, and the place of each among those it shares it with.

        They are in order of time, and then of their other columns, which are looked at only where times tie.
        """
        groups, copies = equal_hashes(identity)
        is_tied = np.ones(max(len(copies) - 1, 0), bool)
        if self.events.time is not None:
            times = self.events.time[compose(rows, copies)]
            order = groups.order_by(times)
            copies, times = copies[order], times[order]
            is_tied = times[1:] == times[:-1]
        follows_a_tie = groups.follows(is_tied)
        if follows_a_tie.any():
            tied = np.flatnonzero(follows_a_tie | np.roll(follows_a_tie, -1))
            own = copies[tied]
            copies[tied] = own[self._by_content(np.cumsum(~follows_a_tie[tied]), own if rows is None else rows[own])]
        return copies, groups.places()

    def _by_content(self, ties: Integers, rows: Integers) -> Integers:
        """The order that sorts these rows by the number of their tie, and then by their other columns."""
        columns = [ties]
        for position in sorted(self.table.positions_besides("user", "item"), key=self.table.headers.__getitem__):
            column = self.table.probe(position)
            values = column.values
            if column.from_text:  # As numbers if they are, so that a file and a dataframe agree.
                with contextlib.suppress(CallError):
                    columns.append(column.narrow_numbers[compose(self.source, rows)])
            if any(is_kind(values.type) for is_kind in _SORTABLE):
                values = values.take(compose(self.source, rows))
                columns.append(values.cast(pa.float32()) if values.type == pa.float16() else values)
        contents = pa.table(columns, names=[str(at) for at in range(len(columns))])
        order: Integers = pc.sort_indices(contents, [(name, "ascending") for name in contents.column_names]).to_numpy()
        return order

    def in_order(self, rows: Integers, timed: bool) -> tuple[Groups, Integers]:
        """The groups of these rows by user, and the rows in order: by time if `timed`, and then by key.

        Rows that tie must be passed all together or not at all, since their keys depend on each other.
        """
        groups, order = group_by(self.events.user[rows], len(self.sizes))
        rows = pick(rows, order)
        if not timed or self.chronology is None:
            return groups, rows[groups.order_by(self.row_keys[rows])]
        if not self.is_ordered_by_row:  # Timestamps can tie, and row numbers cannot.
            rows = rows[groups.order_by(self._keys(rows, timed=True))]
        return groups, rows[groups.order_by(self.chronology[rows])]

    def last(self, counts: Integers, timed: bool, reverse: bool = False) -> Integers:
        """The last `counts[user]` rows of each user, as `in_order` sorts them, or with `reverse` the first."""
        events = self.events
        keys = sort_keys(self.chronology) if timed and self.chronology is not None else self.row_keys
        if reverse:
            keys = ~keys
        rows: Integers = np.flatnonzero(kernels.among_largest(events.user, keys, Groups.of_sizes(counts).offsets))
        if len(rows) == counts.sum():
            return rows
        # Some keys tie at a user's cut, so the candidates are put in order to choose among them.
        groups, rows = self.in_order(rows, timed)
        places = groups.places() if reverse else groups.spread(groups.sizes - 1) - groups.places()
        return rows[places < groups.spread(counts)]


@dataclass(frozen=True, kw_only=True)
class _BasketLog(Log):
    """A log that holds only the last row of each basket, which stands for all of it."""

    names: Integers
    """A hash of each basket's name."""

    def _keys(self, rows: Integers | None, timed: bool) -> Integers:
        """A seeded key for each of these baskets, which hashes its user and its name."""
        users = self.user_keys.view(np.uint64)[pick(self.events.user, rows)]
        return combine(users, pick(self.names, rows)).view(np.int64)


@dataclass(frozen=True)
class Baskets:
    """The baskets of a log."""

    log: Log
    """A log with one row for each."""
    of_row: Integers
    """For each row of the whole log, its basket's row in `log`."""


def _pair_keys(events: Events, of_users: Integers, of_items: Integers) -> Integers:
    """A hash of each row's user and item, from a hash of each user and of each item."""
    keys = np.empty(len(events), np.uint64)

    def fill(share: slice) -> None:
        for start in range(share.start, share.stop, _HASHED_AT_ONCE):
            rows = slice(start, min(start + _HASHED_AT_ONCE, share.stop))
            keys[rows] = combine(of_users[events.user[rows]], of_items[events.item[rows]])

    parallel.each(fill, parallel.shares(len(events)), len(events))
    return keys


def read_log(table: Table, coded: CodedTables, options: SplitOptions, times: Table | None = None) -> Log:
    """A table's log. Unreadable timestamps are refused only if the strategy needs them.

    If `times` is given, the timestamps are read from it and not from `table`.
    """
    user, item = coded.user_codes(table), coded.item_codes(table)
    stamps, why_no_timestamps = None, "timestamps"
    goes_by_timestamps = not options.is_ordered_by_row
    if goes_by_timestamps and options.needs_time and not table.has("timestamp"):
        raise CallError(Reason.MISSING_COLUMN, _lack_of_timestamps(options), table=table.name, column="timestamp")
    try:
        if table.has("timestamp"):
            stamps, why_no_timestamps = read_timestamps((times or table)["timestamp"]), ""
    except CallError as error:
        if goes_by_timestamps and (options.needs_time or options.history):
            raise
        why_no_timestamps = f"readable timestamps ({error})"
    events = Events(user, item, stamps.values if stamps else None, len(coded.users))
    are_dates = stamps is not None and stamps.are_dates
    log = Log(table, coded, events, options.seed, are_dates, why_no_timestamps, options.is_ordered_by_row)
    if not options.keep_together:
        return log
    column = basket_column(table, options.keep_together)
    names, (codes,) = code_ids([column])
    return dataclasses.replace(log, basket_names=names.hashes[column.per_row(codes)])


def basket_column(table: Table, name: str) -> Column:
    """The column that `keep_together` names, as ids. A date or a time may name a basket, and stands for its text."""
    cure = f"Set keep_together to the column that names each row's basket or session.{suggestion(name, table.headers)}"
    column = table.at(table.finder.only(table.finder.named(name), name, if_missing=cure))
    if not pa.types.is_temporal(column.runs[0].type):
        return column
    return dataclasses.replace(column, data=pa.chunked_array([column.values.cast(pa.large_string())]))


def _lack_of_timestamps(options: SplitOptions) -> str:
    """The refusal of a table that has no timestamps, with the cures that go with the other options."""
    problem = (
        f"the strategy {options.strategy} needs timestamps. Add them, map their column with "
        '--column timestamp=NAME or columns={"timestamp": NAME}, or use a strategy that ignores time, '
        "such as user_stratified."
    )
    if options.in_time_units:
        return problem
    rows = "the rows of all users together" if options.strategy in ("temporal", "rolling") else "each user's rows"
    return f'{problem} If {rows} run from earliest to latest, say so with --order rows or order="rows".'


def require_interactions(table: Table, raw: RawTable, *, noun: str, verb: str) -> None:
    """Refuses a table that is empty, or that was sent as `raw` with a list of items per row.

    `noun` and `verb` name the work in the errors.
    """
    if len(table) != raw.data.num_rows:
        problem = f"it holds a list of items per row. A {noun} needs one row per interaction: expand the lists."
        raise CallError(Reason.MALFORMED_TABLE, problem, table=table.key)
    if not len(table):
        raise CallError(Reason.EMPTY_TABLE, f"it has no rows, so there is nothing to {verb}.", table=table.key)
