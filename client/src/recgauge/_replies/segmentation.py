"""How each entry of `segment_by` was understood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge._replies.fields import fields
from recgauge.v1.evaluate_pb2 import Provenance


@dataclass(frozen=True)
class Segmentation:
    """One entry of `segment_by`. The fields are those of the Segmentation message."""

    column: str
    kind: str
    description: str
    bins: Mapping[str, tuple[int, int | None]]
    """If the segments are bins of a count: each one's lowest and highest count. The last has no highest."""
    metrics_left_out: Sequence[str]


def segmentations(provenance: Provenance) -> dict[str, Segmentation]:
    return {
        each.column: Segmentation(
            **fields(each, but=("bins",)), bins={own.segment: (own.least, fields(own)["most"]) for own in each.bins}
        )
        for each in provenance.segmentations
    }
