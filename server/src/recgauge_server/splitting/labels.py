"""The labels that say where each row of a fold goes, and the arithmetic that the strategies share."""

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.errors import refuse
from recgauge_server.splitting.log import Log


class Label(enum.IntEnum):
    """Where a row goes: to a part, or out for some cause. Clients rely on the numbers of the first four."""

    TRAIN = 0
    TEST = 1
    VALIDATION = 2
    HISTORY = 3
    MIN_ROWS = 4
    GAP = 5
    LATER = 6
    COLD_USER = 7
    COLD_ITEM = 8
    REPEAT = 9


PARTS: Mapping[str, Sequence[Label]] = {
    "train": [Label.TRAIN, Label.HISTORY],
    "test": [Label.TEST],
    "validation": [Label.VALIDATION],
    "history": [Label.HISTORY],
}
"""The labels that make up each part of a fold. History, the revealed rows of held-out users, is in train too."""


def rows_of(labels: NDArray[np.uint8], part: str) -> Flags:
    """Flags the rows whose label puts them in this part."""
    first, *others = PARTS[part]
    flags: Flags = labels == first.value
    for label in others:
        flags |= labels == label.value
    return flags


@dataclass(frozen=True)
class Labels:
    """A `Label` for each row of a log, and the number of users with too few rows to hold any out."""

    of_row: NDArray[np.uint8]
    users_too_short: int = 0


FoldRule = Callable[[Log], Labels]
"""Labels the rows of one fold. It holds only thresholds, so it can be applied to each partition on its own."""


def labelled(log: Log, too_short: Flags | None = None, **rows: NDArray[Any]) -> Labels:
    """Labels in which every row is train, except those that are passed under another label's name.

    Rows are given as flags or as positions, as in `test=times >= start`. A later name wins over an earlier one.
    `too_short` flags the users who could not be split.
    """
    labels = np.zeros(len(log.events), np.uint8)
    for name, chosen in rows.items():
        labels[chosen] = Label[name.upper()]
    return Labels(labels, 0 if too_short is None else int(np.count_nonzero(too_short)))


def rounded_share(fraction: float, counts: Any) -> Integers:
    """`fraction` of each count, rounded half up. The 1e-9 keeps 0.15 x 10 a half, though no double is 0.15."""
    rounded: Integers = np.floor(fraction * np.asarray(counts) + (0.5 + 1e-9)).astype(np.int64)
    return rounded


def held_out_count(option: str, fraction: float, count: int, unit: str, taken: int = 0) -> int:
    """How many of `count` rows or users a fraction holds out. It is refused if either side would be empty.

    `taken` of them are held out already. `option` and `unit` are words for the error.
    """
    amount = int(rounded_share(fraction, count))
    if not 0 < amount < count - taken:
        side = "train" if amount else "the held-out part"
        refuse(f"{option}={fraction:g} of {count:,} {unit} leaves {side} empty. Change it, or send more {unit}.")
    return amount


def even_ranks(count: int, folds: int, unit: str) -> list[int]:
    """The rank at which each fold starts, when `count` rows or users are cut into near-equal folds."""
    require_enough(count, folds, unit)
    return [count * fold // folds for fold in range(folds)]


def require_enough(count: int, folds: int, unit: str) -> None:
    """Refuses more folds than there are rows or users to put in them."""
    if folds > count:
        refuse(f"There are more folds ({folds:,}) than {unit} ({count:,}). Ask for fewer folds.")
