"""What every system is judged against, in one fold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from numpy.typing import NDArray

from recgauge_server.arrays.grouping import pick
from recgauge_server.caching import cached_property
from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Interruption, Reason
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
    """Something about all the users, such as popularity, which can be put together from parts of them."""

    name: str
    of: "Callable[[FoldData], Value]"
    combine: Callable[[Value, Value], Value]


class NeedsFigure(Interruption):
    """Its one argument is the figure."""


@dataclass
class FoldData:
    folds: Folds
    fold: int
    options: ScoringOptions
    context: CallContext
    figures: dict[str, object] = field(default_factory=dict)
    is_part: bool = False
    """Whether it holds only some of the users, so that it must be given its figures."""
    _rows: dict[TableKey, Rows] = field(default_factory=dict)
    _judgements: dict[float | None, Judgements] = field(default_factory=dict)

    @property
    def coded(self) -> CodedTables:
        return self.folds.coded

    @property
    def limits(self) -> Limits:
        return self.context.limits

    def has(self, key: TableKey) -> bool:
        return key in self.coded.tables

    def rows(self, key: TableKey) -> Rows:
        if key not in self._rows:
            if not self.has(key):
                raise MissingTable(key)
            self._rows[key] = self.folds.rows(key, self.fold)
        return self._rows[key]

    def judgements(self, threshold: float | None) -> Judgements:
        if threshold not in self._judgements:
            self._judgements[threshold] = Judgements(self.rows(TEST), threshold)
        return self._judgements[threshold]

    def overall(self, figure: TrainStatistic[Value]) -> Value:
        if figure.name not in self.figures:
            if self.is_part:
                raise NeedsFigure(figure)
            self.figures[figure.name] = figure.of(self)
        return cast(Value, self.figures[figure.name])

    @cached_property
    def seen(self) -> Rows:
        """Each user's distinct items in `train`."""
        train = self.rows(TRAIN)
        return train.without(train.repeated)

    @cached_property
    def times(self) -> Mapping[TableKey, NDArray[Any]]:
        """The timestamps of the rows of `train` and `test`, on one scale; empty if they cannot be had."""
        return {key: pick(values, self.rows(key).source) for key, values in self.coded.times[0].items()}
