"""The same differences within segments and under other ways of averaging."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from recgauge_server.inputs.kinds import SCORED_PAIRS
from recgauge_server.inputs.segments import Segments
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.differences import View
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
