"""Divides the users of an experiment by a column, for `segment_by`."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import group_by, pick
from recgauge_server.errors import quoted
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.joined.log import JoinedLog
from recgauge_server.limits import Limits
from recgauge_server.results.segmentation import Segmentation
from recgauge_server.tables.column import Column
from recgauge_server.tables.measured_column import measured_column

SEVERAL = "(several)"
"""The segment of the users whose rows hold more than one value."""


@dataclass(frozen=True)
class UserSegments:
    """An experiment's users, divided by one column."""

    column: str
    members: Mapping[str, Mapping[str, Integers]]
    """The users of each segment, by group. Those who have no value are in the segment with the empty name."""
    users_with_several: int
    """How many users have more than one value."""
    is_of_events: bool
    """Whether the values come from the events that followed the assignment."""
    share_clusters: bool = False
    """Whether a randomised cluster has users in several segments."""

    @property
    def segmentation(self) -> Segmentation:
        return Segmentation(self.column, "experiment", f"Users, by their value of {quoted(self.column)}.", [], [])

    def log_by_segment(self, log: ExperimentLog) -> ExperimentLog:
        """The log with a group for each segment of each group, under the name that `cell` gives."""
        members = {self.cell(name, group): users for name, own in self.members.items() for group, users in own.items()}
        return dataclasses.replace(log, names=list(members), members=members, mixed=dict.fromkeys(members, (0, 0)))

    @staticmethod
    def cell(segment: str, group: str) -> str:
        """A name for one group's users in one segment, which no other such pair has."""
        return repr((segment, group))


def read_segments(log: ExperimentLog, columns: Sequence[str], limits: Limits) -> list[UserSegments]:
    """The users by each of these columns. A user's value may be on any or all of their rows."""
    found: list[UserSegments] = []
    for column in columns:
        is_of_events = isinstance(log, JoinedLog) and _is_only_in_events(log, column)
        values = _UserValues(len(log.by_user))
        for users, rows, own in _rows(log, column, is_of_events):
            values.add(users, rows, own)
            count = sum(len(each.members) for each in found) + len(values.codes)
            limits.check("max_segments", count, table=own.table)
        found.append(_segments(log, column, values, is_of_events))
    return found


def _is_only_in_events(log: JoinedLog, column: str) -> bool:
    return not log.tables[0].finder.named(column) and bool(log.events.table.head.finder.named(column))


def _rows(log: ExperimentLog, column: str, is_of_events: bool) -> Iterator[tuple[Integers, Integers | None, Column]]:
    """The column in pieces. Each comes after the users of the rows that count, and those rows, or None for all."""
    if isinstance(log, JoinedLog) and is_of_events:
        measured_column(log.events.table.head, column)
        for batch in itertools.chain.from_iterable(log.events.rounds()):
            yield batch.counted.user, batch.counted.rows, measured_column(batch.table, column)
        return
    users = np.empty(log.by_user.rows, np.int32)
    users[slice(None) if log.order is None else log.order] = log.by_user.owners
    ends = np.cumsum([len(table) for table in log.tables])
    for table, own in zip(log.tables, np.split(users, ends[:-1]), strict=True):
        yield own, None, measured_column(table, column)


class _UserValues:
    """The least and the greatest code among each user's values of a column. They are -1 for a user with none."""

    def __init__(self, users: int) -> None:
        self.codes: dict[str, int] = {}
        self.most = np.full(users, -1, np.int32)
        self.least = self.most.copy()

    def add(self, users: Integers, rows: Integers | None, column: Column) -> None:
        own, names = column.categories
        lookup = [self.codes.setdefault(name, len(self.codes)) if name else -1 for name in names]
        codes = np.array(lookup, np.int32)[pick(own, rows)]
        np.maximum.at(self.most, users, codes)
        np.minimum.at(self.least.view(np.uint32), users, codes.view(np.uint32))  # Unsigned, -1 is the greatest.


def _segments(log: ExperimentLog, column: str, values: _UserValues, is_of_events: bool) -> UserSegments:
    in_order = Column("", "", pa.chunked_array([list(values.codes)], pa.string())).categories[1]
    # A value that is really "(several)" shares that segment.
    place = {name: at for at, name in enumerate(dict.fromkeys([*in_order, SEVERAL, ""]))}
    has_several = values.least < values.most
    segment = np.array([place[name] for name in (*values.codes, "")], np.int32)[values.most]
    segment[has_several] = place[SEVERAL]
    by_group = {}
    for group, users in log.members.items():
        groups, order = group_by(segment[users], len(place))
        by_group[group] = np.split(pick(users, order), groups.offsets[1:-1])
    members = {
        name: {group: parts[at] for group, parts in by_group.items()}
        for name, at in place.items()
        if any(len(parts[at]) for parts in by_group.values())
    }
    changing = sum(int(has_several[users].sum()) for users in log.members.values())
    return UserSegments(column, members, changing, is_of_events, _share_clusters(log, segment))


def _share_clusters(log: ExperimentLog, segment: Integers) -> bool:
    if log.clusters is None:
        return False
    cluster = log.clusters.of_user
    one_segment = np.zeros(int(cluster.max(initial=0)) + 1, segment.dtype)
    one_segment[cluster] = segment
    return bool((one_segment[cluster] != segment).any())
