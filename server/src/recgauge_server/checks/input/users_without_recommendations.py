"""Checks that the model served every test user."""

from dataclasses import dataclass

from recgauge_server.checks.check import Check, GatherWithRun
from recgauge_server.checks.stats import CheckStats, PerList
from recgauge_server.checks.views import ListsInFold
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import CheckResult, NotRun, Passed, Problem, Severity, counted, percent
from recgauge_server.tables.kinds import TEST


@dataclass(frozen=True)
class _Users(CheckStats):
    tested: PerList
    unserved: PerList


def _gather(view: ListsInFold) -> _Users | NotRun:
    if not view.data.has(TEST):
        return NotRun("test")
    tested = view.data.rows(TEST).groups.sizes > 0
    return _Users(PerList(tested), PerList(tested & (view.sent.groups.sizes == 0)))


def _judge(users: _Users, run: ScoringRun) -> CheckResult:
    missing, tested = users.unserved.count, users.tested.count
    if not missing:
        return Passed(counted(tested, "list" if run.lists.are_named else "user"))
    if run.lists.are_named:
        return Problem(
            Severity.WARNING,
            f"{counted(missing, 'list')} of test had no recommendations ({percent(missing, tested)} of {tested:,}). "
            "They score 0 on accuracy, or with no_list=skip are left out, which flatters a model that skips hard ones.",
            {"lists": missing, "share": missing / tested},
        )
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
    fires_when="A test user has no list or, with `list_by`, a list of `test` has no recommendations",
    severity="warning",
    steps=[GatherWithRun(ListsInFold, _gather, _judge)],
)
