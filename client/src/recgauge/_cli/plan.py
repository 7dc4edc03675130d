"""`recgauge plan`."""

from dataclasses import dataclass
from typing import Annotated

from recgauge._cli.compare import Guardrails, Primary, guardrail_margins
from recgauge._cli.experiment import AlwaysValid, PlannedShares, shares
from recgauge._cli.options import Reading, Server, flag, option, with_groups
from recgauge._cli.output import Output
from recgauge._cli.scoring import Confidence


@dataclass(frozen=True)
class Design:
    """The experiment that is being planned."""

    rate: Annotated[float | None, option("SHARE", "The control's rate, for an outcome that is 0 or 1.")] = None
    standard_deviation: Annotated[float | None, option("SIZE", "Between users, for any other outcome.")] = None
    mean: Annotated[float | None, option("VALUE", "The control's mean, for a relative difference.")] = None
    difference: Annotated[float | None, option("SIZE", "The smallest difference that must be detected.")] = None
    relative_difference: Annotated[float | None, option("SHARE", "The same as a lift: 0.05 for 5%.")] = None
    users: Annotated[int | None, option("N", "Instead of a difference: the users that can be had.")] = None
    users_per_day: Annotated[float | None, option("N", "The new users who enter each day, to get the days.")] = None
    window: Annotated[str | None, option("LENGTH", "With --events: how long a user is followed, such as 7d.")] = None
    lookback: Annotated[str | None, option("LENGTH", "With --events: how far back cuped=before looks.")] = None
    missing: Annotated[str | None, option("RULE", "For a missing outcome: refuse (the default), drop or zero.")] = None
    primary: Primary = None
    power: Annotated[float | None, option("CHANCE", "The chance of detecting it. Default: 0.8.")] = None
    groups: Annotated[int | None, option("N", "The number of equal groups. Default: 2.")] = None
    always_valid: AlwaysValid = False
    control: Annotated[str | None, option("NAME", "The control among the planned shares. Default: the first.")] = None
    all_pairs: Annotated[bool, flag("--all-pairs", "Every pair of groups will be compared.")] = False
    adjustment: Annotated[str | None, option("NAME", "holm (the default), benjamini_hochberg or none.")] = None
    confidence: Confidence = None


@dataclass(frozen=True)
class Past:
    """The past data, in which the metrics are measured."""

    history: Annotated[str | None, option("FILE", "A past log of users and their outcomes.")] = None
    events: Annotated[str | None, option("FILE", "Instead of that: past events, with timestamps.")] = None
    assignments: Annotated[str | None, option("FILE", "With --events: who would have entered, and when.")] = None


@with_groups
def plan(
    *,
    past: Past,
    design: Design,
    guardrails: Guardrails = None,
    planned_share: PlannedShares = None,
    metric: Annotated[
        list[str] | None, option("NAME", "Each metric that will be tested.", "--metric", "--metrics", "-m")
    ] = None,
    output: Output,
    reading: Reading,
    server: Server,
) -> None:
    """Say how many users an A/B test needs, or what so many can detect.

    \b
    recgauge plan --rate 0.05 --relative-difference 0.1
    recgauge plan --standard-deviation 6 --users 20000
    recgauge plan --events events.csv --window 7d -m revenue \\
        --relative-difference 0.1 --users-per-day 2000
    """
    options = {"planned_shares": shares(planned_share), "guardrails": guardrail_margins(guardrails), **vars(design)}
    tables = reading.files(**vars(past))
    with server.connect() as gauge:
        size = gauge.plan_experiment(**tables, **options, columns=reading.columns, metrics=metric)
    output.show(size)
