"""What every design of comparison takes and returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from recgauge_server.errors import quoted
from recgauge_server.results.findings import Checks
from recgauge_server.results.metric import MetricResult
from recgauge_server.results.provenance import Provenance
from recgauge_server.statistics.contrast import Contrast, Omnibus
from recgauge_server.statistics.intervals import Estimate

Verdict = Literal["better", "worse", "equivalent", "inconclusive", "withheld"]


@dataclass(frozen=True)
class View:
    kind: Literal["segment", "average", "robust"]
    name: str
    contrast: Contrast
    column: str = ""


@dataclass(frozen=True)
class Difference:
    """`system` minus `control`."""

    system: str
    control: str
    metric: str
    higher_is_better: bool | None
    contrast: Contrast
    relative: Estimate
    effect_size: float | None = None
    detectable: float | None = None
    tally: tuple[int, int, int] | None = None
    """Wins, ties and losses."""
    views: Sequence[View] = ()
    settling: float | None = 1.0
    """What `detectable` is multiplied by once degrees of freedom abound; None if more units would not shrink it."""

    @property
    def metric_in_prose(self) -> str:
        """A column's name may hold anything."""
        return self.metric if self.metric.isprintable() else quoted(self.metric)

    @property
    def label(self) -> str:
        return f"{self.system} against {self.control} on {self.metric}"

    def is_flipped_in(self, view: View) -> bool:
        return view.contrast.side * (self.contrast.estimate.value or 0) < 0


@dataclass(frozen=True)
class JudgedDifference:
    difference: Difference
    p_adjusted: float | None
    threshold: float | None
    users_needed: float | None
    verdict: Verdict
    sentence: str


@dataclass(frozen=True)
class Agreement:
    metric: str
    other: str
    tau: float | None


@dataclass(frozen=True)
class Comparison:
    differences: Sequence[JudgedDifference]
    systems: Mapping[str, Sequence[MetricResult]]
    omnibus: Sequence[Omnibus]
    checks: Checks
    provenance: Provenance
    options: Mapping[str, str]
    agreements: Sequence[Agreement] = field(default_factory=list)
