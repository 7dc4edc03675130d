"""Checks that the lists do not spend their slots on items that the user already has."""

from dataclasses import dataclass

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold
from recgauge_server.inputs.history import history_of
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, percent
from recgauge_server.tables.kinds import TRAIN

_NOTICEABLE = 0.01


@dataclass(frozen=True)
class _Slots(CheckStats):
    seen: int
    total: int


def _gather(view: ListsInFold) -> _Slots | NotRun:
    if not view.data.has(TRAIN):
        return NotRun("train")
    if view.data.options.repeats_normal:
        return _Slots(0, len(view.slots))
    history = history_of(view.data)
    if history.lacking:
        return NotRun(history.lacking)
    seen = history.seen_among(view.slots)
    return _Slots(len(seen), len(view.slots))


def _judge(slots: _Slots) -> CheckResult:
    if slots.seen <= _NOTICEABLE * slots.total:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"{percent(slots.seen, slots.total).capitalize()} of the slots hold an item that the user has in train, which "
        "wastes them. Filter those out, give every metric of lists exclude_seen=true, as in "
        "ndcg(exclude_seen=true)@10, or declare repeats_normal if users do return.",
        {"slots": slots.seen, "share": slots.seen / slots.total},
    )


CHECK = Check(
    code="seen_items_recommended",
    title="The lists leave out what each user has in train",
    needs="lists and `train`",
    fires_when="Over 1% of slots hold an item that the user has in `train`, unless `repeats_normal`",
    severity="warning",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
