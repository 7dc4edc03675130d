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
from recgauge_server.statistics.arms import NO_VARIATION, Arm
from recgauge_server.statistics.cluster_arms import arms_by_unit
from recgauge_server.statistics.contrast import never_zero
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.prediction import common_levels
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
    if covariate.is_category:
        return _judge_category(covariate)
    name, values, log, control = covariate.name, covariate.values, covariate.log, covariate.control
    everyone = Observed(values, clustering=log.clustering)
    known = log.members_with(~np.isnan(values))
    arms, found = arms_by_unit(everyone.by_group(known), guarded=True), []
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


def _judge_category(covariate: Covariate) -> CheckResult:
    """A problem if the groups hold the levels in unequal shares, by Pearson's chi-squared test and Cramer's V."""
    levels = common_levels(covariate.values.astype(np.int64))
    members = list(covariate.log.members.values())
    if clusters := covariate.log.clusters:
        # The test needs independent draws, so one user stands for each cluster.
        members = [users[np.unique(clusters.of_user[users], return_index=True)[1]] for users in members]
    counts = np.array([np.bincount(levels[users], minlength=levels.max() + 1) for users in members])
    counts = counts[counts.any(axis=1)]
    if len(counts) < 2:
        return PASSED
    # The test needs 5 users expected in each cell, so levels that are too rare for the smallest group become one.
    is_rare = counts.sum(axis=0) * counts.sum(axis=1).min() < 5 * counts.sum()
    counts = np.column_stack([counts[:, ~is_rare], counts[:, is_rare].sum(axis=1)])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    is_tested = expected.min(axis=0) >= 5
    if is_tested.sum() < 2:
        return PASSED
    statistic = float((np.square(counts - expected)[:, is_tested] / expected[:, is_tested]).sum())
    rows, columns = len(counts) - 1, int(is_tested.sum()) - 1
    p_value = never_zero(float(special.chdtrc(rows * columns, statistic)))
    size = math.sqrt(statistic / counts.sum() / min(rows, columns))
    # Between two equal groups, a difference of 0.1 standard deviations in a 0/1 column is a V of 0.05.
    if p_value >= RARE or (size <= _LEAST_IMBALANCE / 2 and not covariate.is_for_cuped):
        return PASSED
    cure = _CUPED_CURE if covariate.is_for_cuped else _IMBALANCE_CURE
    message = (
        f"The groups hold the values of {quoted(covariate.name)} in unequal shares (Cramer's V {size:.2g}). {cure}"
    )
    return Problem(Severity.WARNING, message, {"cramers_v": size, "p_value": p_value})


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
        "covariate tells the groups apart exactly. For a category, the test is chi-squared and the size a Cramer's V "
        "over 0.05. For a covariate of CUPED, any size counts"
    ),
    severity="warning",
    steps=[
        Inspect(Covariate, _judge),
        Inspect(LoggedExperiment, _needs_covariates),
        Inspect(AggregatedExperiment, needs_a_log),
    ],
)
