"""Turns a measured metric into its result: value, interval, counts, segments and curves."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Curve, Floats, Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.segments import Segments, require_users
from recgauge_server.metrics.measure import Measurement, Slice
from recgauge_server.results.metric import Counts, Definition, MetricGuide, MetricResult, SegmentResult
from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.group_shares import group_shares
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.segment_gap import segment_gap
from recgauge_server.statistics.units import BY_FOLD
from recgauge_server.statistics.weighted import weight_summary
from recgauge_server.tables.kinds import Kind
from recgauge_server.tables.list_index import ListIndex

_DETAILS_OF_LISTS = {
    "users_without_list": "lists_without_recommendations",
    "users_without_relevant_items": "lists_without_relevant_items",
}
"""The names that the engine's counts take where they count lists."""


def summarise(
    measured: Measurement, confidence: float, segments: Sequence[Segments], per_user: ListIndex | None = None
) -> MetricResult:
    """The metric's result. Pass the request's lists as `per_user` to get each one's own value too."""
    sample = measured.sample
    higher_is_better = measured.metric.registered.declaration.higher_is_better
    by_segment, gaps = [], []
    for division in segments:
        parts = {}
        for name, part, counts in by_segments(measured, division):
            if counts.users or counts.users_skipped:
                by_segment.append(SegmentResult(division.column, name, estimate(part, confidence), counts))
                parts[name] = part
        if parts:
            gaps.append(segment_gap(division.column, parts, higher_is_better, confidence))
    return MetricResult(
        measured.metric.text,
        _definition(measured),
        estimate(sample, confidence),
        count(measured.eligibility, sample),
        by_segment,
        _curves(sample),
        None if per_user is None else per_user_table(sample, *sample.own_values, per_user),
        gaps,
        group_shares(sample, confidence),
        weight_summary(sample),
    )


def by_segments(measured: Measurement, division: Segments) -> Iterator[tuple[str, Sample, Counts]]:
    """Each segment's name, with its part of the sample and its counts."""
    for name, each in segment_slices(measured, division).items():
        yield name, each.sample, count(each.eligibility, each.sample, each.lists)


def segment_slices(measured: Measurement, division: Segments) -> dict[str, Slice]:
    """The metric's evidence within each segment, by the segment's name and in their order.

    A slicer's segments may share lists, and those that hold nothing are left out.
    """
    if division.of_list is None:
        slices = measured.slices.get(division.column, {})
        return {division.names[code]: slices[code] for code in sorted(slices)}
    require_users(measured.units)
    groups, order = group_by(division.of_list, len(division.names))
    members = np.split(pick(np.arange(groups.rows), order), groups.offsets[1:-1])
    parts = measured.sample.split(division.of_list, len(division.names))
    return {
        name: Slice(lists, part, measured.eligibility.take(lists))
        for name, lists, part in zip(division.names, members, parts, strict=True)
    }


def count(eligibility: Eligibility, sample: Sample, among: Integers | None = None) -> Counts:
    """The users, lists and rows behind a sample's value. `among` gives the lists of `eligibility`, if not all."""
    fit, units, rows = sample.fit, sample.units, eligibility.rows
    scored = fit.scored if among is None else np.searchsorted(among, fit.scored)
    if len(scored) == len(eligibility.usable) and (scored == eligibility.usable).all():
        usable_rows, zeroed = int(eligibility.usable_rows.sum()), eligibility.zeroed_among_usable
    else:
        usable_rows, zeroed = int(eligibility.usable_rows[scored].sum()), np.flatnonzero(eligibility.zeroed[scored])
    scored_rows = usable_rows if fit.entries is None else fit.entries
    details = {name: _total(values) for name, values in eligibility.details.items()}
    lists, lists_present, lists_zeroed = len(fit.scored), int(np.count_nonzero(rows)), len(zeroed)
    users, users_present, users_zeroed = lists, lists_present, lists_zeroed
    if units.user_of_list is not None:
        details = {_DETAILS_OF_LISTS.get(name, name): total for name, total in details.items()}
        users = len(fit.users) if units.cluster_of_user is None else _distinct(units.users_of(fit.scored))
        users_present = users if lists_present == lists else _distinct(pick(units.user_of_list, among)[rows > 0])
        users_zeroed = users - _distinct(units.users_of(np.delete(fit.scored, zeroed))) if lists_zeroed else 0
    return Counts(
        users=users,
        users_skipped=users_present - users,
        users_zeroed=users_zeroed,
        rows=scored_rows,
        rows_skipped=int(rows.sum()) - scored_rows,
        rows_zeroed=int(eligibility.usable_rows[scored[zeroed]].sum()),
        details={**details, **fit.details},
        lists=lists,
        lists_skipped=lists_present - lists,
        lists_zeroed=lists_zeroed,
        clusters=0 if units.cluster_of_user is None else len(fit.users),
    )


def _distinct(ascending: Integers) -> int:
    return len(Groups.of_runs(ascending))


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
        metric.convention_caveat,
        MetricGuide(
            registered.definition.partition("\n\n")[2],
            {name: option.about.description for name, option in registered.options.items()},
        ),
    )


def per_user_table(sample: Sample, owners: Integers, values: Floats, lists: ListIndex) -> pa.Table:
    """A table of each user's own value or, if the sample's value is an average over named lists, each list's."""
    require_user_column(sample)
    if not lists.are_named or sample.is_averaged_by_user:
        return pa.table({"user": lists.users.texts.take(owners), "value": values})
    return pa.table({"user": lists.user_ids(owners), "list": lists.list_ids(owners), "value": values})


def require_user_column(sample: Sample) -> None:
    """Refuse to give users' own values where the rows have no user."""
    if not sample.units.has_users:
        problem = "per-user values need to know each row's user. Add this column."
        table = Kind.SCORES if sample.units == BY_FOLD else Kind.PREDICTIONS
        raise CallError(Reason.MISSING_COLUMN, problem, table=table, column="user")


def _curves(sample: Sample) -> Sequence[Curve]:
    """The curves of a pooled value. With several training runs, they are the first's."""
    if not len(sample.user) or sample.average != "global":
        return []
    if sample.fit.curves is not None:
        return sample.fit.curves
    statistic, columns = sample.each_run()[0].by_cluster.weighted
    return statistic.curves(columns)
