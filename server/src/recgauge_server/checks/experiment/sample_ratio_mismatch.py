"""Checks that each group has the share of users that was planned for it."""

from scipy import special

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE
from recgauge_server.checks.experiment_views import (
    ExperimentDesign,
)
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, counted
from recgauge_server.statistics.contrast import never_zero


def _judge(design: ExperimentDesign) -> CheckResult:
    sizes, planned = design.sizes, design.options.planned_shares
    if design.options.assignment != "random" and not planned:
        return NotRun("random assignment")
    shares, total = planned or dict.fromkeys(sizes, 1 / len(sizes)), sum(sizes.values())
    if not total:
        return PASSED
    excess = {name: (sizes.get(name, 0) - total * share) ** 2 / (total * share) for name, share in shares.items()}
    p_value = never_zero(float(special.chdtrc(len(shares) - 1, sum(excess.values()))))
    if p_value >= RARE:
        return PASSED
    worst = min(shares, key=lambda name: sizes.get(name, 0) / shares[name])
    users, expected = sizes.get(worst, 0), total * shares[worst]
    fact = f"{quoted(worst)} has {users:,} of {counted(total, 'user')}, where {expected:,.0f} would be expected"
    advice = (
        ". Chance does not explain that, so users were lost or misassigned. Find the cause, and run the test again."
        if planned
        else " of equal groups. If that was meant, send planned_shares. If not, users were lost or misassigned."
    )
    figures = {"users": users, "expected": expected, "p_value": p_value}
    return Problem(Severity.SEVERE if planned else Severity.WARNING, fact + advice, figures)


CHECK = Check(
    code="sample_ratio_mismatch",
    title="The groups have the planned sizes",
    needs="random assignment, or `planned_shares`",
    fires_when=(
        "The users per group depart from `planned_shares` at p < 0.001. A planned group with no users counts. With no "
        "plan, randomised groups are held against equal shares"
    ),
    severity="severe; warning with no plan",
    steps=[Inspect(ExperimentDesign, _judge)],
)
