"""Turns a measured metric into its result: value, interval, counts, segments and curves."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import group_by, pick, subset
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.segments import Segments
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.metric import Counts, Definition, MetricResult, SegmentResult
from recgauge_server.statistics.intervals import estimate
from recgauge_server.statistics.sample import Fit, Sample
from recgauge_server.tables.ids import Ids


def summarise(
    measured: Measurement, confidence: float, segments: Sequence[Segments], per_user: Ids | None = None
) -> MetricResult:
    """One metric's result. Pass the request's users as `per_user` to get each one's value."""
    sample = measured.sample
    by_segment = [
        SegmentResult(division.column, name, estimate(part, confidence), counts)
        for division in segments
        for name, part, counts in by_segments(measured, division)
        if counts.users or counts.users_skipped
    ]
    return MetricResult(
        measured.metric.text,
        _definition(measured),
        estimate(sample, confidence),
        count(measured.eligibility, sample.fit),
        by_segment,
        sample.statistic.curves(sample.columns) if len(sample.user) and sample.average == "global" else [],
        None if per_user is None else _per_user(measured, per_user),
    )


def by_segments(measured: Measurement, division: Segments) -> Iterator[tuple[str, Sample, Counts]]:
    """Each segment's name, with its part of the sample and its counts."""
    if not measured.units.has_users:
        problem = "segments need to know each row's user. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table="predictions", column="user")
    groups, order = group_by(division.of_user, len(division.names))
    members = np.split(pick(np.arange(groups.rows), order), groups.offsets[1:-1])
    parts = measured.sample.split(division.of_user, len(division.names))
    for name, users, part in zip(division.names, members, parts, strict=True):
        yield name, part, count(measured.eligibility, part.fit, users)


def count(eligibility: Eligibility, fit: Fit, among: Integers | None = None) -> Counts:
    """The counts of the users and rows behind a value, among some users or all."""
    rows = pick(eligibility.rows, among)
    usable, zeroed = subset(eligibility.usable_rows, fit.users), subset(eligibility.zeroed, fit.users)
    scored_rows = int(usable.sum()) if fit.entries is None else fit.entries
    details = {name: _total(pick(values, among)) for name, values in eligibility.details.items()}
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


def _definition(measured: Measurement) -> Definition:
    metric, registered = measured.metric, measured.metric.registered
    return Definition(
        registered.name,
        metric.k,
        metric.options_as_text(measured.resolved),
        metric.canonical(measured.resolved),
        registered.summary,
        registered.declaration.higher_is_better,
        registered.plugin,
    )


def _per_user(measured: Measurement, ids: Ids) -> pa.Table:
    """A table of each scored user's own value."""
    if not measured.units.has_users:
        problem = "per-user values need to know each row's user. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table="predictions", column="user")
    users, values = measured.sample.per_user
    return pa.table({"user": ids.texts.take(users), "value": values})
