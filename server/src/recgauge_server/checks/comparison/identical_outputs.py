"""Checks that the systems of a comparison are not one output sent twice."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import Groups, sort_keys
from recgauge_server.arrays.hashing import combine, scramble
from recgauge_server.arrays.packing import each_built
from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.peeking import peek_numbers
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import GLANCE, ListsInFold, SystemsInFold
from recgauge_server.errors import listed, quoted
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity
from recgauge_server.tables.coded import CodedTables, Rows
from recgauge_server.tables.table import Table

Output = TypeVar("Output")

_NEVER_SCORES = ("user", "item", "fold", "timestamp")
_CURES = {
    "lists": (
        'call it "score" in each table, or map it with --column score=NAME or columns={"score": NAME}. Beside a rank, '
        "also set the option order=score."
    ),
    "predictions": (
        'call it "prediction" in each table, or map it with --column prediction=NAME or columns={"prediction": NAME}.'
    ),
}


class _Pair(NamedTuple):
    output: str
    earlier: str
    later: str


@dataclass(frozen=True)
class _Likeness(CheckStats):
    """Whether two outputs differ and, if they do not, a checksum of each of their unread columns, by header.

    Columns that say the same have the same checksum. It is 0 for one that says nothing besides what was read.
    """

    differ: bool
    earlier: dict[str, int] = field(default_factory=dict)
    later: dict[str, int] = field(default_factory=dict)


def _gather(view: SystemsInFold) -> dict[_Pair, _Likeness] | None:
    labels = [system.label for system in view.job.systems]
    if len(labels) < 2:
        return None
    found = _of_every_two("lists", labels, view.lists, _glance_at_lists, _of_lists)
    if view.job.on_pairs:
        pairs = each_built(view.inputs, lambda inputs: inputs.pairs)
        likeness = functools.partial(_of_predictions, coded=view.data.coded)
        found |= _of_every_two("predictions", labels, pairs, _glance_at_predictions, likeness)
    return found or None


def _of_every_two(
    kind: str,
    labels: Sequence[str],
    outputs: Sequence[Output],
    glance: Callable[[Output], object],
    likeness: Callable[[Output, Output], _Likeness],
) -> dict[_Pair, _Likeness]:
    """The likeness of every two outputs. Only those that are alike at a glance are read again."""
    glances, found = [glance(output) for output in outputs], {}
    for one, other in itertools.combinations(range(len(outputs)), 2):
        pair = _Pair(kind, labels[one], labels[other])
        found[pair] = likeness(outputs[one], outputs[other]) if glances[one] == glances[other] else _Likeness(True)
    return found


def _glance_at_lists(lists: ListsInFold) -> object:
    return lists.slots.item[:GLANCE].astype(np.int64).tobytes(), int(lists.slots.groups.offsets.sum())


def _glance_at_predictions(pairs: JoinedPairs) -> object:
    """The range of the predictions and, since systems that clip share that, how many are below its top."""
    largest = pairs.predicted.max(initial=-np.inf)
    return largest, pairs.predicted.min(initial=np.inf), np.count_nonzero(pairs.predicted < largest)


def _of_lists(one: ListsInFold, other: ListsInFold) -> _Likeness:
    own, theirs = one.slots, other.slots
    is_same = np.array_equal(own.groups.offsets, theirs.groups.offsets) and np.array_equal(own.item, theirs.item)
    if not is_same:
        return _Likeness(differ=True)
    # An unread score could bring in an item from past k, so the lists are followed as far as both go.
    groups = Groups.of_sizes(np.minimum(one.lists.lengths(None), other.lists.lengths(None)))
    own, theirs = (
        rows.take(groups.spread(rows.groups.starts) + groups.places(), groups)
        for rows in (one.lists.whole.rows, other.lists.whole.rows)
    )
    shared = own.item == theirs.item
    neighbours = groups.follows(shared[1:] & shared[:-1])
    coded = one.data.coded
    keys = combine(groups.spread(coded.lists.user_hashes), coded.items.hashes[own.item])
    return _Likeness(False, _other_orders(own, neighbours, keys), _other_orders(theirs, neighbours, keys))


def _other_orders(rows: Rows, neighbours: Flags, keys: Integers) -> dict[str, int]:
    """For each unread column, a checksum of the slots in which it rises, where a score for this order would fall."""
    return {
        header: _checksum(keys[neighbours & rows.groups.follows(values[1:] > values[:-1])])
        for header, values in _unread_numbers(rows.table, rows.source, "rank").items()
    }


def _of_predictions(one: JoinedPairs, other: JoinedPairs, coded: CodedTables) -> _Likeness:
    has_items = one.item is not None and other.item is not None
    own, unread = [], []
    for pairs in (one, other):
        keys = scramble(pairs.groups.owners)
        if has_items and pairs.item is not None:
            keys = combine(keys, coded.items.hashes[pairs.item])
        own.append(_checksum_of_values(keys, pairs.predicted))
        columns = _unread_numbers(pairs.predictions.table, pairs.predictions.rows, "prediction", "rating")
        unread.append({header: _checksum_of_values(keys, values) for header, values in columns.items()})
    return _Likeness(own[0] != own[1], *unread)


def _unread_numbers(table: Table, rows: Integers | None, *other_roles: str) -> dict[str, Floats]:
    """These rows of each column that might hold scores, and was not read."""
    if not len(table):  # Nothing is read of a part with no rows.
        return {}
    read = table.reading.positions
    unread = [position for position in table.positions_besides(*_NEVER_SCORES, *other_roles) if position not in read]
    return {table.headers[position]: peek_numbers(table, position, rows) for position in unread}


def _checksum_of_values(keys: Integers, values: Floats) -> int:
    return _checksum(combine(keys, scramble(sort_keys(values)))[~np.isnan(values)])


def _checksum(hashes: Integers) -> int:
    """A sum that cannot overflow, so that those of folds and parts add up to that of the whole."""
    return int((hashes >> np.uint64(32)).sum())


def _judge(found: dict[_Pair, _Likeness]) -> CheckResult:
    """Each copy is reported once, against the first system that it equals."""
    problems: dict[tuple[str, str], CheckResult] = {}
    for pair, likeness in found.items():
        if not likeness.differ:
            problems.setdefault((pair.output, pair.later), _problem(pair, likeness))
    return list(problems.values()) or PASSED


def _problem(pair: _Pair, likeness: _Likeness) -> Problem:
    where = " within the largest k" if pair.output == "lists" else ""
    same = f"{quoted(pair.earlier)} and {quoted(pair.later)} have the same {pair.output}{where}"
    headers = [*_unmatched(likeness.earlier, likeness.later), *_unmatched(likeness.later, likeness.earlier)]
    # One log with both models' scores may have been sent twice. Only their names tell those from prices and the like.
    named = {header: checksum for header, checksum in likeness.later.items() if "score" in header.casefold()}
    if len(set(named.values())) > 1:
        headers += named
    if not headers:
        message = f"{same}, so no metric of those can tell them apart. Check that each was given its own output."
        return Problem(Severity.NOTE, message, subject=pair.later)
    return Problem(
        Severity.WARNING,
        f"{same}, but differ in {listed(dict.fromkeys(headers), 4)}, which went unread. If that is the model's own "
        f"output, {_CURES[pair.output]}",
        subject=pair.later,
    )


def _unmatched(own: Mapping[str, int], theirs: Mapping[str, int]) -> list[str]:
    """The headers of the columns that say something which none of the other system's columns says."""
    return [header for header, checksum in own.items() if checksum and checksum not in theirs.values()]


CHECK = Check(
    code="identical_outputs",
    title="No two systems have the same output",
    needs="two systems' lists or predictions",
    fires_when=(
        "Two systems' lists are the same within the largest k, or their predictions on the rows that all predicted. It "
        "is a warning if they differ in a numeric column that went unread and, for lists, would order them otherwise"
    ),
    severity="note, or warning",
    steps=[Gather(SystemsInFold, _gather, _judge)],
)
