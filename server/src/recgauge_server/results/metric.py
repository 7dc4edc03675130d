"""The records of one metric's result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from recgauge_plugin import Curve
from recgauge_server.statistics.intervals import Estimate


@dataclass(frozen=True)
class Counts:
    users: int
    users_skipped: int
    users_zeroed: int
    rows: int
    rows_skipped: int
    rows_zeroed: int
    details: Mapping[str, int]


@dataclass(frozen=True)
class SegmentResult:
    column: str
    segment: str
    estimate: Estimate
    counts: Counts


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


@dataclass(frozen=True)
class MetricResult:
    metric: str
    definition: Definition
    estimate: Estimate
    counts: Counts
    segments: Sequence[SegmentResult]
    curves: Sequence[Curve]
    per_user: pa.Table | None
