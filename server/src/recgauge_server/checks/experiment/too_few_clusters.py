"""Checks that each group has enough randomised clusters for a verdict, however many users they hold."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment_views import GroupDifferences
from recgauge_server.errors import quoted
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted
from recgauge_server.statistics.cluster_arms import FEWEST_CLUSTERS

_FEW = 10


def _judge(view: GroupDifferences) -> CheckResult:
    clusters = {group: each.clusters for group, each in view.counts.items()}
    if not any(clusters.values()):
        return None
    group = min(clusters, key=clusters.__getitem__)
    if clusters[group] >= _FEW:
        return Passed(f"{clusters[group]:,} or more in each group")
    fact = f"{quoted(group)} has only {counted(clusters[group], 'cluster')} for {view.analysis.outcome.text}"
    figures = {"clusters": clusters[group]}
    if clusters[group] >= FEWEST_CLUSTERS:
        return Problem(Severity.NOTE, f"{fact}. Take its intervals as rough.", figures)
    message = (
        f"{fact}, so an effect cannot be told from what sets those clusters apart. More users in them would not "
        f"help. Randomise at least {FEWEST_CLUSTERS} to each group, and better {_FEW} or more, or switch variants over "
        "time."
    )
    return Problem(Severity.SEVERE, message, figures)


CHECK = Check(
    code="too_few_clusters",
    title="Each group has enough clusters",
    needs="`cluster_by`",
    fires_when="A group has under 10 clusters with an outcome",
    severity="note; severe under 4",
    steps=[Inspect(GroupDifferences, _judge)],
)
