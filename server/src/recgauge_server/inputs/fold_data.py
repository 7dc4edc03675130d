"""What every system is judged against, in one fold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags
from recgauge_server.arrays.grouping import pick
from recgauge_server.caching import cached_property
from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.folds import Folds
from recgauge_server.inputs.judgements import Judgements
from recgauge_server.limits import Limits
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.tables.coded import CodedTables, Rows
from recgauge_server.tables.kinds import TEST, TRAIN, TableKey

Value = TypeVar("Value")


class MissingTable(CallError):
    """The error for a table that was not sent. `needer` says what needs it."""

    def __init__(self, key: TableKey, needer: str = "") -> None:
        problem = f"{needer or 'the call'} needs this table. Send it, with the columns {key.kind.traits.columns}."
        super().__init__(Reason.MISSING_TABLE, problem, table=key)
        self._key, self._needer = key, needer

    def needed_by(self, metric: str) -> "MissingTable":
        return MissingTable(self._key, f"{self._needer} of {metric}" if self._needer else metric)


@dataclass(frozen=True)
class TrainStatistic(Generic[Value]):
    """Something about all the users of a fold, such as popularity, that can be added up from parts of them."""

    name: str
    of: "Callable[[FoldData], Value]"
    """Computes it from the users of one part."""
    combine: Callable[[Value, Value], Value]


@dataclass
class FoldData:
    """The tables that all systems share in one fold, and what is built from them, each thing at most once."""

    folds: Folds
    fold: int
    options: ScoringOptions
    context: CallContext
    totals: Mapping[str, object] | None = None
    """The train statistics of all the users, by name. None if this holds all the users itself."""
    lacked: dict[str, TrainStatistic[Any]] = field(default_factory=dict)
    """The statistics that were asked for and are not among `totals`. While there is one, no result can be used."""
    _built: dict[object, Any] = field(default_factory=dict)

    @property
    def coded(self) -> CodedTables:
        return self.folds.coded

    @property
    def limits(self) -> Limits:
        return self.context.limits

    def has(self, key: TableKey) -> bool:
        return key in self.coded.tables

    def once(self, key: object, build: Callable[[], Value]) -> Value:
        """What `build` returns, built only the first time that it is asked for under this key."""
        if key not in self._built:
            self._built.setdefault(key, build())
        return cast(Value, self._built[key])

    def close(self) -> None:
        """Let go of all that was built. Some of it refers back to this, and would wait for the garbage collector."""
        self._built.clear()

    def rows(self, key: TableKey) -> Rows:
        """The fold's rows of a table without its padding, grouped by list. Those of `train` are grouped by user."""
        return self.once(key, lambda: self.read(key, keep=True))

    def read(self, key: TableKey, *, keep: bool) -> Rows:
        """The same rows, built anew. Without `keep`, nothing of them stays once the caller lets go."""
        if not self.has(key):
            raise MissingTable(key)
        return self._without_padding(self.folds.rows(key, self.fold, keep=keep))

    @cached_property
    def is_padding(self) -> Flags:
        """Per item: whether the caller declared that its id means "no item"."""
        return self.coded.items.among(self.options.padding)

    def _without_padding(self, rows: Rows) -> Rows:
        return rows.without(np.flatnonzero(self.is_padding[rows.item])) if self.options.padding else rows

    def rows_by_user(self, key: TableKey) -> Rows:
        """The fold's rows of a table, with all of a user's lists in one group."""
        rows = self.rows(key)
        return (
            rows.regrouped(self.coded.lists.joined_by_user(rows.groups)) if self.coded.is_by_list(rows.table) else rows
        )

    def judgements(self, threshold: float | None) -> Judgements:
        """What is relevant to each user, given the least grade that counts."""
        return self.once((Judgements, threshold), lambda: Judgements(self.rows(TEST), threshold))

    def overall(self, statistic: TrainStatistic[Value]) -> Value:
        """A statistic of all the users. If a part was not given it, the part's own value stands in, and is noted."""
        if self.totals is not None:
            if statistic.name in self.totals:
                return cast(Value, self.totals[statistic.name])
            self.lacked[statistic.name] = statistic
        return self.once(statistic, lambda: statistic.of(self))

    @cached_property
    def seen(self) -> Rows:
        """Each user's distinct items in `train`."""
        train = self.rows(TRAIN)
        return train.without(train.repeated)

    @cached_property
    def times(self) -> Mapping[TableKey, NDArray[Any]]:
        """The timestamps of the rows of `train` and `test`, on one scale; empty if they cannot be had."""
        return {key: pick(values, self.rows(key).source) for key, values in self.folds.times.by_table.items()}
