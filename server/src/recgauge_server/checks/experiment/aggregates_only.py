"""Says what cannot be checked when an experiment is sent as aggregates."""

import dataclasses
import itertools
from collections.abc import Mapping

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment_views import (
    AggregatedExperiment,
)
from recgauge_server.errors import quoted
from recgauge_server.results.findings import CheckResult, Problem, Severity
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import Arm
from recgauge_server.statistics.stopping_rule import StoppingRule

_AGGREGATES_ONLY = Problem(
    Severity.NOTE,
    "Aggregates cannot be checked for outliers, skew, covariate balance or users in several groups, and each count "
    "is trusted to be of users, not events. If the outcome is skewed or rare and the groups are unequal, send the log "
    "or ask for the method guarded_welch.",
)


def _judge(experiment: AggregatedExperiment) -> CheckResult:
    return [_AGGREGATES_ONLY, *(_too_certain(text, arms, experiment.rule) for text, arms in experiment.arms.items())]


def _too_certain(text: str, arms: Mapping[str, Arm], rule: StoppingRule) -> Problem | None:
    """A problem if a difference rests on the low variance of a small group.

    A small group that happens to hold none of a rare outcome has almost no variance, which Welch's test trusts.
    """
    for (one, first), (other, second) in itertools.combinations(arms.items(), 2):
        plain, guarded = (
            welch.contrast(first, second, each).p_value for each in (rule, dataclasses.replace(rule, guarded=True))
        )
        if plain is None or guarded is None:
            continue
        if plain < 1 - rule.confidence <= guarded and guarded > 10 * plain:
            message = (
                f"On {quoted(text)}, {quoted(one)} and {quoted(other)} differ only if the smaller group really varies "
                f"so little; otherwise p is {guarded:.2f}. Unless you know that, ask for the method guarded_welch."
            )
            return Problem(Severity.WARNING, message, {"p_value": guarded}, text)
    return None


CHECK = Check(
    code="aggregates_only",
    title="The experiment can be checked user by user",
    needs="aggregates",
    fires_when="Aggregates were sent, so the checks that need a log cannot run",
    severity=(
        "note; warning if `welch` finds a difference and `guarded_welch`, with a p-value ten times as large, does not"
    ),
    steps=[Inspect(AggregatedExperiment, _judge)],
)
