"""How many users and days an experiment needs, or what its users can detect."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.errors import quoted, refuse
from recgauge_server.experiments.plan_targets import Baseline, PlannedMetric, PlanTarget, Role
from recgauge_server.inputs.groups import control_among, fault_in
from recgauge_server.limits import Limits
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import checked_shares, shares_as_text
from recgauge_server.options.margins import Margin
from recgauge_server.results.findings import Checks, counted, percent
from recgauge_server.results.provenance import TableSummary
from recgauge_server.statistics.contrast import POWER
from recgauge_server.statistics.power import PowerAnalysis, Variability
from recgauge_server.statistics.rounding import significant
from recgauge_server.statistics.stopping_rule import StoppingRule

_MOST_DAYS = 1_000_000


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
    users_per_day: float | None = None


@dataclass(frozen=True)
class SampleSize:
    """A number of users, and the difference that they detect with the given power."""

    users: int
    users_by_group: Mapping[str, int]
    difference: float
    relative_difference: float | None
    power: float
    sentence: str
    days: int | None
    enrolment_days: int | None
    metrics: Sequence[PlannedMetric]


@dataclass(frozen=True)
class Plan:
    """The answer to a plan, with the options that applied and what became of any history."""

    size: SampleSize
    options: Mapping[str, str]
    checks: Checks | None = None
    tables: Sequence[TableSummary] = ()


def sample_size(
    plan: ExperimentPlan,
    settings: CompareSettings,
    limits: Limits,
    history: Sequence[Baseline] = (),
    window_days: float = 0.0,
) -> Plan:
    """The size that the plan calls for. Without the `history` of each metric, the plan must describe the outcome."""
    baselines = history or [_described(plan, settings)]
    _check(plan)
    shares = _shares(plan, limits)
    settings = dataclasses.replace(settings, control=control_among(settings.control, list(shares)))
    pairs = settings.pairs(list(shares), max(len(settings.metrics), 1), limits)
    splits = {(shares[control], shares[system]) for control, system in pairs}
    # The primary metric is adjusted over the systems alone, and a guardrail's interval is not adjusted.
    others = len(pairs) * max(len(settings.metrics), 1) - (len(shares) - 1) * len(settings.deciding_metrics)
    comparisons = {"tested": len(shares) - 1 if settings.primary else others, "guardrail": 1, "described": others}

    def target(baseline: Baseline) -> PlanTarget:
        role = _role(baseline.metric, settings)
        # When one difference alone is real, Holm and Benjamini-Hochberg both test it as Bonferroni does.
        alpha = (1 - settings.confidence) / (1 if settings.adjustment == "none" else comparisons[role])
        rule = StoppingRule(1 - alpha, progress=1.0 if plan.always_valid else None)
        return PlanTarget(baseline, role, PowerAnalysis(baseline.variability, rule, plan.power, splits))

    by_group, metrics = _solved(plan, list(map(target, baselines)), settings.guardrails, shares)
    users = sum(by_group.values())
    main = max((each for each in metrics if each.role == "tested"), key=lambda each: each.users or 0)
    enrolment, days = _days(users, plan.users_per_day, window_days)
    sentence = " ".join([_sentence(users, main, plan), *_remarks(metrics, plan, enrolment, days)])
    shown = metrics if history else ()
    size = SampleSize(
        users, by_group, main.difference or 0.0, main.relative_difference, plan.power, sentence, days, enrolment, shown
    )
    options = {
        "design": "plan",
        "control": settings.control,
        "adjustment": settings.adjustment,
        "comparisons": str(comparisons["tested"]),
        "planned_shares": shares_as_text(shares),
        "always_valid": str(plan.always_valid).lower(),
    }
    return Plan(size, options | settings.deciding_options)


def _role(metric: str, settings: CompareSettings) -> Role:
    if metric in settings.guardrails and metric != settings.primary:
        return "guardrail"
    return "tested" if settings.primary in ("", metric) else "described"


def _solved(
    plan: ExperimentPlan, targets: Sequence[PlanTarget], guardrails: Mapping[str, Margin], shares: Mapping[str, float]
) -> tuple[dict[str, int], list[PlannedMetric]]:
    """The users of each group, and what each metric needs or gets."""
    fewest, tested = math.ceil(2 / min(shares.values())), sum(each.role == "tested" for each in targets)
    if not tested:
        refuse("Every metric is a guardrail. Name the primary one too.")
    if plan.users is not None:
        if plan.users < fewest:
            refuse(f"Each group needs two users, so users must be at least {fewest:,}.")
        return _apportioned(plan.users, shares), [each.having(plan.users) for each in targets]
    if plan.difference is not None and tested > 1:
        refuse("difference is in one metric's unit. Name that metric as the primary, or give relative_difference.")
    size = Margin(plan.relative_difference or 0, True) if plan.difference is None else Margin(plan.difference)
    needs = {
        each.baseline.metric: each.needing(size if each.role == "tested" else guardrails[each.baseline.metric], fewest)
        for each in targets
        if each.role != "described"
    }
    most = max(each.users or 0 for each in needs.values())
    by_group = {name: math.ceil(most * share) for name, share in shares.items()}
    return by_group, [needs.get(each.baseline.metric) or each.having(sum(by_group.values())) for each in targets]


def _described(plan: ExperimentPlan, settings: CompareSettings) -> Baseline:
    """The one outcome that the plan describes by numbers."""
    if settings.deciding_metrics:
        refuse("A plan takes no primary or guardrails without a history. Plan for the one metric that will decide.")
    if (plan.rate is None) == (plan.standard_deviation is None) or (plan.rate is not None and plan.mean is not None):
        refuse(
            "Describe the outcome by its rate if it is 0 or 1, or else by its standard_deviation and mean. Or send "
            "a history."
        )
    if plan.rate is not None:
        if not 1e-100 < plan.rate < 1:
            refuse(f"rate is {plan.rate:g}, but must be between 0 and 1. For 5%, send 0.05.")
        return Baseline("", Variability(plan.rate, math.sqrt(plan.rate * (1 - plan.rate)), "rate"))
    if plan.standard_deviation is None or not 1e-100 < plan.standard_deviation < 1e100:
        refuse("standard_deviation must be above 0 and under 1e100.")
    if plan.mean and not 1e-100 < abs(plan.mean) < 1e100:
        refuse("mean must be a number between 1e-100 and 1e100 in size, or 0.")
    return Baseline("", Variability(plan.mean, plan.standard_deviation))


def _check(plan: ExperimentPlan) -> None:
    if len([each for each in (plan.difference, plan.relative_difference, plan.users) if each is not None]) != 1:
        refuse("Give one of difference, relative_difference and users.")
    if not 0.5 <= plan.power <= 0.999999:
        refuse(f"power is {plan.power:g}, but must be from 0.5 to 0.999999. For 80%, send 0.8.")
    if plan.users_per_day is not None and not 0 < plan.users_per_day < math.inf:
        refuse("users_per_day counts the new users who enter each day, so it must be above 0.")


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


def _days(users: int, users_per_day: float | None, window_days: float) -> tuple[int | None, int | None]:
    """The days in which the users enter, and those until the last user's window is over."""
    if users_per_day is None:
        return None, None
    if users / users_per_day + window_days > _MOST_DAYS:
        refuse(f"At that users_per_day, {users:,} users take over {_MOST_DAYS:,} days. Plan for a larger difference.")
    return math.ceil(users / users_per_day), math.ceil(users / users_per_day + window_days)


def _sentence(users: int, main: PlannedMetric, plan: ExperimentPlan) -> str:
    lift = "" if main.relative_difference is None else f" ({significant(100 * main.relative_difference, 3)}%)"
    where = f" in {quoted(main.metric)}" if main.metric else ""
    looks = "however often you look" if plan.always_valid else "if you look once, at the end"
    return (
        f"With {users:,} users in all, a true difference of {significant(main.difference or 0, 3)}{lift}{where} is "
        f"detected {percent(plan.power)} of the time, {looks}."
    )


def _remarks(
    metrics: Sequence[PlannedMetric], plan: ExperimentPlan, enrolment: int | None, days: int | None
) -> list[str]:
    """The sentences on a guardrail that sets the size, and on the days."""
    sentences, neediest = [], max(metrics, key=lambda each: each.users or 0)
    if neediest.role == "guardrail" and neediest.users:
        sentences.append(f"That is the least chance, since the guardrail on {quoted(neediest.metric)} sets the size.")
    if enrolment and days:
        takes = f"At {plan.users_per_day:,.10g} new users a day, that takes {counted(days, 'day')}"
        parts = f": {enrolment:,} to enrol them, and the rest for the last one's window" if days > enrolment else ""
        sentences.append(f"{takes}{parts}.")
    return sentences
