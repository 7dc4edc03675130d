"""Checks that every user has an outcome, and that no group lost more users than another."""

import itertools
from collections.abc import Mapping

import numpy as np
from scipy import special

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE
from recgauge_server.checks.experiment_views import (
    AggregatedExperiment,
    LoggedOutcome,
)
from recgauge_server.checks.interleaving.views import CreditedOutcome
from recgauge_server.errors import quoted
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import Arm, arms_of
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.stopping_rule import StoppingRule

_NOT_COMPARABLE = (
    "The groups lost unequal shares of their users, so those who remain are not comparable. "
    "Find out why the values are missing."
)


def _of_log(view: LoggedOutcome) -> CheckResult:
    rows = sum(each.details.get("rows_without_outcome", 0) for each in view.counts.values())
    if not rows:
        return PASSED
    treated = "left out" if view.missing == "drop" else "counted as 0"
    message = f"{view.analysis.outcome.text} is missing in {counted(rows, 'row')}, {treated}."
    if view.log.clusters:
        is_unequal = _clusters_lost_unequally(view.log, view.analysis)
    else:
        is_unequal = _lost_unequally(view.log.sizes, {name: each.users for name, each in view.counts.items()})
    if is_unequal:
        return Problem(Severity.WARNING, f"{message} {_NOT_COMPARABLE}", {"rows": rows})
    return Problem(Severity.NOTE, message, {"rows": rows})


def _of_interleaving(view: CreditedOutcome) -> CheckResult:
    if not (rows := view.rows_without_outcome):
        return PASSED
    message = f"{view.difference.metric_in_prose} is missing in {counted(rows, 'row')}, counted as 0."
    return Problem(Severity.NOTE, message, {"rows": rows})


def _of_aggregates(experiment: AggregatedExperiment) -> CheckResult:
    """A result for each metric. One may count fewer users than another, which the check of sizes does not see."""
    if len(experiment.arms) < 2:
        return None
    return [_of_metric(text, arms, experiment.sizes) for text, arms in experiment.arms.items()]


def _of_metric(text: str, arms: Mapping[str, Arm], sizes: Mapping[str, int]) -> CheckResult:
    kept = {name: arm.users for name, arm in arms.items()}
    if not _lost_unequally(sizes, kept):
        return PASSED
    users = sum(sizes.values()) - sum(kept.values())
    message = f"{quoted(text)} is missing for {counted(users, 'user')} whom other metrics count. {_NOT_COMPARABLE}"
    return Problem(Severity.WARNING, message, {"users": users}, text)


def _lost_unequally(sizes: Mapping[str, int], remaining: Mapping[str, int]) -> bool:
    """Whether a chi-squared test finds that the groups kept different shares of their users."""
    users, kept = np.array([(size, remaining[name]) for name, size in sizes.items() if size], np.float64).T
    share = kept.sum() / users.sum()
    if not 0 < share < 1:
        return False
    statistic = (np.square(kept - share * users) / (users * share * (1 - share))).sum()
    return bool(special.chdtrc(max(len(users) - 1, 1), statistic) < RARE)


def _clusters_lost_unequally(log: ExperimentLog, analysis: Analysis) -> bool:
    """Whether the groups kept different shares of their users, with the cluster as the unit of chance."""
    assert log.clusters is not None
    if analysis.outcome.over:
        return False  # Its entries are rows, which do not say whose they are.
    kept = {}
    for name, each in analysis.observed.items():
        assert each.clustering is not None
        users = np.bincount(log.clusters.of_user[log.members[name]]).astype(np.float64)
        remaining = np.bincount(each.clustering.codes, minlength=len(users)).astype(np.float64)
        kept[name] = Observed(remaining[users > 0], users[users > 0])
    pairs = list(itertools.combinations(arms_of(kept, guarded=True).values(), 2))
    return any((welch.contrast(*pair, StoppingRule(1 - RARE)).p_value or 1) < RARE / len(pairs) for pair in pairs)


CHECK = Check(
    code="missing_outcomes",
    title="No outcome is missing",
    needs="a log, or aggregates of two metrics",
    fires_when=(
        "Missing outcomes were dropped or counted as 0, or a metric's aggregates count unequal shares of the groups"
    ),
    severity="note; warning if the groups lost unequal shares of users, at p < 0.001",
    steps=[
        Inspect(LoggedOutcome, _of_log),
        Inspect(AggregatedExperiment, _of_aggregates),
        Inspect(CreditedOutcome, _of_interleaving),
    ],
)
