"""Checks that the winner does not depend on the power of popularity that is taken for the propensities."""

from collections.abc import Collection, Sequence

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import PowersOfPopularity
from recgauge_server.errors import quoted
from recgauge_server.results.differences import Difference
from recgauge_server.results.findings import PASSED, CheckResult, Passed, Problem, Severity
from recgauge_server.results.weighting import ValueAtPower


def _judge(powers: PowersOfPopularity) -> CheckResult:
    results: list[CheckResult] = []
    systems = {each.system for each in powers.values}
    for difference in powers.differences:
        result = _among(systems, difference, powers.values, difference.metric)
        if result is PASSED:  # Below a steady winner, two other systems may still change places.
            result = _among({difference.control, difference.system}, difference, powers.values, difference.system)
        results.append(result)
    return results


def _among(
    systems: Collection[str], difference: Difference, values: Sequence[ValueAtPower], subject: str
) -> Problem | Passed:
    """Whether one of these systems leads on the difference's metric at every power. A tie is no change."""
    sign = -1 if difference.higher_is_better is False else 1
    by_power: dict[float, dict[str, float]] = {}
    for each in values:
        if each.metric == difference.metric and each.system in systems and each.estimate.value is not None:
            by_power.setdefault(each.power, {})[each.system] = sign * each.estimate.value
    leaders = {power: _leaders(scores) for power, scores in by_power.items()}
    if not leaders or set.intersection(*leaders.values()):
        return PASSED
    who = ", ".join(f"{quoted(min(own))} at the power {power:g}" for power, own in leaders.items())
    message = (
        f"On {difference.metric_in_prose}, the lead goes to {who}. These data cannot tell which power is right. Log "
        "each row's chance of being observed and name it with propensity_by, or test on a random sample."
    )
    return Problem(Severity.SEVERE, message, subject=subject)


def _leaders(scores: dict[str, float]) -> set[str]:
    best = max(scores.values())
    return {system for system, score in scores.items() if score >= best - 1e-12 * abs(best)}


CHECK = Check(
    code="power_flips_winner",
    title="The winner is the same at every power of popularity",
    needs="`popularity_power`",
    fires_when=(
        "The best system on a metric, or the better of two that are compared, is not the same at the powers 0, 0.5 "
        "and 1 and the one that was asked for"
    ),
    severity="severe",
    steps=[Inspect(PowersOfPopularity, _judge)],
    is_special=True,
)
