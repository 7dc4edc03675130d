"""How many users an experiment needs, or what its users can detect."""

import bisect
import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from scipy import special

from recgauge_server.errors import refuse
from recgauge_server.inputs.groups import control_among, fault_in
from recgauge_server.limits import Limits
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import checked_shares, shares_as_text
from recgauge_server.results.findings import percent
from recgauge_server.statistics.contrast import POWER
from recgauge_server.statistics.rounding import significant
from recgauge_server.statistics.stopping_rule import StoppingRule

_MOST_USERS = 2_000_000_000
_RATE_STEPS = 2**52


@dataclass(frozen=True)
class ExperimentPlan:
    """What the caller expects of an experiment. It gives either a difference or a number of users."""

    rate: float | None = None
    standard_deviation: float | None = None
    mean: float | None = None
    difference: float | None = None
    relative_difference: float | None = None
    users: int | None = None
    power: float = POWER
    groups: int | None = None
    planned_shares: Mapping[str, float] = field(default_factory=dict)
    always_valid: bool = False

    @property
    def baseline(self) -> float | None:
        return self.mean if self.rate is None else self.rate


@dataclass(frozen=True)
class SampleSize:
    """A number of users, and the difference that they detect with the given power."""

    users: int
    users_by_group: Mapping[str, int]
    difference: float
    relative_difference: float | None
    power: float
    sentence: str


def sample_size(plan: ExperimentPlan, settings: CompareSettings, limits: Limits) -> tuple[SampleSize, dict[str, str]]:
    """The size that the plan calls for, and the options that applied."""
    _check(plan)
    shares = _shares(plan, limits)
    settings = dataclasses.replace(settings, control=control_among(settings.control, list(shares)))
    metrics = max(len(settings.metrics), 1)
    pairs = settings.pairs(list(shares), metrics, limits)
    comparisons = len(pairs) * metrics
    # When one difference alone is real, Holm and Benjamini-Hochberg both test it as Bonferroni does.
    alpha = (1 - settings.confidence) / (1 if settings.adjustment == "none" else comparisons)
    rule = StoppingRule(1 - alpha, progress=1.0 if plan.always_valid else None)
    splits = {(shares[control], shares[system]) for control, system in pairs}

    def detectable(users: int, difference: float) -> float:
        return max(_detectable(plan, rule, users * one, users * other, difference) for one, other in splits)

    fewest = math.ceil(2 / min(shares.values()))
    if plan.users is None:
        difference = _difference(plan)
        sizes = range(fewest, _MOST_USERS)
        place = bisect.bisect_left(sizes, True, key=lambda users: detectable(users, difference) <= abs(difference))
        if place == len(sizes):
            refuse(f"That would take over {_MOST_USERS:,} users. Plan for a larger difference.")
        by_group = {name: math.ceil(sizes[place] * share) for name, share in shares.items()}
        users = sum(by_group.values())
    else:
        users = plan.users
        if users < fewest:
            refuse(f"Each group needs two users, so users must be at least {fewest:,}.")
        by_group = _apportioned(users, shares)
        difference = detectable(users, 0.0)
        if plan.rate is not None:
            step = (1 - plan.rate) / _RATE_STEPS
            steps = bisect.bisect_left(range(_RATE_STEPS), True, key=lambda n: detectable(users, n * step) <= n * step)
            if steps == _RATE_STEPS:
                refuse(f"No rise of this rate can be detected with {users:,} users. Plan for more.")
            difference = steps * step
    relative = difference / plan.baseline if plan.baseline else None
    size = SampleSize(users, by_group, difference, relative, plan.power, _sentence(users, difference, relative, plan))
    return size, {
        "design": "plan",
        "control": settings.control,
        "adjustment": settings.adjustment,
        "comparisons": str(comparisons),
        "planned_shares": shares_as_text(shares),
        "always_valid": str(plan.always_valid).lower(),
    }


def _detectable(plan: ExperimentPlan, rule: StoppingRule, control: float, system: float, difference: float) -> float:
    """The smallest difference that the guarded test finds between groups of these sizes.

    A rate's variance depends on the true `difference`.
    """
    one, other = 1.0, 1.0
    if plan.rate is not None:
        one, other = (rate * (1 - rate) for rate in (plan.rate, plan.rate + difference))
    variance = one / control + other / system
    groups = (one, control), (other, system)
    degrees = 1 / sum((each / users / variance) ** 2 / (users - 1) for each, users in groups)
    floor = (one * control + other * system) / (control + system) * (1 / control + 1 / system)
    error = math.sqrt(max(variance, floor)) * (plan.standard_deviation or 1)
    return (rule.errors(degrees) + float(special.stdtrit(degrees, plan.power))) * error


def _check(plan: ExperimentPlan) -> None:
    if (plan.rate is None) == (plan.standard_deviation is None) or (plan.rate is not None and plan.mean is not None):
        refuse("Describe the outcome by its rate if it is 0 or 1, or else by its standard_deviation and mean.")
    if len([each for each in (plan.difference, plan.relative_difference, plan.users) if each is not None]) != 1:
        refuse("Give one of difference, relative_difference and users.")
    if plan.rate is not None and not 1e-100 < plan.rate < 1:
        refuse(f"rate is {plan.rate:g}, but must be between 0 and 1. For 5%, send 0.05.")
    if plan.standard_deviation is not None and not 1e-100 < plan.standard_deviation < 1e100:
        refuse("standard_deviation must be above 0 and under 1e100.")
    if plan.mean and not 1e-100 < abs(plan.mean) < 1e100:
        refuse("mean must be a number between 1e-100 and 1e100 in size, or 0.")
    if not 0.5 <= plan.power <= 0.999999:
        refuse(f"power is {plan.power:g}, but must be from 0.5 to 0.999999. For 80%, send 0.8.")


def _difference(plan: ExperimentPlan) -> float:
    """The absolute difference that the plan asks to detect."""
    if plan.relative_difference is not None and not plan.baseline:
        refuse("relative_difference is a share of the control's mean, so give a mean other than 0.")
    difference = plan.difference or (plan.relative_difference or 0) * (plan.baseline or 0)
    if not 0 < abs(difference) < 1e100:
        refuse("The difference to detect must be a number other than 0.")
    if plan.rate is not None and not 0 <= plan.rate + difference <= 1:
        refuse(f"That difference takes the rate to {plan.rate + difference:g}. For one point in a hundred, send 0.01.")
    return difference


def _shares(plan: ExperimentPlan, limits: Limits) -> dict[str, float]:
    count = 2 if plan.groups is None else plan.groups
    limits.check("max_systems", max(count, len(plan.planned_shares)))
    if count < 2 or (plan.planned_shares and plan.groups is not None):
        refuse("Give two groups or more, either as their number or as planned_shares.")
    if fault := fault_in(sorted(plan.planned_shares)):
        refuse(f"planned_shares: {fault[1]}")
    others = ["treatment"] if count == 2 else [f"treatment {number}" for number in range(1, count)]
    return checked_shares(plan.planned_shares) or dict.fromkeys(["control", *others], 1 / count)


def _apportioned(users: int, shares: Mapping[str, float]) -> dict[str, int]:
    """The users of each group, rounded so that they add up."""
    by_group, share_so_far = {}, 0.0
    for name, share in shares.items():
        by_group[name] = round(users * (share_so_far + share)) - round(users * share_so_far)
        share_so_far += share
    return by_group


def _sentence(users: int, difference: float, relative: float | None, plan: ExperimentPlan) -> str:
    lift = "" if relative is None else f" ({significant(100 * relative, 3)}%)"
    looks = "however often you look" if plan.always_valid else "if you look once, at the end"
    return (
        f"With {users:,} users in all, a true difference of {significant(difference, 3)}{lift} is detected "
        f"{percent(plan.power)} of the time, {looks}."
    )
