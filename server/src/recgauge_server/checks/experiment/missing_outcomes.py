"""Checks that every user has an outcome, and that no group lost more users than another."""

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
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted
from recgauge_server.statistics.arms import Arm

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
    if _lost_unequally(view.log.sizes, {name: each.users for name, each in view.counts.items()}):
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
