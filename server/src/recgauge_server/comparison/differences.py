"""What every design of comparison takes and returns."""

import itertools
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from scipy import special

from recgauge_server.errors import CallError, Reason, listed, quoted, suggestion
from recgauge_server.evaluation.provenance import Provenance
from recgauge_server.evaluation.results import MetricResult
from recgauge_server.findings.checks import Checks
from recgauge_server.limits import Limits
from recgauge_server.statistics.intervals import Estimate

Verdict = Literal["better", "worse", "equivalent", "inconclusive", "withheld"]
POWER = 0.8


@dataclass(frozen=True)
class Question:
    """The fields of CompareRequest that all designs share."""

    metrics: Sequence[str]
    control: str
    all_pairs: bool
    adjustment: str
    thresholds: Mapping[str, float]
    lower_is_better: Sequence[str]
    confidence: float
    columns: Mapping[str, str]

    def check(self, metrics: Sequence[str]) -> None:
        for option, names in (("thresholds", self.thresholds), ("lower_is_better", self.lower_is_better)):
            for name in sorted(set(names) - set(metrics)):
                problem = f"{option} names {quoted(name)}, but the metrics are {listed(metrics)}."
                raise CallError(Reason.INVALID_REQUEST, problem)
        if not all(0 < threshold < math.inf for threshold in self.thresholds.values()):
            raise CallError(Reason.INVALID_REQUEST, "A threshold is a size of difference, so it must be above 0.")

    def pairs(self, names: Sequence[str], metrics: int, limits: Limits) -> list[tuple[str, str]]:
        """Each control and system to compare. Without a control, it is the first name."""
        limits.check("max_systems", len(names))
        control = self.control or names[0]
        if control not in names:
            problem = f"The control {quoted(control)} is not among {listed(names)}.{suggestion(control, names)}"
            raise CallError(Reason.INVALID_REQUEST, problem)
        others = [name for name in names if name != control]
        pairs = list(itertools.combinations([control, *others], 2))[: None if self.all_pairs else len(others)]
        limits.check("max_differences", len(pairs) * metrics)
        return pairs


@dataclass(frozen=True)
class Contrast:
    """A difference, and the test of whether it is 0."""

    estimate: Estimate
    p_value: float | None
    users: int
    test: str = ""

    @property
    def side(self) -> int:
        """1 or -1 if the interval excludes 0, else 0."""
        low, high = self.estimate.low, self.estimate.high
        return 0 if low is None or high is None else (low > 0) - (high < 0)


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
class Judged:
    difference: Difference
    p_adjusted: float | None
    threshold: float | None
    users_needed: float | None
    verdict: Verdict
    sentence: str


@dataclass(frozen=True)
class Omnibus:
    metric: str
    test: str
    statistic: float | None = None
    p_value: float | None = None
    reason: str = ""


@dataclass(frozen=True)
class Agreement:
    metric: str
    other: str
    tau: float | None


@dataclass(frozen=True)
class Comparison:
    differences: Sequence[Judged]
    systems: Mapping[str, Sequence[MetricResult]]
    omnibus: Sequence[Omnibus]
    checks: Checks
    provenance: Provenance
    options: Mapping[str, str]
    agreements: Sequence[Agreement] = field(default_factory=list)


def never_zero(p_value: float) -> float:
    """A p-value too small for a double becomes an upper bound."""
    return min(max(float(p_value), sys.float_info.min), 1.0)


def two_sided(statistic: float, freedom: float) -> float:
    """The p-value of a t statistic."""
    return never_zero(2 * float(special.stdtr(freedom, -abs(statistic))))


def detectable(error: float | None, confidence: float, freedom: float | None = None) -> float | None:
    """The true difference that is found with the usual power: 2.8 standard errors at 95%, more with little freedom."""
    shares = [(1 + confidence) / 2, POWER]
    quantiles = special.stdtrit(freedom, shares) if freedom else special.ndtri(shares)
    return float(quantiles.sum()) * error if error else None
