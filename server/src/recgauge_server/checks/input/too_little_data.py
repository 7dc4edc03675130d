"""Checks that each result rests on enough users for its interval to be trusted."""

from collections.abc import Mapping

import numpy as np

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import ModelResults, PairedDifferences
from recgauge_server.errors import listed
from recgauge_server.inputs.kinds import RANKED_LISTS
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity

_FEW_USERS = 30
_FEW_EVENTS = 10
_FEW_DEGREES = 5


def _of_results(view: ModelResults) -> CheckResult:
    users, hits, degrees = {}, {}, {}
    for measured, estimate in view.results:
        name, fit = measured.metric.text, measured.sample.fit
        users[name] = len(fit.users)
        if measured.metric.registered.first_input is RANKED_LISTS and fit.scores is not None:
            hits[name] = int(np.count_nonzero(fit.scores))
        if estimate.degrees_of_freedom is not None:
            degrees[name] = estimate.degrees_of_freedom
    return _shortage(users, hits, degrees, "a hit")


def _of_differences(view: PairedDifferences) -> CheckResult:
    if view.are_over_folds:
        return None
    users, differing, degrees = {}, {}, {}
    for difference in view.differences:
        name, contrast = difference.label, difference.contrast
        users[name] = contrast.users
        if difference.tally:
            wins, _, losses = difference.tally
            differing[name] = wins + losses
        if contrast.estimate.degrees_of_freedom:
            degrees[name] = contrast.estimate.degrees_of_freedom
    return _shortage(users, differing, degrees, "a difference")


def _shortage(
    users: Mapping[str, float], events: Mapping[str, float], degrees: Mapping[str, float], event: str
) -> CheckResult:
    """The first shortage that any result has, naming every result that has it. Each mapping is by a result's name."""
    for counts, least, figure, words in (
        (users, _FEW_USERS, "users", "users"),
        (events, _FEW_EVENTS, f"users_with_{event.replace(' ', '_')}", f"users with {event}"),
        (degrees, _FEW_DEGREES, "degrees_of_freedom", "degrees of freedom, as a few users dominate"),
    ):
        if short := {name: count for name, count in counts.items() if count < least}:
            return Problem(
                Severity.NOTE,
                f"{listed(short, 4)} {'rests' if len(short) == 1 else 'rest'} on fewer than {least} {words}. "
                "Any interval is rough; evaluate more users.",
                {figure: min(short.values())},
            )
    return PASSED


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
    steps=[Inspect(ModelResults, _of_results), Inspect(PairedDifferences, _of_differences)],
)
