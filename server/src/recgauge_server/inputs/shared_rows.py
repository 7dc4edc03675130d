"""The test rows that every system predicted, so that none gains by skipping hard ones."""

from collections.abc import Sequence

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.arrays import kernels
from recgauge_server.arrays.grouping import pick
from recgauge_server.arrays.packing import each_built
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.inputs.repeated_pairs import matched_repeats

_SAME_ROWS = "Give a user and item the same rows and ratings in both, with NaN where a model has no prediction."
_ADD_IDS = "Give both the columns user and item, or the same rows in the same order."


def shared_rows(systems: Sequence[JoinedPairs], item_count: int) -> Sequence[JoinedPairs]:
    """Each system's pairs, cut down to those that all the systems predicted.

    Rows are matched by user and item or, where a table lacks either, by position. Pairs built on demand stay so.
    """
    by_ids = all(pairs.units.has_users and pairs.item is not None for pairs in systems)
    kept = _by_ids(matched_repeats(systems, item_count), item_count) if by_ids else _by_position(systems)
    first = kept[0]
    for pairs in kept[1:]:
        groups = pairs.groups
        is_alike = np.array_equal(first.groups.offsets, groups.offsets) and all(
            np.allclose(groups.total(first.actual**power), groups.total(pairs.actual**power), rtol=1e-6, atol=1e-9)
            for power in (1, 2)
        )
        if not is_alike:
            _refuse(pairs, first, "other users or other true ratings", _SAME_ROWS if by_ids else _ADD_IDS)
    return kept


def _by_ids(systems: Sequence[JoinedPairs], item_count: int) -> Sequence[JoinedPairs]:
    def within(pairs: JoinedPairs, other: JoinedPairs) -> JoinedPairs:
        assert pairs.item is not None and other.item is not None
        flags = np.zeros(pairs.groups.rows, bool)
        flags[kernels.join(pairs.groups.offsets, pairs.item, other.groups.offsets, other.item, item_count)[0]] = True
        return pairs.keep(flags)

    first = systems[0]
    for other in systems[1:]:
        first = within(first, other)
    return each_built(systems, lambda pairs: within(pairs, first))


def _by_position(systems: Sequence[JoinedPairs]) -> Sequence[JoinedPairs]:
    length = len(systems[0].predictions.table)
    votes = np.zeros(length, int)
    for pairs in systems:
        if len(pairs.predictions.table) != length:
            _refuse(pairs, systems[0], "another number of rows", _ADD_IDS)
        votes += np.bincount(pick(np.arange(length), pairs.predictions.rows), minlength=length)
    everywhere: Flags = votes == len(systems)
    return each_built(systems, lambda pairs: pairs.keep(pick(everywhere, pairs.predictions.rows)))


def _refuse(pairs: JoinedPairs, first: JoinedPairs, what: str, cure: str) -> None:
    problem = f"it has {what} than {first.predictions.table.name}. {cure}"
    raise CallError(Reason.CONFLICTING_ROWS, problem, table=pairs.predictions.table.name)
