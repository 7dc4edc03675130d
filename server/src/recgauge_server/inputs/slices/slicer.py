"""The three ways to slice an evaluation: by list, by item and by test row."""

import abc
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.segments import Segments
from recgauge_server.limits import Limits
from recgauge_server.statistics.units import Units
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.table import Table

Value = TypeVar("Value")


@dataclass(frozen=True)
class Preview:
    """What is known of a call's data without a pass over them."""

    tables: Mapping[TableKey, Table]
    """Each table, or only its first rows if it is a dataset. Those of users and of items are whole."""
    fold_names: Sequence[str]
    limits: Limits


class PassOverParts(Protocol):
    """Runs a step on the folds of each part of the users, and yields its results."""

    def __call__(self, step: Callable[[Iterator[FoldData]], Value]) -> Iterator[Value]: ...


@dataclass(frozen=True)
class Slicer(abc.ABC):
    """One entry of `segment_by` that is no column of `users`. Its segments' codes are the same in every part."""

    segments: Segments

    @classmethod
    @abc.abstractmethod
    def from_data(cls, column: str, over_parts: PassOverParts, preview: Preview) -> Self:
        """The slicer for this entry, once all the data have been looked at."""

    @property
    def column(self) -> str:
        return self.segments.column

    @property
    def names(self) -> Sequence[str]:
        return self.segments.names


class ListSlicer(Slicer):
    """Puts each list in one segment, which may change from fold to fold."""

    @abc.abstractmethod
    def of_lists(self, data: FoldData, lists: Integers, units: Units) -> Integers:
        """The segment of each of these lists. `units` says whether they are really rows, for want of users."""


class ItemSlicer(Slicer):
    """Puts each item in one segment or several."""

    @abc.abstractmethod
    def of_items(self, data: FoldData) -> tuple[Groups, Integers]:
        """A group for each item, and the segments that fill the groups."""


class RowSlicer(Slicer):
    """Puts each held-out row in one segment."""

    @abc.abstractmethod
    def of_rows(self, table: Table, data: FoldData) -> Integers:
        """The segment of each row of `test`, or of predictions that have their own ratings."""

    @abc.abstractmethod
    def can_read(self, table: Table) -> bool:
        """Whether the table has the column that decides a row's segment."""
