"""Where one system loses to another: the slices that stand out, and the worst cases."""

from collections.abc import Sequence
from dataclasses import dataclass

from recgauge._replies.estimates import Estimate, estimate_fields
from recgauge._replies.fields import fields
from recgauge.v1 import compare_pb2


@dataclass(frozen=True, kw_only=True)
class NamedSlice(Estimate):
    """The difference within a segment that stands out. The fields are those of the NamedSlice message."""

    column: str
    segment: str
    elsewhere: float
    share: float | None
    p_adjusted: float
    loses: bool | None
    users: int
    sentence: str

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class SideBySide:
    """Both systems' lists in one fold, and the relevant held-out items."""

    fold: str
    control_items: Sequence[str]
    system_items: Sequence[str]
    held_out: Sequence[str]
    held_out_count: int


@dataclass(frozen=True)
class WorstCase:
    """A user, or with `list_by` one of their lists, for which the system does worse than the control."""

    user: str
    list: str
    control_value: float
    system_value: float
    lists: Sequence[SideBySide]


def named_slice(message: compare_pb2.NamedSlice) -> NamedSlice:
    return NamedSlice(**fields(message, but=("estimate",)), **estimate_fields(message.estimate))


def worst_case(message: compare_pb2.WorstCase) -> WorstCase:
    return WorstCase(**fields(message, but=("lists",)), lists=[SideBySide(**fields(each)) for each in message.lists])
