"""The same differences within segments, and under other ways of averaging."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Literal

from recgauge_server.inputs.kinds import SCORED_PAIRS
from recgauge_server.inputs.segments import Segments
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.differences import View
from recgauge_server.statistics.paired import Paired, on_shared_users
from recgauge_server.statistics.sample import Average, Sample
from recgauge_server.statistics.units import Unit

Pair = tuple[str, str]


def views_of(
    measured: Mapping[str, Measurement], segments: Sequence[Segments], pairs: Sequence[Pair], confidence: float
) -> dict[Pair, list[View]]:
    """The other views of each pair's difference on one metric. `measured` holds each system's, on all its users."""
    views: dict[Pair, list[View]] = {pair: [] for pair in pairs}

    def add(kind: Literal["segment", "average"], name: str, column: str, samples: Mapping[str, Sample]) -> None:
        shared = on_shared_users(samples)
        for control, system in pairs:
            contrast = Paired(shared[control], shared[system]).contrast(confidence)
            if contrast.users:
                views[control, system].append(View(kind, name, contrast, column))

    samples = {name: each.sample for name, each in measured.items()}
    for average in _averages(list(measured.values())):
        add("average", average, "", {name: _averaged(sample, average) for name, sample in samples.items()})
    for division in segments:
        parts = [sample.split(division.of_list, len(division.names)) for sample in samples.values()]
        for name, *within in zip(division.names, *parts, strict=True):
            add("segment", name, division.column, dict(zip(samples, within, strict=True)))
    return views


def _averages(measured: Sequence[Measurement]) -> list[Average]:
    """The ways in which a metric of predictions can be averaged; none if there is no choice."""
    if measured[0].metric.registered.first_input is not SCORED_PAIRS:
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
