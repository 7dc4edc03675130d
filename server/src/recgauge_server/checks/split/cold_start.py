"""Checks for test users and items that the model never saw."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.arrays.grouping import present
from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import SplitInFold
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted, percent


@dataclass(frozen=True)
class _Cold(CheckStats):
    """The test users and items of one fold, and those that its train lacks."""

    test_users: int
    cold_users: int
    test_items: Flags
    cold_items: Flags


def _gather(split: SplitInFold) -> dict[int, _Cold]:
    """Folds are kept apart, or a user who is cold in one of them would count as cold in all."""
    users, items = split.test.users_present, present(split.test.item, len(split.train_items))
    cold_users = users & ~split.train.users_present
    return {split.fold: _Cold(_count(users), _count(cold_users), items, items & ~split.train_items)}


def _count(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def _judge(by_fold: dict[int, _Cold]) -> CheckResult:
    folds = by_fold.values()
    counts = {
        "user": (sum(fold.cold_users for fold in folds), sum(fold.test_users for fold in folds)),
        "item": (sum(_count(fold.cold_items) for fold in folds), sum(_count(fold.test_items) for fold in folds)),
    }
    figures: dict[str, float] = {}
    lacking = []
    for role, (cold, tested) in counts.items():
        figures |= {f"{role}s": cold, f"{role}_share": cold / max(tested, 1)}
        if cold:
            lacking.append(f"{counted(cold, f'test {role}')} ({percent(cold, tested)})")
    if not lacking:
        return Passed(" and ".join(counted(tested, role) for role, (_, tested) in counts.items()))
    over = f", summed over {len(folds):,} folds" if len(folds) > 1 else ""
    message = f"Train lacks {' and '.join(lacking)}{over}. Most models cannot serve those: give them a fallback, or "
    return Problem(Severity.NOTE, message + "drop them from test and say so.", figures)


CHECK = Check(
    code="cold_start",
    title="Train has every test user and item",
    needs="`train` and `test`",
    fires_when="A test user or item is not in `train`. With folds, each counts once for every fold that tests it",
    severity="note",
    steps=[Gather(SplitInFold, _gather, _judge)],
)
