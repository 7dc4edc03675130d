"""Divides rows among segments. A *member* is one list's part in one segment."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick


@dataclass(frozen=True)
class Members:
    """The members of some segments, in order of segment and then of list, and the rows of each."""

    segment: Integers
    list: Integers
    groups: Groups
    rows: Integers
    """The rows that fill the groups, as positions among those that were divided. A row may be in several segments."""

    def __len__(self) -> int:
        return len(self.list)

    def keys(self, lists: int) -> Integers:
        """A number for each member, which ascends."""
        return self.segment.astype(np.int64) * lists + self.list


def divided(by_list: Groups, rows: Integers, segments: Integers, count: int) -> Members:
    """The members that some rows form. Each of `rows`, which do not descend, is in the segment beside it."""
    _, order = group_by(segments, count)
    rows, segments = pick(rows, order), pick(segments, order)
    lists = by_list.owners[rows]
    groups = Groups.of_runs(segments, lists)
    return Members(segments[groups.starts], lists[groups.starts], groups, rows)


def divided_by_item(by_list: Groups, item: Integers, of_items: tuple[Groups, Integers], count: int) -> Members:
    """The members that rows form if each is in all the segments of its item."""
    by_item, segments = of_items
    by_row, places = by_item.take(item)
    return divided(by_list, by_row.owners, segments[places], count)


def divided_by_row(by_list: Groups, segments: Integers, count: int) -> Members:
    """The members that rows form if each is in one segment."""
    return divided(by_list, np.arange(len(segments)), segments, count)
