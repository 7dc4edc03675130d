"""The records of an experiment's effect by segment and over time. breakdown.proto explains each field."""

from collections.abc import Sequence
from dataclasses import dataclass

from recgauge_server.statistics.fading import Fading
from recgauge_server.statistics.intervals import Estimate


@dataclass(frozen=True)
class SegmentTest:
    """The test of whether a difference is the same in all the segments of one column."""

    column: str
    segments: int
    statistic: float | None
    p_value: float | None
    p_value_relative: float | None
    reason: str
    sentence: str


@dataclass(frozen=True)
class EffectAt:
    """A difference in one span of days."""

    day: int
    days: int
    date: str
    estimate: Estimate
    users: int


@dataclass(frozen=True)
class EffectOverTime:
    """A difference by date, by days since assignment and cumulatively, with the test of whether it faded."""

    fading: Fading
    by_day: Sequence[EffectAt] = ()
    since_assignment: Sequence[EffectAt] = ()
    cumulative: Sequence[EffectAt] = ()
    note: str = ""

    @classmethod
    def absent(cls, reason: str) -> "EffectOverTime":
        """What a difference has that cannot be followed over time."""
        return cls(Fading(reason=reason), note=f"It is not shown over time, since {reason}.")
