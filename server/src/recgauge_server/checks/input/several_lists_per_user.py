"""Checks that a user's rows are one list, and not several that would be merged into one."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick
from recgauge_server.checks.check import Check, GatherWithRun
from recgauge_server.checks.input.contents import (
    distinct_count,
    is_decided_by,
    labels_in,
    numbers_in,
    sample_of_outcomes,
    together,
    unread_columns,
)
from recgauge_server.checks.row_sample import MOST_ROWS, MOST_USERS, RowSample, sample_rows
from recgauge_server.checks.stats import CheckStats, Same
from recgauge_server.checks.views import ListsInFold
from recgauge_server.errors import quoted
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, percent
from recgauge_server.tables.kinds import TEST, TableKey
from recgauge_server.tables.roles import LIST_BY, REPLICATE_BY

ADVICE = (
    "If {column} names requests, sessions or days, give it as list_by=NAME or --list-by NAME; test needs it too. If "
    "it names training runs, give it as replicate_by or --replicate-by. If it names models, send each as a system "
    "of a comparison."
)

_FEW_USERS = 0.01
_MOST = 0.8
_LEAST_LENGTH = 1.5
"""The least mean length of pieces that look like lists, and not like single rows."""
_ENOUGH_USERS = 10
"""With fewer, a genre that no two users happen to share would pass for the id of a request."""


@dataclass(frozen=True)
class _Samples(CheckStats):
    key: Same[TableKey]
    ranks: RowSample
    """The rows of the lists, with their ranks if they have any."""
    others: RowSample | None
    """The same rows, with the columns that play no part in a list."""
    test: RowSample | None


def _gather(view: ListsInFold) -> _Samples:
    table, data = view.sent.table, view.data
    ranks = sample_rows(data, view.sent, table.finder.with_role("rank")[:1])
    if not (others := table.positions_besides("user", "item", "fold", "rank", "score", LIST_BY, REPLICATE_BY)):
        return _Samples(Same(table.key), ranks, None, None)
    test = sample_of_outcomes(data, data.rows(TEST)) if data.has(TEST) else None
    return _Samples(Same(table.key), ranks, sample_rows(data, view.sent, others), test)


@dataclass(frozen=True)
class _Lists:
    """The sampled rows of one system's lists."""

    sample: RowSample
    owner: Integers
    """A code for the list that each row was taken to be in: its user's, unless there are folds or `list_by`."""
    owners: int
    rank: Floats | None
    is_tied: Flags
    """Per owner: whether two of its rows have one rank."""


def _read(sample: RowSample) -> _Lists:
    distinct, owner = np.unique(sample.list_key, return_inverse=True)
    rank = next(map(numbers_in, sample.columns), None)
    is_tied = np.zeros(len(distinct), bool)
    if rank is not None:
        by_owner, grouped = group_by(owner, len(distinct))
        order = pick(np.arange(len(owner)), grouped)[by_owner.order_by(pick(rank, grouped))]
        is_tied[owner[order[1:]][(np.diff(owner[order]) == 0) & (np.diff(rank[order]) == 0)]] = True
    return _Lists(sample, owner, len(distinct), rank, is_tied)


def _share_restarting(lists: _Lists) -> float:
    """The share of users whose ranks start again, as 1, 2, 3, 1, 2 do, in whatever order the rows came.

    Lists that are laid over each other hold the first two ranks equally often, and no rank more often than the one
    before. Ties seldom do that, so it must hold for most of the users who have a rank twice. Copies of one list are
    left to the check for duplicates.
    """
    if lists.rank is None or not lists.is_tied.any():
        return 0.0
    order = np.lexsort((lists.rank, lists.owner))
    owner, rank, item = lists.owner[order], lists.rank[order], lists.sample.item[order]
    ties = Groups.of_runs(owner, rank)
    by_owner, copies = Groups.of_runs(owner[ties.starts]), ties.sizes
    is_second = by_owner.places() == 1
    repeats_first = is_second & by_owner.follows((np.diff(copies) == 0) & (np.diff(rank[ties.starts]) == 1))
    grows = by_owner.follows(np.diff(copies) > 0)
    has_rivals = by_owner.total(ties.total(ties.follows(item[1:] != item[:-1])) > 0) > 0
    restarts = has_rivals & (by_owner.total(repeats_first & (copies > 1)) > 0) & (by_owner.total(grows) == 0)
    return float(restarts.mean()) if 2 * restarts.sum() > has_rivals.sum() else 0.0


@dataclass(frozen=True)
class _Division:
    """The lists' rows, divided into pieces by one column within each user."""

    header: str
    labels: Integers
    piece: Integers
    """Each row's piece."""
    sizes: Integers
    owner: Integers
    """Each piece's owner."""
    is_divided: Flags
    """Per owner: whether it has several pieces."""


def _divide(lists: _Lists, header: str, labels: Integers) -> _Division:
    _, first, piece, sizes = np.unique(
        together(lists.owner, labels), return_index=True, return_inverse=True, return_counts=True
    )
    owner = lists.owner[first]
    return _Division(header, labels, piece, sizes, owner, np.bincount(owner, minlength=lists.owners) > 1)


def _explains_ranks(lists: _Lists, division: _Division) -> bool:
    """Whether the pieces of the users who have a rank twice are lists: each has its ranks once, from the first."""
    counted = (lists.is_tied & division.is_divided)[division.owner]
    if lists.rank is None or not counted.any() or division.sizes[counted].mean() < _LEAST_LENGTH:
        return False
    order = np.lexsort((lists.rank, division.piece))
    pieces, rank = Groups.of_sizes(division.sizes), lists.rank[order]
    has_tie = pieces.total(pieces.follows(rank[1:] == rank[:-1])) > 0
    is_list = ~has_tie & (rank[pieces.starts] == np.fmin.reduce(rank))
    return bool(is_list[counted].mean() >= _MOST)


def _describes_item(user: Integers, item: Integers, label: Integers) -> bool | None:
    """Whether each item has one label, or None if that cannot be told. A user's copies of a row are no evidence."""
    _, distinct = np.unique(together(user, item, label), return_index=True)
    return is_decided_by(item[distinct], label[distinct])


def _divides_test(lists: _Lists, division: _Division, test: RowSample, test_labels: Integers) -> bool:
    """Whether a column of `test` names the same pieces, and they are lists and not, say, genres or sources."""
    own = lists.sample
    in_lists = np.isin(test.user, own.user)
    is_matched = np.isin(together(test.user, test_labels)[in_lists], together(own.user, division.labels))
    if not is_matched.any() or is_matched.mean() < 0.5:
        return False
    pooled = ((own.user, test.user), (own.item, test.item), (division.labels, test_labels))
    user, item, label = map(np.concatenate, pooled)
    describes_item = _describes_item(user, item, label)
    if describes_item:
        return False
    has_ties = lists.is_tied[division.is_divided].mean() >= _MOST
    if describes_item is None and not has_ties and division.is_divided.sum() < _ENOUGH_USERS:
        return False
    are_long = division.sizes[division.is_divided[division.owner]].mean() >= _LEAST_LENGTH
    is_users_own = len(np.unique(together(user, label))) * _MOST <= len(np.unique(label))
    if is_users_own:  # As the id of a request is. If each piece is one row, it is the row's id, unless ranks tie.
        return bool(are_long or has_ties)
    # Users share the values, as they share days. Ranks that run on through a user's rows say that they are one list.
    if describes_item is None or not (has_ties or (are_long and lists.rank is None)):
        return False
    return _are_even(division) or _items_recur(lists, division)


def _are_even(division: _Division) -> bool:
    """Whether most pieces have one length, as top-k lists do."""
    sizes = division.sizes[division.is_divided[division.owner]]
    return bool(np.bincount(sizes).max() >= _MOST * len(sizes))


def _items_recur(lists: _Lists, division: _Division) -> bool:
    """Whether most of the divided users have some item in several pieces."""
    _, in_pieces = np.unique(together(division.piece, lists.sample.item), return_index=True)
    _, in_owners = np.unique(together(lists.owner, lists.sample.item), return_index=True)
    recurs = np.bincount(lists.owner[in_pieces]) > np.bincount(lists.owner[in_owners])
    return bool(recurs[division.is_divided].mean() > 0.5)


def _divisions(lists: _Lists, samples: _Samples, run: ScoringRun) -> list[_Division]:
    """The division by each unread column that divides more than a few users. The finest comes first."""
    columns = unread_columns(samples.others, samples.key.value, run) if samples.others else []
    if not lists.is_tied.any():  # Then only pieces of several rows can be lists, so the values must repeat.
        columns = [column for column in columns if distinct_count(column) * _LEAST_LENGTH <= len(lists.owner)]
    divisions = [_divide(lists, column.name, labels_in(column)) for column in columns]
    dividing = [division for division in divisions if division.is_divided.mean() > _FEW_USERS]
    return sorted(dividing, key=lambda division: -len(division.sizes))


def _judge(samples: _Samples, run: ScoringRun) -> CheckResult:
    if not len(samples.ranks):
        return PASSED
    lists = _read(samples.ranks)
    divisions = _divisions(lists, samples, run)
    for division in divisions:
        share = float((lists.is_tied & division.is_divided).mean())
        if share > _FEW_USERS and _explains_ranks(lists, division):
            return _problem(share, f"the ranks start again with each {quoted(division.header)}", division.header)
    divisions = [each for each in divisions if not _describes_item(lists.sample.user, lists.sample.item, each.labels)]
    if divisions and (test := samples.test):
        test_labels = [labels_in(column) for column in test.columns]
        for division in divisions:
            if any(_divides_test(lists, division, test, labels) for labels in test_labels):
                sign = f"{quoted(division.header)} divides their rows, here and in test"
                return _problem(float(division.is_divided.mean()), sign, division.header)
    if (share := _share_restarting(lists)) > _FEW_USERS:
        return _problem(share, "their ranks start again", None)
    return PASSED


def _problem(share: float, sign: str, header: str | None) -> Problem:
    advice = ADVICE.format(column=quoted(header) if header else "a column")
    return Problem(
        Severity.SEVERE,
        f"About {percent(share)} of users have several lists: {sign}. They were merged into one list per user, so an "
        f"item from one can count as a hit for another. {advice}",
        {"share": share},
    )


CHECK = Check(
    code="several_lists_per_user",
    title="Each user has one list",
    needs="lists",
    fires_when=(
        "For over 1% of users the ranks start again, or an unread column divides their rows into lists and `test` has "
        "the same values. Not if ranks only tie, or the column is constant per user or describes the item. It looks at "
        f"a fixed sample of up to {MOST_USERS:,} users and about {MOST_ROWS:,} rows"
    ),
    severity="severe",
    steps=[GatherWithRun(ListsInFold, _gather, _judge)],
)
