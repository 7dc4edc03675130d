"""The same differences within segments and under other ways of averaging, and the checks on those."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from recgauge_server.errors import quoted
from recgauge_server.inputs.kinds import SCORED_PAIRS
from recgauge_server.inputs.segments import Segments
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.differences import Difference, View
from recgauge_server.results.findings import Checks, Problem, Severity
from recgauge_server.statistics.adjustment import adjusted
from recgauge_server.statistics.paired import Paired, on_shared_users
from recgauge_server.statistics.sample import Average, Sample

Pair = tuple[str, str]


def views_of(
    measured: Mapping[str, Measurement], segments: Sequence[Segments], pairs: Sequence[Pair], confidence: float
) -> dict[Pair, list[View]]:
    """For one metric. `measured` holds the systems before they were put on shared ground."""
    views: dict[Pair, list[View]] = {pair: [] for pair in pairs}
    for blank, samples in _other_samples(measured, segments):
        for control, system in pairs:
            contrast = Paired(samples[control], samples[system]).contrast(confidence)
            if contrast.users:
                kind, name, column = blank
                views[control, system].append(
                    View("segment" if kind == "segment" else "average", name, contrast, column)
                )
    return views


def _other_samples(
    measured: Mapping[str, Measurement], segments: Sequence[Segments]
) -> Iterator[tuple[tuple[str, str, str], Mapping[str, Sample]]]:
    samples = {name: each.sample for name, each in measured.items()}
    first = next(iter(measured.values()))
    if first.metric.registered.first_input is SCORED_PAIRS:
        averages: list[Average] = ["global"]
        averages += ["user"] if first.has_users else []
        averages += ["item"] if all(sample.item is not None for sample in samples.values()) else []
        for average in averages if len(averages) > 1 else ():
            averaged = {
                name: sample if sample.average == average else dataclasses.replace(sample, average=average)
                for name, sample in samples.items()
            }
            yield ("average", average, ""), on_shared_users(averaged)
    for division in segments:
        parts = [sample.split(division.of_user, len(division.names)) for sample in samples.values()]
        for name, *within in zip(division.names, *parts, strict=True):
            yield ("segment", name, division.column), on_shared_users(dict(zip(samples, within, strict=True)))


def check_views(checks: Checks, differences: Sequence[Difference], confidence: float) -> None:
    for difference in differences:
        if averages := [view for view in difference.views if view.kind == "average"]:
            checks.record("averaging_flips_winner", _averaging(difference, averages), difference.system)
        if segments := [view for view in difference.views if view.kind == "segment"]:
            checks.record("segment_flips_winner", _segments(difference, segments, confidence), difference.system)


def _averaging(difference: Difference, views: Sequence[View]) -> Problem | None:
    by_side = {view.contrast.side: view for view in reversed(views)}
    if 1 not in by_side or -1 not in by_side:
        return None
    return Problem(
        Severity.WARNING,
        f"On {difference.metric_in_prose}, {quoted(difference.system)} is above {quoted(difference.control)} with "
        f"average={by_side[1].name} but below it with average={by_side[-1].name}. One of them suits the busiest "
        "users or items and the other the rest: choose the average that matches whom you serve.",
        {view.name: view.contrast.estimate.value for view in views if view.contrast.estimate.value is not None},
    )


def _segments(difference: Difference, views: Sequence[View], confidence: float) -> Problem | None:
    """Among many segments some flip by chance, so these p-values are adjusted."""
    p_values = adjusted(np.array([view.contrast.p_value or 1.0 for view in views]), "holm")
    flipped = [
        view for view, p in zip(views, p_values, strict=True) if difference.is_flipped_in(view) and p < 1 - confidence
    ]
    if not flipped:
        return None
    return Problem(
        Severity.NOTE,
        f"On {difference.metric_in_prose}, the difference between {quoted(difference.system)} and "
        f"{quoted(difference.control)} goes the other way where {quoted(flipped[0].column)} is "
        f"{quoted(flipped[0].name)}: {flipped[0].contrast.estimate.display}. Consider serving those users differently.",
        {"segments": len(flipped)},
    )
