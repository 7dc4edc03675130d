"""From a measured metric to its result: value, interval, counts, segments and curves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Curve, Integers
from recgauge_server.errors import CallError, Reason
from recgauge_server.evaluation.measure import Measured
from recgauge_server.evaluation.segments import Segments
from recgauge_server.grouping import group_by, pick, subset
from recgauge_server.inputs.census import Census
from recgauge_server.statistics.intervals import Estimate, estimate
from recgauge_server.statistics.sample import Fit, Sample
from recgauge_server.tables.ids import Ids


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


def summarise(
    measured: Measured, confidence: float, segments: Sequence[Segments], per_user: Ids | None = None
) -> MetricResult:
    """Pass the request's users as `per_user` to get each one's value."""
    sample = measured.sample
    by_segment = [
        SegmentResult(division.column, name, estimate(part, confidence), counts)
        for division in segments
        for name, part, counts in by_segments(measured, division)
        if counts.users or counts.users_skipped
    ]
    return MetricResult(
        measured.asked.text,
        _definition(measured),
        estimate(sample, confidence),
        count(measured.census, sample.fit),
        by_segment,
        sample.statistic.curves(sample.columns) if len(sample.user) and sample.average == "global" else [],
        None if per_user is None else _per_user(measured, per_user),
    )


def by_segments(measured: Measured, division: Segments) -> Iterator[tuple[str, Sample, Counts]]:
    if not measured.has_users:
        problem = "segments need to know each row's user. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table="predictions", column="user")
    groups, order = group_by(division.of_user, len(division.names))
    members = np.split(pick(np.arange(groups.rows), order), groups.offsets[1:-1])
    parts = measured.sample.split(division.of_user, len(division.names))
    for name, users, part in zip(division.names, members, parts, strict=True):
        yield name, part, count(measured.census, part.fit, users)


def count(census: Census, fit: Fit, among: Integers | None = None) -> Counts:
    """Who stands behind a value, among some users or all."""
    rows = pick(census.rows, among)
    usable, zeroed = subset(census.usable_rows, fit.users), subset(census.zeroed, fit.users)
    scored_rows = int(usable.sum()) if fit.entries is None else fit.entries
    details = {name: _total(pick(values, among)) for name, values in census.details.items()}
    return Counts(
        users=len(fit.users),
        users_skipped=int(np.count_nonzero(rows)) - len(fit.users),
        users_zeroed=int(np.count_nonzero(zeroed)),
        rows=scored_rows,
        rows_skipped=int(rows.sum()) - scored_rows,
        rows_zeroed=int(usable[zeroed].sum()),
        details={**details, **fit.details},
    )


def _total(counts: NDArray[Any]) -> int:
    return int(np.count_nonzero(counts) if counts.dtype == bool else counts.sum())


def _definition(measured: Measured) -> Definition:
    asked, offered = measured.asked, measured.asked.offered
    return Definition(
        offered.name,
        asked.k,
        asked.spelt_options(measured.resolved),
        asked.canonical(measured.resolved),
        offered.summary,
        offered.metric.higher_is_better,
        offered.plugin,
    )


def _per_user(measured: Measured, ids: Ids) -> pa.Table:
    if not measured.has_users:
        problem = "per-user values need to know each row's user. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table="predictions", column="user")
    users, values = measured.sample.per_user
    return pa.table({"user": ids.texts.take(users), "value": values})
