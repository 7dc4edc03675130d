"""Checks that the model served every test user."""

from dataclasses import dataclass

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats, PerUser
from recgauge_server.checks.views import ListsInFold
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, counted, percent
from recgauge_server.tables.kinds import TEST


@dataclass(frozen=True)
class _Users(CheckStats):
    tested: PerUser
    unserved: PerUser


def _gather(view: ListsInFold) -> _Users | NotRun:
    if not view.data.has(TEST):
        return NotRun("test")
    tested = view.data.rows(TEST).groups.sizes > 0
    return _Users(PerUser(tested), PerUser(tested & (view.sent.groups.sizes == 0)))


def _judge(users: _Users) -> CheckResult:
    missing, tested = users.unserved.count, users.tested.count
    if not missing:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"{counted(missing, 'user')} had no list ({percent(missing, tested)} of the {tested:,} in test). They "
        "score 0 on accuracy, or with no_list=skip are left out, which flatters a model that serves only easy users.",
        {"users": missing, "share": missing / tested},
    )


CHECK = Check(
    code="users_without_recommendations",
    title="Every test user has a list",
    needs="lists and `test`",
    fires_when="A test user has no list",
    severity="warning",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
