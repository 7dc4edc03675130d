"""The same differences within segments, and under other ways of averaging."""

import dataclasses
from collections.abc import Mapping, Sequence

from recgauge_server.inputs.kinds import SCORED_PAIRS
from recgauge_server.inputs.segments import Segments
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.differences import View
from recgauge_server.scoring.summary import segment_slices
from recgauge_server.statistics.paired import Paired, on_shared_users
from recgauge_server.statistics.sample import Average, Sample
from recgauge_server.statistics.standing_out import standing_out
from recgauge_server.statistics.units import Unit

Pair = tuple[str, str]


def views_of(
    measured: Mapping[str, Measurement], segments: Sequence[Segments], pairs: Sequence[Pair], confidence: float
) -> dict[Pair, list[View]]:
    """The other views of each pair's difference on one metric. `measured` holds each system's, on all its users."""
    views: dict[Pair, list[View]] = {pair: [] for pair in pairs}

    samples = {name: each.sample for name, each in measured.items()}
    for average in _averages(list(measured.values())):
        shared = on_shared_users({name: _averaged(sample, average) for name, sample in samples.items()})
        for control, system in pairs:
            contrast = Paired(shared[control], shared[system]).contrast(confidence)
            if contrast.users:
                views[control, system].append(View("average", average, contrast))
    for division in segments:
        whole, by_segment = on_shared_users(samples), _samples_by_segment(measured, division)
        for pair in pairs:
            views[pair] += _segment_views(division.column, pair, whole, by_segment, confidence)
    return views


def _samples_by_segment(measured: Mapping[str, Measurement], division: Segments) -> dict[str, dict[str, Sample]]:
    """For each segment that all the systems have: each one's sample, on their shared users."""
    parts = {system: segment_slices(each, division) for system, each in measured.items()}
    return {
        name: on_shared_users({system: own[name].sample for system, own in parts.items()})
        for name in division.names
        if all(name in own for own in parts.values())
    }


def _segment_views(
    column: str,
    pair: Pair,
    whole: Mapping[str, Sample],
    by_segment: Mapping[str, Mapping[str, Sample]],
    confidence: float,
) -> list[View]:
    """One pair's difference within each segment of one column, and how far each stands out from the others."""
    control, system = pair
    within = {}
    for name, samples in by_segment.items():
        paired = Paired(samples[control], samples[system])
        if (contrast := paired.contrast(confidence)).users:
            within[name] = paired, contrast
    tests = standing_out(Paired(whole[control], whole[system]), within)
    return [View("segment", name, contrast, column, tests.get(name)) for name, (_, contrast) in within.items()]


def _averages(measured: Sequence[Measurement]) -> list[Average]:
    """The ways in which a metric of predictions can be averaged; none if there is no choice."""
    if measured[0].metric.registered.first_input is not SCORED_PAIRS:
        return []
    if (weights := measured[0].sample.weights) and weights.are_propensities:  # They repair only the global average.
        return []
    others: list[Average] = []
    if measured[0].units.has_users:
        others.append("user")
    if measured[0].units.list is Unit.LIST:
        others.append("list")
    if all(each.sample.item is not None for each in measured):
        others.append("item")
    return ["global", *others] if others else []


def _averaged(sample: Sample, average: Average) -> Sample:
    return sample if sample.average == average else dataclasses.replace(sample, average=average)


def with_shared_slices(measured: Mapping[str, Measurement]) -> dict[str, Measurement]:
    """Each system's measurement, with every slice cut to what the metric is defined for in all the systems."""
    slices = {system: {column: dict(own) for column, own in each.slices.items()} for system, each in measured.items()}
    for column, codes in next(iter(measured.values())).slices.items():
        for code in codes:
            holders = {system: own[column] for system, own in slices.items() if code in own[column]}
            shared = on_shared_users({system: own[code].sample for system, own in holders.items()})
            for system, sample in shared.items():
                holders[system][code] = dataclasses.replace(holders[system][code], sample=sample)
    return {system: dataclasses.replace(each, slices=slices[system]) for system, each in measured.items()}
