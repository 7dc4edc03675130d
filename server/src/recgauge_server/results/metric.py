"""The records of one metric's result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from recgauge_plugin import Curve
from recgauge_server.statistics.group_shares import GroupShares
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.segment_gap import SegmentGap
from recgauge_server.statistics.weights import WeightSummary


@dataclass(frozen=True)
class Counts:
    """How many users and rows a value rests on, how many were skipped, and how many were given 0."""

    users: int
    users_skipped: int
    users_zeroed: int
    rows: int
    rows_skipped: int
    rows_zeroed: int
    details: Mapping[str, int]
    lists: int = 0
    lists_skipped: int = 0
    lists_zeroed: int = 0
    clusters: int = 0


@dataclass(frozen=True)
class SegmentResult:
    """A metric's value among the users who have one value in a column."""

    column: str
    segment: str
    estimate: Estimate
    counts: Counts


@dataclass(frozen=True)
class MetricGuide:
    """A metric's formula and rules, as Markdown, and what each of its options does."""

    formula: str
    options: Mapping[str, str]


@dataclass(frozen=True)
class Definition:
    """A metric with every option resolved."""

    name: str
    k: int | None
    options: Mapping[str, str]
    canonical: str
    summary: str
    higher_is_better: bool | None
    plugin: str
    convention_caveat: str = ""
    guide: MetricGuide | None = None


@dataclass(frozen=True)
class MetricResult:
    """One metric's result for one system or group."""

    metric: str
    definition: Definition
    estimate: Estimate
    counts: Counts
    segments: Sequence[SegmentResult]
    curves: Sequence[Curve]
    per_user: pa.Table | None
    gaps: Sequence[SegmentGap] = ()
    shares: GroupShares | None = None
    weights: WeightSummary | None = None
