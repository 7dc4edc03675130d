"""Where each row of a fold goes."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Integers
from recgauge_server.errors import refuse
from recgauge_server.splitting.log import Log


class Label(enum.IntEnum):
    """The first four are part of the contract. The others are the causes for which a row is dropped."""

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


@dataclass(frozen=True)
class Labels:
    of_row: NDArray[np.uint8]
    users_too_short: int = 0


Rule = Callable[[Log], Labels]
"""Makes one fold. It holds only thresholds, so it applies to any part of the users."""


def labelled(log: Log, users_too_short: Any = 0, **rows: NDArray[Any]) -> Labels:
    """Train, but for the rows under each label's name. A later name wins over an earlier one."""
    labels = np.zeros(len(log.events), np.uint8)
    for name, chosen in rows.items():
        labels[chosen] = Label[name.upper()]
    return Labels(labels, int(np.sum(users_too_short)))


def nearest(fraction: float, counts: Any) -> Integers:
    """Rounded to nearest, halves up. The nudge keeps 0.15 x 10 a half, though no double is 0.15."""
    rounded: Integers = np.floor(fraction * np.asarray(counts) + (0.5 + 1e-9)).astype(np.int64)
    return rounded


def share(option: str, fraction: float, count: int, unit: str, taken: int = 0) -> int:
    """A fraction of `count` that leaves something on both sides, when `taken` are already held out."""
    amount = int(nearest(fraction, count))
    if not 0 < amount < count - taken:
        side = "train" if amount else "the held-out part"
        refuse(f"{option}={fraction:g} of {count:,} {unit} leaves {side} empty. Change it, or send more {unit}.")
    return amount


def even_ranks(count: int, folds: int, unit: str) -> list[int]:
    """Where each of `folds` near-equal parts starts."""
    if folds > count:
        refuse(f"There are more folds ({folds:,}) than {unit} ({count:,}). Ask for fewer folds.")
    return [count * fold // folds for fold in range(folds)]
