"""What a check counts in one fold of one part of the users, and how such counts add up."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from recgauge_server.arrays.packing import Packable
from recgauge_server.arrays.placing import Placings
from recgauge_server.checks.row_sample import RowSample, merged_samples
from recgauge_server.checks.sampling import SampledShare
from recgauge_server.results.findings import NotRun

Value = TypeVar("Value")


@dataclass(frozen=True)
class CheckStats(Packable):
    """The base of each check's record of counts. The type of a field says how it adds up.

    - Numbers are summed, and booleans are true if any is.
    - A bare array has an entry per item, and is summed. Flags add up as "or".
    - `PerUser` and `PerList` add up likewise, and each user or list keeps its own entry.
    - `SampledShare` keeps the entries of the users who are in the sample of the whole.
    - A `RowSample` becomes the sample of all the pieces together.
    - A dictionary, or a nested record, adds up entry by entry.
    - Text, a list and `Same` are the same everywhere, and the first is kept.
    - None stands for nothing to add.
    """


@dataclass(frozen=True)
class _Entries(Packable):
    values: NDArray[Any]

    @property
    def count(self) -> int:
        """The number of entries that are not zero."""
        return int(np.count_nonzero(self.values))


class PerUser(_Entries):
    """A flag or a count for each user."""


class PerList(_Entries):
    """A flag or a count for each list. The groups of a fold's `test` and outputs are lists."""


@dataclass(frozen=True)
class Same(Generic[Value]):
    """A value that every fold and part agrees on, such as a cut-off, and that must not be summed."""

    value: Value


def merged_stats(pieces: Sequence[Any], placings: Placings) -> Any:
    """The total of one value from each piece, by the rules of `CheckStats`. If any is `NotRun`, so is the total."""
    present = [piece for piece in pieces if piece is not None]
    if not present:
        return None
    first = next((piece for piece in present if isinstance(piece, NotRun)), present[0])

    def merged(entry: Callable[[Any], Any]) -> Any:
        return merged_stats([None if piece is None else entry(piece) for piece in pieces], placings)

    match first:
        case CheckStats():
            return type(first)(**{name: merged(operator.attrgetter(name)) for name in vars(first)})
        case dict():
            keys = dict.fromkeys(key for piece in present for key in piece)
            return {key: merged(operator.methodcaller("get", key)) for key in keys}
        case PerUser() | PerList():
            placing = placings.users if isinstance(first, PerUser) else placings.lists
            return type(first)(placing.total([None if piece is None else piece.values for piece in pieces]))
        case RowSample():
            return merged_samples(present)
        case bool() | np.bool_():
            return any(present)
        case int() | float() | np.number() | np.ndarray() | SampledShare():
            return functools.reduce(operator.add, present)
    return first


def carried_forward(earlier: Any, later: Any) -> tuple[Any, Any]:
    """Two pieces' stats with the same total, in which the later has taken over the arrays with an entry per item.

    Otherwise every part of the users would hold its own until all had been scored.
    """
    if type(earlier) is not type(later):
        return earlier, later
    match earlier:
        case np.ndarray():
            return None, earlier + later
        case CheckStats():
            own, theirs = carried_forward(vars(earlier), vars(later))
            return type(earlier)(**own), type(later)(**theirs)
        case dict():
            own, theirs = dict(earlier), dict(later)
            for key in own.keys() & theirs.keys():
                own[key], theirs[key] = carried_forward(own[key], theirs[key])
            return own, theirs
    return earlier, later
