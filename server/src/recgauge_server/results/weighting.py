"""What a reply says about where its weights came from."""

from collections.abc import Sequence
from dataclasses import dataclass

from recgauge_server.statistics.intervals import Estimate


@dataclass(frozen=True)
class ValueAtPower:
    """One system's value on one metric, if propensities are proportional to this power of popularity."""

    power: float
    system: str
    metric: str
    estimate: Estimate


@dataclass(frozen=True)
class Weighting:
    """The option that weighted the test rows, and what it means in words."""

    source: str
    description: str
    sensitivity: Sequence[ValueAtPower] = ()
