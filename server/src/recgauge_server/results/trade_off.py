"""Two metrics against each other, over cut-offs and over systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_server.errors import CallError, Reason
from recgauge_server.options.scoring import Axes
from recgauge_server.results.metric import MetricResult
from recgauge_server.statistics.intervals import Estimate


@dataclass(frozen=True)
class Point:
    """One system's values on the two metrics, at one cut-off."""

    system: str
    k: int | None
    x: Estimate
    y: Estimate
    unbeaten: bool


def points(axes: Axes | None, systems: Mapping[str, Sequence[MetricResult]]) -> list[Point]:
    """The points of a trade-off. A point is beaten by one that is as good on both metrics and better on one."""
    if axes is None:
        return []
    found = []
    for system, results in systems.items():
        defined = {result.metric: result for result in results if result.estimate.value is not None}
        found += [(system, defined[x], defined[y]) for x, y in axes.texts if {x, y} <= defined.keys()]
    merit = np.array([[_merit(x), _merit(y)] for _, x, y in found]).reshape(-1, 2)
    return [
        Point(system, x.definition.k, x.estimate, y.estimate, not ((merit >= own).all(1) & (merit > own).any(1)).any())
        for (system, x, y), own in zip(found, merit, strict=True)
    ]


def _merit(result: MetricResult) -> float:
    """The result's value, with its sign turned so that higher is better."""
    if result.definition.higher_is_better is None:
        problem = (
            f"Neither direction of {result.definition.name} is better, so it cannot be traded off. Choose another."
        )
        raise CallError(Reason.INVALID_REQUEST, problem)
    return (result.estimate.value or 0) * (1 if result.definition.higher_is_better else -1)
