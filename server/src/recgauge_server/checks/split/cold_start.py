"""Checks for test users and items that the model never saw."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.arrays.grouping import present
from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats, PerUser
from recgauge_server.checks.views import SplitInFold
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted, percent


@dataclass(frozen=True)
class _Cold(CheckStats):
    test_users: PerUser
    cold_users: PerUser
    test_items: Flags
    cold_items: Flags


def _gather(split: SplitInFold) -> _Cold:
    users, items = split.test.users_present, present(split.test.item, len(split.train_items))
    return _Cold(PerUser(users), PerUser(users & ~split.train.users_present), items, items & ~split.train_items)


def _judge(stats: _Cold) -> CheckResult:
    counts = {
        "user": (stats.cold_users.count, stats.test_users.count),
        "item": (int(np.count_nonzero(stats.cold_items)), int(np.count_nonzero(stats.test_items))),
    }
    figures: dict[str, float] = {}
    lacking = []
    for role, (cold, tested) in counts.items():
        figures |= {f"{role}s": cold, f"{role}_share": cold / max(tested, 1)}
        if cold:
            lacking.append(f"{counted(cold, f'test {role}')} ({percent(cold, tested)})")
    if not lacking:
        return PASSED
    message = f"Train lacks {' and '.join(lacking)}. Most models cannot serve those: give them a fallback, or "
    return Problem(Severity.NOTE, message + "drop them from test and say so.", figures)


CHECK = Check(
    code="cold_start",
    title="Train has every test user and item",
    needs="`train` and `test`",
    fires_when="A test user or item is not in `train`",
    severity="note",
    steps=[Gather(SplitInFold, _gather, _judge)],
)
