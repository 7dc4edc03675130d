"""What the engine needs of any statistic: its value within groups of rows, and without each user's rows.

A group is all the rows, one user's or one item's. Those two operations give every way of averaging, and the
leave-one-user-out contributions from which every interval and every paired difference follows.
"""

import abc
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from recgauge_plugin import Curve, Floats, Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.caching import cached_property

Columns = Sequence[NDArray[Any]]
UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Cells:
    """Rows in groups, with each group's rows divided into one cell per user. No group or cell is empty."""

    groups: Groups
    rows: Groups
    """The rows of each cell."""

    @cached_property
    def per_group(self) -> Groups:
        """The cells of each group."""
        return self.groups.among(self.rows.starts)

    def of_group(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each cell's copy of its group's value. With only one group, the value is left for NumPy to broadcast."""
        return values if len(self.groups) == 1 else self.per_group.spread(values)

    @cached_property
    def rows_left(self) -> Integers:
        """For each cell, the number of rows that its group has without it."""
        left: Integers = self.of_group(self.groups.sizes) - self.rows.sizes
        return left


class Pooled(NamedTuple):
    """A statistic of all the rows together."""

    value: float
    rest: Floats
    """For each cell, the value without it."""
    curves: Sequence[Curve] | None = None
    """The statistic's curves, if they came from the same work."""


class Statistic(abc.ABC):
    """A function of columns of rows that can also be computed without each user. An undefined value is NaN."""

    grows_with_users = False
    """Whether its expected value depends on the number of users, so that an interval is for that number alone."""

    skips_undefined = False
    """Whether an entry may be NaN, and is then left out."""

    @abc.abstractmethod
    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        """Each group's value, and for each cell the value of its group without it."""

    def pooled(self, columns: Columns, cells: Cells) -> Pooled:
        """The value of all the rows as one group, and for each cell the value without it."""
        (value,), rest = self.without(columns, cells)
        return Pooled(float(value), rest)

    def within(self, columns: Columns, groups: Groups) -> Floats:
        """Each group's value."""
        return self.without(columns, Cells(groups, groups))[0]

    def condensed(self, columns: Columns, users: Groups) -> "tuple[Statistic, Columns] | None":
        """An equal statistic, and its columns with one entry per user; None if it needs the single rows."""
        return None

    def over_several_lists(self, columns: Columns, lists: Groups) -> "tuple[Statistic, Columns]":
        """An equal statistic and its columns, for use where a user's rows are those of several lists."""
        return self, columns

    def weighted(self, columns: Columns, weights: Floats) -> "tuple[Statistic, Columns] | None":
        """The statistic and the columns in which each row counts as many times as its weight; None if there is none."""
        return None

    def curves(self, columns: Columns) -> Sequence[Curve]:
        """The curves that go with the value, such as an ROC curve, drawn from all the rows."""
        return []

    def link(self, bounds: tuple[float, float], is_loss: bool) -> tuple[float, float]:
        """The bounds that choose the scale of a pooled value's interval. A loss takes the log scale."""
        return (0.0, math.inf) if is_loss and bounds[0] == 0 else bounds
