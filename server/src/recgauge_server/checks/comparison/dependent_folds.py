"""Checks whether folds share users, so that their scores are not independent."""

from dataclasses import dataclass

from recgauge_server.checks.check import Check, Gather, Inspect
from recgauge_server.checks.stats import CheckStats, PerUser
from recgauge_server.checks.views import OwnScores, SystemsInFold
from recgauge_server.results.findings import PASSED, CheckResult, Passed, Problem, Severity


@dataclass(frozen=True)
class _Turns(CheckStats):
    turns: int
    """The users of each fold, added up."""
    users: PerUser


def _gather(view: SystemsInFold) -> _Turns | None:
    first = next(iter(view.measured.values()))
    if not (view.data.folds.names and first.units.has_users):
        return None
    users = PerUser(view.data.coded.lists.any_of_user(first.eligibility.rows > 0))
    return _Turns(users.count, users)


def _judge(stats: _Turns) -> CheckResult:
    return _of_users(stats.turns, stats.users.count)


def _of_scores(scores: OwnScores) -> CheckResult:
    if not scores.has_folds:
        return None
    if scores.units.has_users:
        return _of_users(scores.shared_rows, scores.shared_users)
    return Problem(
        Severity.WARNING,
        "With one score per fold, the intervals rest on Nadeau and Bengio's correction for overlapping train sets, "
        "which does not repair users who are in several folds. Send a score for each user and fold.",
    )


def _of_users(turns: int, users: int) -> Problem | Passed:
    if turns <= users:
        return PASSED
    return Problem(
        Severity.NOTE,
        "The folds share users, so their scores are not independent and a test over folds would mislead. They are "
        "pooled by user, which speaks of these fitted models and not of retraining.",
        {"folds_per_user": turns / users},
    )


CHECK = Check(
    code="dependent_folds",
    title="No user is in several folds",
    needs="a `fold` column",
    fires_when="A user is in several folds, or there is only one score per fold",
    severity="note; warning with one score per fold",
    steps=[Gather(SystemsInFold, _gather, _judge), Inspect(OwnScores, _of_scores)],
)
