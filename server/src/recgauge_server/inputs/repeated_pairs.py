"""Matches the rows of a repeated user and item across systems, such as a learner's attempts at one question.

Rows with the same user, item and true rating are copies. Where every system has equally many copies, the first copy
in one is the first copy in the others, and so on. Otherwise nothing says which copy is which, and they are left alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays import kernels
from recgauge_server.arrays.grouping import Groups, pick
from recgauge_server.arrays.packing import each_built, places_of
from recgauge_server.inputs.pairs import JoinedPairs


class _Repeats(NamedTuple):
    """One system's rows whose user and item come more than once, with or without a prediction."""

    keys: Floats
    """The user, item and true rating of each, as three columns."""
    rows: Integers
    """Their rows in the table that holds the true ratings."""
    is_predicted: Flags


def matched_repeats(systems: Sequence[JoinedPairs], item_count: int) -> Sequence[JoinedPairs]:
    """Each system's pairs, without the copies that another system did not predict."""
    # Only predictions that carry their own ratings can have a prediction for one copy and none for the next.
    if not any(pairs.as_sent and pairs.truth.table is pairs.predictions.table for pairs in systems):
        return systems
    repeats = [_repeats(pairs, item_count) for pairs in systems]
    distinct, codes = np.unique(np.concatenate([each.keys for each in repeats]), axis=0, return_inverse=True)
    own_codes = np.split(codes.ravel(), np.cumsum([len(each.rows) for each in repeats])[:-1])
    copies = np.array([np.bincount(own, minlength=len(distinct)) for own in own_codes])
    is_matched = (copies == copies[0]).all(axis=0)
    # In these orders, the same place holds the same copy in every system.
    orders = [np.lexsort((each.rows, own)) for each, own in zip(repeats, own_codes, strict=True)]
    orders = [order[is_matched[own[order]]] for order, own in zip(orders, own_codes, strict=True)]
    everywhere = np.logical_and.reduce([each.is_predicted[order] for each, order in zip(repeats, orders, strict=True)])
    dropped = [each.rows[order[~everywhere]] for each, order in zip(repeats, orders, strict=True)]

    def without_dropped(place: int) -> JoinedPairs:
        pairs = systems[place]
        return pairs.keep(~np.isin(_truth_rows(pairs), dropped[place]))

    return each_built(places_of(systems), without_dropped)


def _repeats(pairs: JoinedPairs, item_count: int) -> _Repeats:
    sent = pairs.as_sent or pairs
    assert sent.item is not None
    _, first_of_pair = kernels.join(sent.groups.offsets, sent.item, sent.groups.offsets, sent.item, item_count)
    repeated = np.flatnonzero(np.bincount(first_of_pair)[first_of_pair] > 1)
    # One table may hold its ratings in single precision, and another in double.
    with np.errstate(over="ignore"):
        ratings = sent.actual[repeated].astype(np.float32)
    keys = np.column_stack([_users(sent.groups)[repeated], sent.item[repeated], ratings])
    rows = _truth_rows(sent)[repeated]
    return _Repeats(keys, rows, np.isin(rows, _truth_rows(pairs)))


def _users(groups: Groups) -> Integers:
    """The user of each row."""
    return groups.spread(np.arange(len(groups)))


def _truth_rows(pairs: JoinedPairs) -> Integers:
    """The row that holds each pair's true rating. No two pairs have the same."""
    return pick(np.arange(len(pairs.truth.table)), pairs.truth.rows)
