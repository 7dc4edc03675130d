"""What every design of comparison takes and returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from recgauge_server.errors import quoted
from recgauge_server.results.breakdowns import EffectOverTime, SegmentTest
from recgauge_server.statistics.chances import Chances
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.standing_out import StandingOut
from recgauge_server.statistics.units import Unit

Verdict = Literal["better", "worse", "equivalent", "inconclusive", "withheld"]
Scale = Literal["linear", "logarithmic", "other"]
"""What a metric's values are: amounts, their logarithms, or something that has no percent, such as ranks."""


@dataclass(frozen=True)
class SecondLook:
    """Another look at a difference: in one segment, under another average, or by a robust method."""

    kind: Literal["segment", "average", "robust", "credit"]
    name: str
    contrast: Contrast
    column: str = ""
    standing_out: StandingOut | None = None
    """For a segment that could be held against the others of its column."""


@dataclass(frozen=True)
class NamedSlice:
    """A segment that explains much of a difference, or goes against it."""

    view: SecondLook
    strength: float
    elsewhere: float
    share: float | None
    p_adjusted: float
    loses: bool | None
    sentence: str


@dataclass(frozen=True)
class SideBySide:
    """The control's and the system's list in one fold, and the relevant held-out items."""

    fold: str
    control_items: Sequence[str]
    system_items: Sequence[str]
    held_out: Sequence[str]
    held_out_count: int


@dataclass(frozen=True)
class WorstCase:
    """A user, or one of their lists, for which a system does worse than the control."""

    user: str
    list: str
    control_value: float
    system_value: float
    lists: Sequence[SideBySide] = ()


@dataclass(frozen=True)
class Difference:
    """One metric's difference between two systems or groups: `system` minus `control`."""

    system: str
    control: str
    metric: str
    higher_is_better: bool | None
    contrast: Contrast
    relative: Estimate
    effect_size: float | None = None
    detectable: float | None = None
    tally: tuple[int, int, int] | None = None
    """The numbers of users with a win, a tie and a loss."""
    views: Sequence[SecondLook] = ()
    settling: float | None = 1.0
    """What `detectable` is multiplied by once degrees of freedom abound; None if more units would not shrink it."""
    is_exactly_zero: bool = False
    """Whether no user differs, which shows equivalence where there is no interval to do so."""
    of_control: Estimate = field(default_factory=lambda: Estimate(None))
    """The control's own value, of which a relative change is a share."""
    per_user: pa.Table | None = None
    worst: Sequence[WorstCase] = ()
    scale: Scale = "linear"
    few_differ: bool = False
    """Whether so few users differ that the interval of `relative`, which is not padded, may be too narrow."""
    unit: Unit = Unit.USER
    """The unit of chance, which `contrast.users` counts."""
    segment_tests: Sequence[SegmentTest] = ()
    over_time: EffectOverTime | None = None

    @property
    def metric_in_prose(self) -> str:
        """The metric's text for use in a sentence. It is quoted if it holds unprintable characters."""
        return self.metric if self.metric.isprintable() else quoted(self.metric)

    @property
    def label(self) -> str:
        return f"{self.system} against {self.control} on {self.metric}"

    def is_flipped_in(self, view: SecondLook) -> bool:
        """Whether the view's whole interval lies on the other side of 0 from this difference."""
        return view.contrast.side * (self.contrast.estimate.value or 0) < 0


@dataclass(frozen=True)
class JudgedDifference:
    """A difference with its adjusted p-value, its verdict and the sentence that states it."""

    difference: Difference
    p_adjusted: float | None
    threshold: float | None
    users_needed: float | None
    verdict: Verdict
    sentence: str
    slices: Sequence[NamedSlice] = ()
    chances: Chances | None = None


@dataclass(frozen=True)
class Agreement:
    """Kendall's tau between the orders in which two metrics put the systems."""

    metric: str
    other: str
    tau: float | None
