"""Changes under perturbation, and points of a trade-off."""

from dataclasses import dataclass

from recgauge._replies.estimates import Estimate, estimate, estimate_fields
from recgauge._replies.fields import fields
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
    """One system's values of two metrics, at one cut-off.

    It is `unbeaten` if no other point is as good on both metrics and better on one.
    """

    system: str
    k: int | None
    x: Estimate
    y: Estimate
    unbeaten: bool


def change(message: evaluate_pb2.Change) -> Change:
    return Change(
        before=estimate(message.before),
        after=estimate(message.after),
        **estimate_fields(message.difference),
        **fields(message, but=("before", "after", "difference")),
    )


def trade_off(message: evaluate_pb2.TradeOff) -> list[TradeOffPoint]:
    return [
        TradeOffPoint(x=estimate(point.x), y=estimate(point.y), **fields(point, but=("x", "y")))
        for point in message.points
    ]
