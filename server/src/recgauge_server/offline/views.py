"""The same differences within segments, and under other ways of averaging."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

from recgauge_server.arrays.packing import each_changed
from recgauge_server.inputs.kinds import SCORED_PAIRS
from recgauge_server.inputs.segments import Segments
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.differences import SecondLook
from recgauge_server.scoring.summary import segment_slices
from recgauge_server.statistics.paired import Paired, SharedUsers, on_shared_users
from recgauge_server.statistics.sample import Average, Sample
from recgauge_server.statistics.standing_out import standing_out
from recgauge_server.statistics.units import Unit

Pair = tuple[str, str]


def views_of(
    measured: Mapping[str, Measurement],
    whole: Mapping[str, Sample],
    segments: Sequence[Segments],
    pairs: Sequence[Pair],
    confidence: float,
) -> dict[Pair, list[SecondLook]]:
    """The other views of each pair's difference on one metric.

    `measured` holds each system's evidence on all its users, and `whole` its sample on the shared ones.
    """
    views: dict[Pair, list[SecondLook]] = {pair: [] for pair in pairs}

    for average in _averages(measured):
        shared = on_shared_users(each_changed(measured, functools.partial(_averaged, average=average)))
        for control, system in pairs:
            contrast = Paired(shared[control], shared[system]).contrast(confidence)
            if contrast.users:
                views[control, system].append(SecondLook("average", average, contrast))
    for division in segments:
        by_segment = _samples_by_segment(measured, division)
        for pair in pairs:
            views[pair] += _segment_views(division.column, pair, whole, by_segment, confidence)
    return views


def _samples_by_segment(measured: Mapping[str, Measurement], division: Segments) -> Mapping[str, dict[str, Sample]]:
    """For each system: its sample in each segment that all the systems have, on their shared users."""
    parts = each_changed(
        measured, lambda each: {name: own.sample for name, own in segment_slices(each, division).items()}
    )
    shared = {name: SharedUsers() for name in division.names}
    for own in parts.values():
        shared = {name: users for name, users in shared.items() if name in own}
        for name, users in shared.items():
            users.add(own[name])
    return each_changed(parts, lambda own: {name: users.cut(own[name]) for name, users in shared.items()})


def _segment_views(
    column: str,
    pair: Pair,
    whole: Mapping[str, Sample],
    by_segment: Mapping[str, Mapping[str, Sample]],
    confidence: float,
) -> list[SecondLook]:
    """One pair's difference within each segment of one column, and how far each stands out from the others."""
    control, system = pair
    of_control, of_system, within = by_segment[control], by_segment[system], {}
    for name in of_control:
        paired = Paired(of_control[name], of_system[name])
        if (contrast := paired.contrast(confidence)).users:
            within[name] = paired, contrast
    tests = standing_out(Paired(whole[control], whole[system]), within)
    return [SecondLook("segment", name, contrast, column, tests.get(name)) for name, (_, contrast) in within.items()]


def _averages(measured: Mapping[str, Measurement]) -> list[Average]:
    """The ways in which a metric of predictions can be averaged; none if there is no choice."""
    first = next(iter(measured.values()))
    if first.metric.registered.first_input is not SCORED_PAIRS:
        return []
    if (weights := first.sample.weights) and weights.are_propensities:  # They repair only the global average.
        return []
    others: list[Average] = []
    if first.units.has_users:
        others.append("user")
    if first.units.list is Unit.LIST:
        others.append("list")
    if all(each.sample.item is not None for each in measured.values()):
        others.append("item")
    return ["global", *others] if others else []


def _averaged(measured: Measurement, average: Average) -> Sample:
    sample = measured.sample
    return sample if sample.average == average else dataclasses.replace(sample, average=average)


def with_shared_slices(measured: Mapping[str, Measurement]) -> Mapping[str, Measurement]:
    """Each system's measurement, with every slice cut to what the metric is defined for in all the systems."""
    first = next(iter(measured.values()))
    shared = {(column, code): SharedUsers() for column, codes in first.slices.items() for code in codes}
    if not shared:
        return measured
    for each in measured.values():
        for (column, code), users in shared.items():
            if code in each.slices[column]:
                users.add(each.slices[column][code].sample)

    def cut(each: Measurement) -> Measurement:
        slices = {column: dict(own) for column, own in each.slices.items()}
        for (column, code), users in shared.items():
            if own := slices[column].get(code):
                slices[column][code] = dataclasses.replace(own, sample=users.cut(own.sample))
        return dataclasses.replace(each, slices=slices)

    return each_changed(measured, cut)
