"""Checks that each result rests on enough users for its interval to be trusted."""

import math
from collections.abc import Mapping

import numpy as np

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment_views import GroupDifferences
from recgauge_server.checks.interleaving.views import CreditedOutcome
from recgauge_server.checks.views import ModelResults, PairedDifferences
from recgauge_server.errors import listed
from recgauge_server.inputs.kinds import RANKED_LISTS
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted
from recgauge_server.statistics.arms import Arm
from recgauge_server.statistics.intervals import Estimate

_FEW_USERS = 30
_FEW_EVENTS = 10
_FEW_DEGREES = 5


def _of_results(view: ModelResults) -> CheckResult:
    users, hits, estimates = {}, {}, {}
    for measured, estimate in view.results:
        name, fit = measured.metric.text, measured.sample.fit
        users[name] = len(fit.users)
        if measured.metric.registered.first_input is RANKED_LISTS and fit.totals is not None:
            hits[name] = int(np.count_nonzero(fit.totals))
        if estimate.degrees_of_freedom is not None:
            estimates[name] = estimate
    return _shortage(users, hits, estimates, "a hit")


def _of_differences(view: PairedDifferences) -> CheckResult:
    if view.are_over_folds:
        return None
    users, differing, estimates = {}, {}, {}
    for difference in view.differences:
        name, contrast = difference.label, difference.contrast
        users[name] = contrast.users
        if difference.tally:
            wins, _, losses = difference.tally
            differing[name] = wins + losses
        if contrast.estimate.degrees_of_freedom:
            estimates[name] = contrast.estimate
    return _shortage(users, differing, estimates, "a difference")


def _of_interleaving(view: CreditedOutcome) -> CheckResult:
    return _of_differences(PairedDifferences([view.difference], view.confidence, are_over_folds=False))


def _shortage(
    users: Mapping[str, float], events: Mapping[str, float], estimates: Mapping[str, Estimate], event: str
) -> CheckResult:
    """The first shortage that any result has, naming every result that has it. Each mapping is by a result's name."""
    by_users: dict[str, float] = {}
    by_runs: dict[str, float] = {}
    for name, each in estimates.items():
        degrees = by_runs if (each.share_from_runs or 0) > 0.5 else by_users
        degrees[name] = each.degrees_of_freedom or math.inf
    more_users, more_runs = "evaluate more users", "send more runs"
    for counts, least, figure, words, cure in (
        (users, _FEW_USERS, "users", "users", more_users),
        (events, _FEW_EVENTS, f"users_with_{event.replace(' ', '_')}", f"users with {event}", more_users),
        (by_users, _FEW_DEGREES, "degrees_of_freedom", "degrees of freedom, as a few users dominate", more_users),
        (by_runs, _FEW_DEGREES, "degrees_of_freedom", "degrees of freedom, as the training runs are few", more_runs),
    ):
        if short := {name: count for name, count in counts.items() if count < least}:
            return Problem(
                Severity.NOTE,
                f"{listed(short, 4)} {'rests' if len(short) == 1 else 'rest'} on fewer than {least} {words}. "
                f"Any interval is rough; {cure}.",
                {figure: min(short.values())},
            )
    return PASSED


def _of_groups(view: GroupDifferences) -> CheckResult:
    """The first shortage that any group of an experiment has on one metric."""
    users = min(each.users for each in view.counts.values())
    estimates = [each.contrast.estimate for each in view.differences]
    degrees = min((each.degrees_of_freedom or math.inf for each in estimates), default=math.inf)
    figures: dict[str, float]
    if users < _FEW_USERS:
        fact, figures = f"a group has only {counted(users, 'user')}", {"users": users}
    elif (hits := _fewest_hits(view.analysis)) < _FEW_EVENTS:
        fact, figures = f"a group has only {counted(hits, 'user')} with the rarer outcome", {"hits": hits}
    elif degrees < _FEW_DEGREES:
        few = f"a few {view.analysis.clustered_by or 'user'}s"
        fact, figures = f"{few} leave only {degrees:.1f} degrees of freedom", {"degrees_of_freedom": degrees}
    else:
        return PASSED
    return Problem(Severity.NOTE, f"For {view.analysis.outcome.text}, {fact}. Take its intervals as rough.", figures)


def _fewest_hits(analysis: Analysis) -> float:
    """The users with the rarer of two outcomes, in the group that has fewest. Infinite for any other outcome."""
    if analysis.is_binary:
        return int(min(min(each.values.sum(), (1 - each.values).sum()) for each in analysis.observed.values()))
    if not analysis.observed and all(map(_is_rate, analysis.arms.values())):
        return min(round(arm.users * min(arm.value or 0, 1 - (arm.value or 0))) for arm in analysis.arms.values())
    return math.inf


def _is_rate(arm: Arm) -> bool:
    """Whether aggregates are of a 0/1 outcome, whose variance is p (1 - p), give or take the caller's rounding."""
    if arm.value is None or arm.spread is None:
        return False
    return math.isclose(arm.spread.error**2 * arm.users, arm.value * (1 - arm.value), rel_tol=0.05)


CHECK = Check(
    code="too_little_data",
    title="There is enough data for the intervals",
    needs="any result",
    fires_when=(
        "A result rests on under 30 users, on under 5 degrees of freedom, or on under 10 users with a hit. In a "
        "comparison that is users with a difference, and in an experiment a group's users with the rarer of two "
        "outcomes"
    ),
    severity="note",
    steps=[
        Inspect(ModelResults, _of_results),
        Inspect(PairedDifferences, _of_differences),
        Inspect(GroupDifferences, _of_groups),
        Inspect(CreditedOutcome, _of_interleaving),
    ],
)
