"""What a reply says about how each entry of `segment_by` was understood."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Bin:
    """A segment that holds the counts from `least` to `most`, both included. The last bin has no upper end."""

    segment: str
    least: int
    most: int | None


@dataclass(frozen=True)
class Segmentation:
    """One entry of `segment_by`."""

    column: str
    kind: str
    description: str
    bins: Sequence[Bin]
    metrics_left_out: Sequence[str]
    """The metrics that have no value in its segments, because they read nothing that it divides."""
