"""Checks that each group has the share of users that was planned for it."""

from collections.abc import Mapping

from scipy import special

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE
from recgauge_server.checks.experiment_views import (
    ExperimentDesign,
)
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Passed, Problem, Severity, counted
from recgauge_server.statistics.contrast import never_zero


def _sizes_against(sizes: Mapping[str, int], shares: Mapping[str, float]) -> str:
    """The groups' sizes and planned shares, as in "9,020 and 980, against 90/10"."""
    names = [*(name for name in sizes if name in shares), *(name for name in shares if name not in sizes)]
    *others, last = (f"{sizes.get(name, 0):,}" for name in names)
    counts = f"{', '.join(others)} and {last}" if others else last
    return f"{counts}, against {'/'.join(f'{100 * shares[name]:.3g}' for name in names)}"


def _judge(design: ExperimentDesign) -> CheckResult:
    sizes, planned = design.clusters or design.sizes, design.options.planned_shares
    unit = "cluster" if design.clusters else "user"
    if design.options.assignment != "random" and not planned:
        return NotRun("random assignment")
    shares, total = planned or dict.fromkeys(sizes, 1 / len(sizes)), sum(sizes.values())
    if not total:
        return PASSED
    excess = {name: (sizes.get(name, 0) - total * share) ** 2 / (total * share) for name, share in shares.items()}
    p_value = never_zero(float(special.chdtrc(len(shares) - 1, sum(excess.values()))))
    if p_value >= RARE:
        against = _sizes_against(sizes, shares)
        return Passed(f"clusters: {against}" if design.clusters else against)
    worst = min(shares, key=lambda name: sizes.get(name, 0) / shares[name])
    users, expected = sizes.get(worst, 0), total * shares[worst]
    fact = f"{quoted(worst)} has {users:,} of {counted(total, unit)}, where {expected:,.0f} would be expected"
    advice = (
        f". Chance does not explain that, so {unit}s were lost or misassigned. Find the cause, and run the test again."
        if planned
        else f" of equal groups. If that was meant, send planned_shares. If not, {unit}s were lost or misassigned."
    )
    figures = {f"{unit}s": users, "expected": expected, "p_value": p_value}
    return Problem(Severity.SEVERE if planned else Severity.WARNING, fact + advice, figures)


CHECK = Check(
    code="sample_ratio_mismatch",
    title="The groups have the planned sizes",
    needs="random assignment, or `planned_shares`",
    fires_when=(
        "The users per group, or with `cluster_by` the clusters, depart from `planned_shares` at p < 0.001. A planned "
        "group with no users counts. With no plan, randomised groups are held against equal shares"
    ),
    severity="severe; warning with no plan",
    steps=[Inspect(ExperimentDesign, _judge)],
)
