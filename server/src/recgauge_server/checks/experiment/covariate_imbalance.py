"""Checks that the groups were alike before the experiment."""

import math

import numpy as np
from scipy import special

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE, needs_a_log
from recgauge_server.checks.experiment_views import (
    AggregatedExperiment,
    Covariate,
    LoggedExperiment,
)
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import NO_VARIATION, Arm, arms_of
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.stopping_rule import StoppingRule

_LEAST_IMBALANCE = 0.1
_IMBALANCE_CURE = "Check how users were assigned, and that the column was measured beforehand."
_CUPED_CURE = (
    "It was probably measured after users saw their variant, and then CUPED removes part of the effect. Leave out "
    "cuped=, or give it a column that was complete before the experiment began."
)


def _needs_covariates(experiment: LoggedExperiment) -> CheckResult:
    return None if experiment.covariates else NotRun("covariates")


def _judge(covariate: Covariate) -> CheckResult:
    """A problem for the group that differs most from the control, if any does."""
    name, values, log, control = covariate.name, covariate.values, covariate.log, covariate.control
    known = {group: Observed(values[users[~np.isnan(values[users])]]) for group, users in log.members.items()}
    arms, found = arms_of(known, guarded=True), []
    # CUPED subtracts the covariate's difference from the outcome's, so even a small one biases the result.
    least_size = 0 if covariate.is_for_cuped else _LEAST_IMBALANCE
    cure = _CUPED_CURE if covariate.is_for_cuped else _IMBALANCE_CURE
    for group in sorted(arms.keys() - {control}):
        contrast = welch.contrast(arms[control], arms[group], StoppingRule(1 - RARE))
        size = welch.effect_size(arms[control], arms[group])
        if size and abs(size) > least_size and (contrast.p_value or 1) < RARE:
            found.append((abs(size), group, {"deviations": size, "p_value": contrast.p_value or 1}))
        elif contrast.estimate.reason == NO_VARIATION and _are_apart(arms[control], arms[group]):
            fact = f"{quoted(name)} has one value throughout {quoted(group)} and another throughout {quoted(control)}."
            return Problem(Severity.WARNING, f"{fact} {cure}")
    if not found:
        return PASSED
    size, group, figures = max(found)
    pair = f"{quoted(group)} and {quoted(control)}"
    fact = f"{pair} differ" if covariate.is_for_cuped else f"Before the experiment, {pair} already differed"
    return Problem(Severity.WARNING, f"{fact} in {quoted(name)}, by {size:.2g} standard deviations. {cure}", figures)


def _are_apart(one: Arm, other: Arm) -> bool:
    """Whether two constant groups differ, and random assignment would rarely divide the users so."""
    chance = 2 / float(special.binom(one.users + other.users, one.users))
    return not math.isclose(one.value or 0, other.value or 0, rel_tol=1e-13) and chance < RARE


CHECK = Check(
    code="covariate_imbalance",
    title="The groups were alike beforehand",
    needs="a log, and `covariates` or CUPED",
    fires_when=(
        "A group differs from the control in a covariate at p < 0.001 and by over 0.1 standard deviations, or the "
        "covariate tells the groups apart exactly. For a covariate of CUPED, any size counts"
    ),
    severity="warning",
    steps=[
        Inspect(Covariate, _judge),
        Inspect(LoggedExperiment, _needs_covariates),
        Inspect(AggregatedExperiment, needs_a_log),
    ],
)
