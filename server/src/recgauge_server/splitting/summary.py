"""What the reply says about one fold: the size of each part, and the rows that were dropped."""

import functools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recgauge_server.errors import refuse
from recgauge_server.results.findings import counted
from recgauge_server.splitting.fold import FoldOutcome
from recgauge_server.splitting.labels import Label
from recgauge_server.tables.clock import Clock


@dataclass(frozen=True)
class PartSummary:
    """The size and time span of one part of a fold, such as its train."""

    rows: int
    users: int
    items: int
    first_time: str = ""
    last_time: str = ""
    first_date: str = ""
    last_date: str = ""


@dataclass(frozen=True)
class Fold:
    """A summary of one fold."""

    stored_as: str
    """The id of its labels in the cache or, for a dataset, the name of its folder."""
    parts: Mapping[str, PartSummary]
    dropped: Mapping[str, int]
    """The number of rows that are in no part, by cause."""
    cold_users: int
    cold_items: int
    users_too_short: int


def summarise_fold(stored_as: str, outcomes: Sequence[FoldOutcome], clock: Clock, number: int) -> Fold:
    """A fold's summary, added up from its partitions' outcomes. An empty test or validation part is refused."""
    extents = {
        part: functools.reduce(operator.add, (each.extents[part] for each in outcomes)) for part in outcomes[0].extents
    }
    counts = np.sum([each.dropped for each in outcomes], axis=0)
    dropped = {label.name.lower(): int(counts[label]) for label in Label if counts[label]}
    too_short = sum(each.users_too_short for each in outcomes)
    for part in ("test", "validation"):
        if part in extents and not extents[part].rows:
            cause = _why_empty(dropped, too_short)
            refuse(f"The split leaves {part} empty in fold {number}{cause}. Change the options, or send more rows.")
    # The latest timestamp tells whether numbers count seconds or a smaller unit.
    clock = replace(clock, latest=max((time for each in extents.values() for time in each.times), default=0))
    parts = {
        part: PartSummary(
            each.rows, each.users, int(each.items.sum()), *map(clock.text, each.times), *map(clock.date, each.times)
        )
        for part, each in extents.items()
        if each.rows
    }
    cold_items = int(np.count_nonzero(np.any([each.cold_items for each in outcomes], axis=0)))
    return Fold(stored_as, parts, dropped, sum(each.cold_users for each in outcomes), cold_items, too_short)


def _why_empty(dropped: Mapping[str, int], users_too_short: int) -> str:
    """A clause that says where the rows went, or nothing if none was dropped and no user was too short."""
    causes = [f"{counted(count, 'row')} dropped as {cause}" for cause, count in dropped.items()]
    if users_too_short:
        causes.append(f"{counted(users_too_short, 'user')} too short to split")
    return f", with {' and '.join(causes)}" if causes else ""
