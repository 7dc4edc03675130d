"""Checks that little is lost by comparing the systems only where all of them have an answer."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recgauge_server.checks.check import Check, Gather, Inspect
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import OwnScores, SystemsInFold
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, Passed, Problem, Severity, percent

_NOTICEABLE = 0.01


@dataclass(frozen=True)
class _Coverage(CheckStats):
    """How many rows, or users, each system covers. A user counts once for each fold that they are in."""

    noun: str
    covered: dict[str, int]
    shared: int
    wanted: dict[str, int]


def _gather(view: SystemsInFold) -> dict[str | None, _Coverage] | None:
    """The coverage of the predictions, under None, and that of each metric of lists, under its text."""
    if len(view.inputs) < 2:
        return None
    found: dict[str | None, _Coverage] = {}
    if view.job.on_pairs:
        covered, wanted = {}, {}
        for inputs in view.inputs:
            pairs, name = inputs.predicted_pairs, inputs.system.label
            covered[name], wanted[name] = pairs.groups.rows, int(pairs.wanted.sum())
        found[None] = _Coverage("rows", covered, view.inputs[0].pairs.groups.rows, wanted)
    for metric in view.job.on_lists:
        covered, wanted, in_all = {}, {}, np.ones(len(view.data.coded.lists), bool)
        for system in view.job.systems:
            own = view.measured[system, metric.text].eligibility
            usable = own.usable_rows > 0
            covered[system.label], wanted[system.label] = int(np.count_nonzero(usable)), int(np.count_nonzero(own.rows))
            in_all &= usable
        shared = int(np.count_nonzero(in_all))
        found[metric.text] = _Coverage("lists" if view.data.coded.lists.are_named else "users", covered, shared, wanted)
    return found


def _judge(found: dict[str | None, _Coverage]) -> CheckResult:
    if not found:
        return PASSED
    return [_compared(each.covered, each.shared, max(each.wanted.values()), each.noun) for each in found.values()]


def _of_scores(scores: OwnScores) -> CheckResult:
    if len(scores.rows) < 2:
        return None
    noun = "users"
    if scores.has_folds:
        noun = "rows" if scores.units.has_users else "folds"
    return _compared(scores.rows, scores.shared_rows, scores.distinct_rows, noun)


def _compared(counts: Mapping[str, int], shared: int, whole: int, noun: str) -> Problem | Passed:
    if max(counts.values()) - shared <= _NOTICEABLE * max(counts.values()):
        return PASSED
    shares = ", ".join(f"{quoted(system)} {percent(count, whole)}" for system, count in list(counts.items())[:6])
    return Problem(
        Severity.WARNING,
        f"The systems cover different {noun} ({shares}), so they are compared on the {shared:,} that all cover. "
        "That says nothing of the rest: fill them with the fallback that you would serve.",
        {"shared": shared / whole, **{f"share of {system}": count / whole for system, count in counts.items()}},
    )


CHECK = Check(
    code="unequal_coverage",
    title="The systems cover the same users and rows",
    needs="two systems",
    fires_when=(
        "Keeping only the rows or users that all systems cover costs one of them over 1%. Gives each system's share"
    ),
    severity="warning",
    steps=[Gather(SystemsInFold, _gather, _judge), Inspect(OwnScores, _of_scores)],
)
