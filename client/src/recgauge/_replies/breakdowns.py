"""An experiment's effect by segment and over time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from recgauge._replies.estimates import Estimate, estimate, estimate_fields
from recgauge._replies.fields import fields
from recgauge.v1 import breakdown_pb2


@dataclass(frozen=True)
class SegmentTest:
    """A test of whether a difference is the same in all the segments of a column."""

    column: str
    segments: int
    statistic: float | None
    p_value: float | None
    p_value_relative: float | None
    reason: str
    sentence: str

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True, kw_only=True)
class EffectAt(Estimate):
    """A difference in the `days` days from `day`, which counts from 0."""

    day: int
    days: int
    date: str
    users: int


@dataclass(frozen=True)
class Fading:
    """A test of whether an effect was smaller late than early."""

    early: Estimate
    late: Estimate
    early_period: str
    late_period: str
    p_value: float | None
    reason: str
    per_day: bool


@dataclass(frozen=True)
class EffectOverTime:
    """How a difference moved. The fields are those of the EffectOverTime message."""

    by_day: Sequence[EffectAt] = field(repr=False)
    since_assignment: Sequence[EffectAt] = field(repr=False)
    cumulative: Sequence[EffectAt] = field(repr=False)
    """Its intervals are always-valid."""
    fading: Fading
    note: str


def segment_tests(messages: Iterable[breakdown_pb2.SegmentTest]) -> dict[str, SegmentTest]:
    return {message.column: SegmentTest(**fields(message)) for message in messages}


def over_time(message: breakdown_pb2.EffectOverTime) -> EffectOverTime:
    test = message.fading
    return EffectOverTime(
        _points(message.by_day),
        _points(message.since_assignment),
        _points(message.cumulative),
        Fading(estimate(test.early), estimate(test.late), **fields(test, but=("early", "late"))),
        message.note,
    )


def _points(messages: Iterable[breakdown_pb2.EffectAt]) -> list[EffectAt]:
    return [EffectAt(**fields(each, but=("estimate",)), **estimate_fields(each.estimate)) for each in messages]
