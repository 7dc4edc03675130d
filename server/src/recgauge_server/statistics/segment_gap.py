"""Whether a metric differs between segments, and how far apart the best and the worst of them are."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.statistics.all_pairs import AllPairs
from recgauge_server.statistics.fit import Fit
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.sample import Sample

LEAST_CLUSTERS = 20
"""A segment with fewer users, or clusters, takes no part. Its interval is not to be trusted far out in the tails."""


@dataclass(frozen=True)
class SegmentGap:
    """The distance between the best and the worst segment of a column, and the test of whether any segments differ."""

    column: str
    estimate: Estimate
    segments: int
    segments_left_out: int
    best: str | None = None
    worst: str | None = None
    p_value: float | None = None
    clearest_pair: Sequence[str] = ()
    """If the segments differ: the better and the worse segment of the pair that shows it most clearly."""


def segment_gap(
    column: str, samples: Mapping[str, Sample], higher_is_better: bool | None, confidence: float
) -> SegmentGap:
    """The gap between segments, from each one's sample of one metric. Segments may share users.

    For a metric with no better direction, the highest value counts as the best.
    """
    first = next(iter(samples.values()))
    if first.statistic.grows_with_users:
        reason = f"the value depends on a segment's number of {first.units.list}s"
        return SegmentGap(column, Estimate(None, reason=reason), 0, len(samples))
    usable = {name: sample for name, sample in samples.items() if can_take_part(sample.fit)}
    counts = len(usable), len(samples) - len(usable)
    if len(usable) < 2:
        reason = f"fewer than two segments have a value from {LEAST_CLUSTERS} {first.units.cluster}s"
        return SegmentGap(column, Estimate(None, reason=reason), *counts)

    names, pairs = list(usable), AllPairs.of(list(usable.values()))

    def best_first(pair: Integers) -> list[str]:
        highest_first = [names[each] for each in pair]
        return highest_first[::-1] if higher_is_better is False else highest_first

    # Of segments that are equal but for rounding, the first is named.
    is_highest, is_lowest = pairs.differences.min(axis=1) >= 0, pairs.differences.max(axis=1) <= 0
    best, worst = best_first(np.array([is_highest.argmax(), is_lowest.argmax()]))
    if not pairs.pooled_deviation:
        reason = f"no variation between {first.units.cluster}s"
        return SegmentGap(column, Estimate(float(pairs.differences.max()), reason=reason), *counts, best, worst)
    gap, clearest = pairs.gap(confidence)
    p_value = pairs.p_value(clearest, confidence) if gap.value else 1.0
    return SegmentGap(column, gap, *counts, best, worst, p_value, best_first(clearest) if gap.low else ())


def can_take_part(fit: Fit) -> bool:
    return not math.isnan(fit.value) and len(fit.users) >= LEAST_CLUSTERS and bool(np.isfinite(fit.influence).all())
