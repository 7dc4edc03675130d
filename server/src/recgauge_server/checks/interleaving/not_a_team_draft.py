"""Checks that each list could have come from a team draft, in which the teams take turns and no item comes twice."""

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.checks.check import Check, Inspect
from recgauge_server.inputs.interleaved_log import InterleavedLog
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted

_MANY = 0.01


def _judge(log: InterleavedLog) -> CheckResult:
    faults = {"a team gets two picks ahead of the other": _gets_ahead(log), "an item comes twice": _repeats(log)}
    counts = {fault: len(np.unique(log.by_list.owners[rows])) for fault, rows in faults.items() if rows.any()}
    if not counts:
        return Passed(counted(len(log.by_list), "list"))
    facts = " and ".join(f"{fault} in {count:,}" for fault, count in counts.items())
    message = (
        f"Of {counted(len(log.by_list), 'list')}, {facts}. A team draft does not do that, so rows were lost, or lists "
        "were changed after the draft or made in another way. That can favour a team."
    )
    lists = max(counts.values())
    return Problem(Severity.WARNING if lists > _MANY * len(log.by_list) else Severity.NOTE, message, {"lists": lists})


def _gets_ahead(log: InterleavedLog) -> Flags:
    """Whether, down to each row, one team has had two picks more than the other."""
    running = np.cumsum(log.side, dtype=np.int64)
    before = (running - log.side)[log.by_list.starts]
    flags: Flags = np.abs(running - log.by_list.spread(before)) > 1
    return flags


def _repeats(log: InterleavedLog) -> Flags:
    """A flag, among the rows of its list, for each repeat of an item. There are none if the log has no items."""
    items = log.items()
    if items is None:
        return np.zeros(len(log.side), bool)
    items = items[log.by_list.order_by(items)]
    return log.by_list.follows(items[1:] == items[:-1])


CHECK = Check(
    code="not_a_team_draft",
    title="Each list follows the rules of a team draft",
    needs="an interleaved log",
    fires_when="Going down a list, one team gets two picks ahead of the other, or an item comes twice",
    severity="warning; note if it is in 1% of the lists or fewer",
    steps=[Inspect(InterleavedLog, _judge)],
)
