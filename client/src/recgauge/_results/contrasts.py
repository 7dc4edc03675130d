"""Changes under perturbation, and points of a trade-off."""

from dataclasses import dataclass

from recgauge._results.estimates import Estimate
from recgauge._results.fields import fields
from recgauge.v1 import evaluate_pb2


@dataclass(frozen=True, kw_only=True)
class Change(Estimate):
    """A metric after retraining on perturbed data, minus the same before."""

    metric: str
    before: Estimate
    after: Estimate
    p_value: float | None
    users: int


@dataclass(frozen=True)
class TradeOffPoint:
    """It is `unbeaten` if no other point is as good on both metrics and better on one."""

    system: str
    k: int | None
    x: Estimate
    y: Estimate
    unbeaten: bool


def change(message: evaluate_pb2.Change) -> Change:
    before, after = (Estimate(**fields(each)) for each in (message.before, message.after))
    own = fields(message, message.difference, but=("before", "after", "difference"))
    return Change(before=before, after=after, **own)


def trade_off(message: evaluate_pb2.TradeOff) -> list[TradeOffPoint]:
    return [
        TradeOffPoint(x=Estimate(**fields(point.x)), y=Estimate(**fields(point.y)), **fields(point, but=("x", "y")))
        for point in message.points
    ]
