"""Predictions divided among segments, so that one call of a metric scores all the segments."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups, pick
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.pairs import JoinedPairs, SourceRows
from recgauge_server.inputs.slices.members import Members, divided_by_item, divided_by_row
from recgauge_server.inputs.slices.slicer import ItemSlicer, RowSlicer
from recgauge_server.tables.kinds import TEST


@dataclass(frozen=True)
class SlicedPairs:
    """Pairs that are grouped by member where they were grouped by list."""

    pairs: JoinedPairs
    rows: Integers
    """Each pair's position among those that were divided."""
    segment: Integers
    """Each member's segment."""
    list: Integers


def members_of_test(slicer: ItemSlicer | RowSlicer, data: FoldData) -> Members:
    """The fold's test rows, divided among the segments."""

    def divide() -> Members:
        test = data.rows(TEST)
        if isinstance(slicer, ItemSlicer):
            return divided_by_item(test.groups, test.item, slicer.of_items(data), len(slicer.names))
        return divided_by_row(test.groups, pick(slicer.of_rows(test.table, data), test.source), len(slicer.names))

    return data.once((Members, slicer.column), divide)


def sliced_pairs(pairs: JoinedPairs, slicer: ItemSlicer | RowSlicer, data: FoldData) -> SlicedPairs:
    """The pairs of each member. A member whose rows all lack a prediction is there too, with no pairs."""
    lists, scored = len(pairs.groups), _members(pairs, slicer, data)
    sent = scored if pairs.as_sent is None else _members(pairs.as_sent, slicer, data)
    asked = [sent] if pairs.test is None else [sent, members_of_test(slicer, data)]
    keys = np.union1d(asked[0].keys(lists), asked[-1].keys(lists))

    def sizes(members: Members) -> Integers:
        own = np.zeros(len(keys), np.int64)
        own[np.searchsorted(keys, members.keys(lists))] = members.groups.sizes
        return own

    taken = dataclasses.replace(
        pairs.take(scored.rows, Groups.of_sizes(sizes(scored))),
        wanted=np.maximum.reduce(list(map(sizes, asked))),
        as_sent=None,
    )
    return SlicedPairs(taken, scored.rows, *np.divmod(keys, max(lists, 1)))


def _members(pairs: JoinedPairs, slicer: ItemSlicer | RowSlicer, data: FoldData) -> Members:
    if isinstance(slicer, RowSlicer):
        source = _deciding_rows(pairs, slicer, data)
        return divided_by_row(pairs.groups, pick(slicer.of_rows(source.table, data), source.rows), len(slicer.names))
    if pairs.item is None:
        problem = f"segmenting by {quoted(slicer.column)} needs to know each row's item. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table=pairs.truth.table.name, column="item")
    return divided_by_item(pairs.groups, pairs.item, slicer.of_items(data), len(slicer.names))


def _deciding_rows(pairs: JoinedPairs, slicer: RowSlicer, data: FoldData) -> SourceRows:
    """The rows that say each pair's segment: those that hold its true rating if they can, and else its test rows."""
    if pairs.test is None or slicer.can_read(pairs.truth.table):
        return pairs.truth
    test = data.rows(TEST)
    segments = pick(slicer.of_rows(test.table, data), test.source)
    if (segments[test.repeated] != segments[test.take(test.repeated).join(test)[1]]).any():
        problem = (
            f"test has a user and item in several segments of {quoted(slicer.column)}, so it is not known which of "
            "them a prediction is in. Add that column to this table too."
        )
        raise CallError(Reason.CONFLICTING_ROWS, problem, table=pairs.truth.table.name)
    return pairs.test
