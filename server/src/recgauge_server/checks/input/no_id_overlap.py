"""Checks that the tables spell their ids alike, so that they can be joined."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.arrays.grouping import present
from recgauge_server.checks.check import Check, Gather, GatherWithRun, Inspect
from recgauge_server.checks.stats import CheckStats, PerList, PerUser
from recgauge_server.checks.views import GLANCE, AllTables, ListsInFold, PredictionsInFold
from recgauge_server.errors import quoted
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.train_statistics import POPULARITY
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity
from recgauge_server.tables.coded import CodedTables, Rows
from recgauge_server.tables.kinds import TEST, TRAIN, Kind, TableKey
from recgauge_server.tables.table import Table


@dataclass(frozen=True)
class _Overlap(CheckStats):
    """Which users, or which items, each of two sides has. A glance that finds one on both spares the flags."""

    is_settled: bool
    one: PerUser | PerList | Flags | None = None
    other: PerUser | PerList | Flags | None = None

    def if_disjoint(self) -> tuple[Flags, Flags] | None:
        """Each side's flags, if the first side has ids and none of them is on the other."""
        if self.is_settled or self.one is None or self.other is None:
            return None
        one, other = (side if isinstance(side, np.ndarray) else side.values for side in (self.one, self.other))
        return (one, other) if one.any() and not (one & other).any() else None


@dataclass(frozen=True)
class _AgainstTest(CheckStats):
    output: str
    users: _Overlap
    lists: _Overlap
    items: _Overlap


@dataclass(frozen=True)
class _AgainstTrain(CheckStats):
    has_slots: bool
    has_known_item: bool


def _lists_against_test(view: ListsInFold) -> _AgainstTest | NotRun:
    return _against_test(view.sent, view.data) if view.data.has(TEST) else NotRun("test")


def _predictions_against_test(view: PredictionsInFold) -> _AgainstTest | None:
    return _against_test(view.inputs.output(Kind.PREDICTIONS), view.data) if view.pairs.test else None


def _against_test(output: Rows, data: FoldData) -> _AgainstTest:
    test = data.rows(TEST)
    sides = output.groups.sizes > 0, test.groups.sizes > 0
    users = _Overlap(False, *(PerUser(data.coded.lists.any_of_user(side)) for side in sides))
    lists = _Overlap(False, *map(PerList, sides))
    if present(test.item[:GLANCE], test.item_count)[output.item[:GLANCE]].any():
        return _AgainstTest(output.table.name, users, lists, _Overlap(True))
    items = _Overlap(False, present(output.item, test.item_count), present(test.item, test.item_count))
    return _AgainstTest(output.table.name, users, lists, items)


def _judge_against_test(stats: _AgainstTest, run: ScoringRun) -> CheckResult:
    for role, ids_of, overlap in (
        ("user", lambda codes: run.users.texts.take(codes), stats.users),
        ("list", run.lists.list_ids, stats.lists),
        ("item", lambda codes: run.items.texts.take(codes), stats.items),
    ):
        if sides := overlap.if_disjoint():
            first, second = (quoted(ids_of(np.array([flags.argmax()]))[0].as_py()) for flags in sides)
            return Problem(
                Severity.SEVERE,
                f"{stats.output} and test share no {role}: one has ids like {first}, the other like "
                f"{second}. Check that both use the same ids, leading zeros included, and not a model's own indices.",
                {f"shared_{role}s": 0},
            )
    return PASSED


def _lists_against_train(view: ListsInFold) -> _AgainstTrain | None:
    if not view.data.has(TRAIN):
        return None
    popularity, items = view.data.overall(POPULARITY), view.slots.item
    return _AgainstTrain(len(items) > 0, bool(popularity[items[:GLANCE]].any() or popularity[items].any()))


def _judge_against_train(stats: _AgainstTrain) -> CheckResult:
    if stats.has_known_item or not stats.has_slots:
        return PASSED
    return Problem(
        Severity.WARNING,
        "No recommended item is in train. Unless the model serves only new items, check that both use the same "
        "ids, leading zeros included: otherwise a leak cannot be seen.",
        {"shared_items": 0},
    )


def _side_tables(view: AllTables) -> dict[tuple[TableKey, str], _Overlap]:
    """For each table that stands beside the output, and each role by which it is matched: its overlap with the rest."""
    coded, overlaps = view.coded, {}
    for key, table in coded.tables.items():
        for role in filter(table.has, key.kind.traits.matched_roles):
            # Perturbed outputs of several systems would vouch for each other.
            others = [other for other in coded.tables_with(role) if other.key.kind not in (key.kind, Kind.USERS)]
            if others:
                overlaps[key, role] = _side_overlap(coded, table, others, role)
    return overlaps


def _side_overlap(coded: CodedTables, side: Table, others: Sequence[Table], role: str) -> _Overlap:
    count = len(coded.users if role == "user" else coded.items)
    own = present(coded.run_codes(side, role), count)
    if any(own[coded.run_codes(table, role)[:GLANCE]].any() for table in others):
        return _Overlap(True)
    rest = np.any([present(coded.run_codes(table, role), count) for table in others], axis=0)
    return _Overlap(False, PerUser(own), PerUser(rest)) if role == "user" else _Overlap(False, own, rest)


def _judge_side_tables(overlaps: dict[tuple[TableKey, str], _Overlap]) -> CheckResult:
    """The problems alone. Sound side tables must not count as a pass where the output was never held against test."""
    results: list[CheckResult] = []
    for (key, role), overlap in overlaps.items():
        sides = overlap.if_disjoint()
        message = (
            f"No {role} of {key} is in any other table, so the metrics that read it find no match. "
            "Check that it uses the same ids, leading zeros included."
        )
        if sides is not None and sides[1].any():
            results.append(Problem(Severity.WARNING, message, {f"shared_{role}s": 0}, str(key)))
    return results


def _judge_segments(run: ScoringRun) -> CheckResult:
    first = next(iter(run.measured.values()))
    if not first.units.has_users:
        return None
    scored = first.eligibility.rows > 0
    message = "No scored user has a value in users, so the segments are empty. Check that it uses the same ids."
    results: list[CheckResult] = []
    for segments in run.segments:
        if segments.of_list is None:
            continue
        has_value = segments.of_list < len(segments.names) - 1
        is_apart = scored.any() and not (has_value & scored).any()
        results.append(Problem(Severity.WARNING, message, {"shared_users": 0}, segments.column) if is_apart else PASSED)
    return results


CHECK = Check(
    code="no_id_overlap",
    title="The tables use the same ids",
    needs="an output and `test`, or any two tables with ids",
    fires_when=(
        "The model's output and `test` share no user, no list of `list_by`, or no item. "
        "It is only a warning if no scored user is in "
        "`users`, if no recommended item is in `train`, or if `items`, `baseline`, `target_items` or a perturbed "
        "output shares no user, or no item, with any other table"
    ),
    severity="severe, or warning",
    steps=[
        GatherWithRun(ListsInFold, _lists_against_test, _judge_against_test),
        GatherWithRun(PredictionsInFold, _predictions_against_test, _judge_against_test),
        Gather(ListsInFold, _lists_against_train, _judge_against_train),
        Gather(AllTables, _side_tables, _judge_side_tables),
        Inspect(ScoringRun, _judge_segments),
    ],
)
