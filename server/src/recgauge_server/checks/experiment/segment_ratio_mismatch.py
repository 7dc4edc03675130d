"""Checks that the groups have their shares of the users within each segment too."""

import numpy as np
from scipy import special

from recgauge_server.checks.breakdown_views import SegmentedExperiment
from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE
from recgauge_server.errors import quoted
from recgauge_server.results.findings import CheckResult, NotRun, Passed, Problem, Severity, counted
from recgauge_server.statistics.contrast import never_zero

# The chi-squared test is too eager far out in its tail unless each group expects this many.
_LEAST_EXPECTED = 10


def _judge(view: SegmentedExperiment) -> CheckResult:
    sizes, planned, groups = view.sizes, view.options.planned_shares, view.log.names
    if view.options.assignment != "random" and not planned:
        return NotRun("random assignment")
    shares = np.array([planned[group] for group in groups]) if planned else sizes.sum(axis=0)
    expected = np.outer(sizes.sum(axis=1), shares / (shares.sum() or 1))
    testable = np.flatnonzero(expected.min(axis=1) >= _LEAST_EXPECTED)
    if not len(testable):
        return NotRun(f"a segment that expects {_LEAST_EXPECTED} in each group")
    excess = (np.square(sizes[testable] - expected[testable]) / expected[testable]).sum(axis=1)
    p_values = special.chdtrc(len(groups) - 1, excess) * len(testable)
    if p_values.min() >= RARE:
        return Passed(counted(len(testable), "segment"))
    worst = testable[excess.argmax()]
    group = int((sizes[worst] / expected[worst]).argmin())
    name, others = list(view.segments.members)[worst], int((p_values < RARE).sum()) - 1
    place = f"is {quoted(name)}" if name else "has no value"
    more = f" It is off in {counted(others, 'other segment')} too." if others else ""
    message = (
        f"Where {quoted(view.segments.column)} {place}, {quoted(groups[group])} has {sizes[worst, group]:,.0f} of "
        f"{counted(sizes[worst].sum(), 'user')}, and {expected[worst, group]:,.0f} would be expected.{more} Either "
        "users were lost or misassigned there, or the variant changes which segment a user is in. Do not trust the "
        "differences by this column until you know which."
    )
    figures = {"users": sizes[worst, group], "expected": expected[worst, group], "p_value": never_zero(p_values.min())}
    return Problem(Severity.WARNING, message, figures)


CHECK = Check(
    code="segment_ratio_mismatch",
    title="The groups have their shares within each segment",
    needs="`segment_by`, and random assignment or `planned_shares`",
    fires_when=(
        "In a segment, the users per group depart from `planned_shares`, or else from the groups' shares of all users, "
        "at p < 0.001 after allowing for the number of segments"
    ),
    severity="warning",
    steps=[Inspect(SegmentedExperiment, _judge)],
)
