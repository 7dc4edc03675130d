"""Checks that the groups have their shares of the users within each segment too."""

import numpy as np
from scipy import special

from recgauge_server.checks.breakdown_views import SegmentedExperiment
from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE
from recgauge_server.errors import quoted
from recgauge_server.results.findings import CheckResult, NotRun, Passed, Problem, Severity, counted, percent
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import Arm
from recgauge_server.statistics.cluster_arms import ClusterTotals
from recgauge_server.statistics.contrast import never_zero
from recgauge_server.statistics.stopping_rule import StoppingRule

# The chi-squared test is too eager far out in its tail unless each group expects this many.
_LEAST_EXPECTED = 10
_ADVICE = (
    "Either users were lost or misassigned there, or the variant changes which segment a user is in. Do not trust the "
    "differences by this column until you know which."
)


def _judge(view: SegmentedExperiment) -> CheckResult:
    sizes, planned, groups = view.sizes, view.options.planned_shares, view.log.names
    if view.options.assignment != "random" and not planned:
        return NotRun("random assignment")
    unit, totals = "cluster" if view.log.clusters else "user", view.log.cluster_sizes or view.log.sizes
    shares = np.array([(planned or totals)[group] for group in groups])
    expected = np.outer(sizes.sum(axis=1), shares / (shares.sum() or 1))
    testable = np.flatnonzero(expected.min(axis=1) >= _LEAST_EXPECTED)
    if not len(testable):
        return NotRun(f"a segment that expects {_LEAST_EXPECTED} {unit}s in each group")
    excess = (np.square(sizes[testable] - expected[testable]) / expected[testable]).sum(axis=1)
    p_values = special.chdtrc(len(groups) - 1, excess) * len(testable)
    if p_values.min() >= RARE:
        return _uneven_mix(view) or Passed(counted(len(testable), "segment"))
    worst = testable[excess.argmax()]
    group = int((sizes[worst] / expected[worst]).argmin())
    name, others = list(view.segments.members)[worst], int((p_values < RARE).sum()) - 1
    more = f" It is off in {counted(others, 'other segment')} too." if others else ""
    message = (
        f"Where {_place(view, name)}, {quoted(groups[group])} has {sizes[worst, group]:,.0f} of "
        f"{counted(sizes[worst].sum(), unit)}, and {expected[worst, group]:,.0f} would be expected.{more} {_ADVICE}"
    )
    figures = {f"{unit}s": sizes[worst, group], "expected": expected[worst, group]}
    return Problem(Severity.WARNING, message, figures | {"p_value": never_zero(p_values.min())})


def _uneven_mix(view: SegmentedExperiment) -> Problem | None:
    """The problem, if a segment holds more of one group's users than of another's, by a test over clusters.

    A count of clusters does not notice the users whom each of them lost from a segment.
    """
    if not view.segments.share_clusters or view.options.assignment != "random":
        return None
    (first, *others), tests = view.log.names, []
    for name, clusters in zip(view.segments.members, view.sizes, strict=True):
        if clusters.min() >= _LEAST_EXPECTED:
            arms = _shares_in(view, name)
            for group in others:
                p_value = welch.contrast(arms[first], arms[group], StoppingRule(1 - RARE)).p_value
                tests.append((p_value or 1.0, name, group, arms[group].value or 0.0, arms[first].value or 0.0))
    if not tests or min(tests)[0] * len(tests) >= RARE:
        return None
    p_value, name, group, share, other_share = min(tests)
    message = (
        f"{_place(view, name)} for {percent(share)} of the users of {quoted(group)}, but for {percent(other_share)} of "
        f"those of {quoted(first)}, which is more than clusters differ by chance. {_ADVICE}"
    )
    return Problem(
        Severity.WARNING, message, {"share": share, "expected": other_share, "p_value": p_value * len(tests)}
    )


def _shares_in(view: SegmentedExperiment, segment: str) -> dict[str, Arm]:
    """The share of each group's users who are in a segment, with its error over clusters."""
    assert view.log.clusters is not None
    arms, cluster = {}, view.log.clusters.of_user
    for group, users in view.users_by_cluster.items():
        inside = np.bincount(cluster[view.segments.members[segment][group]], minlength=len(users)).astype(np.float64)
        present = users > 0
        arms[group] = ClusterTotals(inside[present], users[present], users[present], None).arm(guarded=True)
    return arms


def _place(view: SegmentedExperiment, segment: str) -> str:
    return f"{quoted(view.segments.column)} {f'is {quoted(segment)}' if segment else 'has no value'}"


CHECK = Check(
    code="segment_ratio_mismatch",
    title="The groups have their shares within each segment",
    needs="`segment_by`, and random assignment or `planned_shares`",
    fires_when=(
        "In a segment, the users per group depart from `planned_shares`, or else from the groups' shares of all users, "
        "at p < 0.001 after allowing for the number of segments. With `cluster_by`, clusters are counted, and each "
        "segment's share of the users is compared between the groups by a test over clusters"
    ),
    severity="warning",
    steps=[Inspect(SegmentedExperiment, _judge)],
)
