"""`recgauge plan`."""

from dataclasses import dataclass
from typing import Annotated

from recgauge._cli.experiment import AlwaysValid, PlannedShares, shares
from recgauge._cli.options import Server, flag, option, with_groups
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
    power: Annotated[float | None, option("CHANCE", "The chance of detecting it. Default: 0.8.")] = None
    groups: Annotated[int | None, option("N", "The number of equal groups. Default: 2.")] = None
    always_valid: AlwaysValid = False
    control: Annotated[str | None, option("NAME", "The control among the planned shares. Default: the first.")] = None
    all_pairs: Annotated[bool, flag("--all-pairs", "Every pair of groups will be compared.")] = False
    adjustment: Annotated[str | None, option("NAME", "holm (the default), benjamini_hochberg or none.")] = None
    confidence: Confidence = None


@with_groups
def plan(
    *,
    design: Design,
    planned_share: PlannedShares = None,
    metric: Annotated[
        list[str] | None, option("NAME", "Each metric that will be tested.", "--metric", "--metrics", "-m")
    ] = None,
    output: Output,
    server: Server,
) -> None:
    """Say how many users an A/B test needs, or what so many can detect.

    \b
    recgauge plan --rate 0.05 --relative-difference 0.1
    recgauge plan --standard-deviation 6 --users 20000
    """
    planned_shares = shares(planned_share)
    with server.connect() as gauge:
        size = gauge.plan_experiment(**vars(design), planned_shares=planned_shares, metrics=metric)
    output.show(size)
