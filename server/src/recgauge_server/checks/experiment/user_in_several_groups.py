"""Checks that each user saw only one variant."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import needs_a_log
from recgauge_server.checks.experiment_views import (
    AggregatedExperiment,
    LoggedExperiment,
)
from recgauge_server.errors import quoted
from recgauge_server.inputs.randomised_clusters import RandomisedClusters
from recgauge_server.results.findings import CheckResult, NotRun, Passed, Problem, Severity, counted, percent

_MOST_MIXED = 0.01


def _judge(experiment: LoggedExperiment) -> CheckResult:
    log = experiment.log
    if not log.has_users:
        return NotRun("a user column")
    if log.clusters:
        return _across_clusters(log.clusters)
    users = len(log.by_user)
    mixed = users - sum(log.sizes.values())
    if not mixed:
        return Passed(f"0 of {counted(users, 'user')}")
    message = (
        f"Left out for being in more than one group: {counted(mixed, 'user')} ({percent(mixed, users)}). Assign by "
        "user, so that each sees one variant, and make sure that an id means the same person in every group. If "
        "periods or places were randomised, as in a switchback, name their column as cluster_by."
    )
    severity = Severity.SEVERE if mixed > _MOST_MIXED * users else Severity.WARNING
    return Problem(severity, message, {"users": mixed, "share": mixed / users})


def _across_clusters(clusters: RandomisedClusters) -> CheckResult:
    """A note if users met several variants, which a switchback means them to."""
    mixed, users = clusters.people_in_several_groups, clusters.people
    if not mixed:
        return Passed(f"0 of {counted(users, 'user')}")
    message = (
        f"In more than one group, under different values of {quoted(clusters.column)}: {counted(mixed, 'user')} "
        f"({percent(mixed, users)}). Each counts once in every cluster, as a switchback needs. If a variant's effect "
        "carries over to the next cluster, the difference is biased."
    )
    return Problem(Severity.NOTE, message, {"users": mixed, "share": mixed / users})


CHECK = Check(
    code="user_in_several_groups",
    title="No user is in several groups",
    needs="a log with users",
    fires_when="A user has rows in two groups. Such users are left out and counted, unless `cluster_by` keeps them",
    severity="warning; severe past 1% of users; note with `cluster_by`",
    steps=[Inspect(LoggedExperiment, _judge), Inspect(AggregatedExperiment, needs_a_log)],
)
