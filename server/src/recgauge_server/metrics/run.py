"""What scoring a job yields, over all its folds and users."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from recgauge_server.inputs.segments import Segments
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.provenance import TableSummary
from recgauge_server.results.segmentation import Segmentation
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.list_index import ListIndex


class BeforeAndAfter(NamedTuple):
    """One metric on a model's output and on its perturbed output, for the same users and rows."""

    before: Measurement
    after: Measurement


@dataclass(frozen=True)
class ScoringRun:
    """Every metric's evidence about every system, ready for the statistics."""

    job: Job
    measured: Mapping[tuple[System, str], Measurement]
    """The measurements, by system and metric text. A baseline lacks the metrics that it cannot be scored on.

    They may be packed, so read only those that you need, and do not hold many at once.
    """
    changes: Mapping[str, BeforeAndAfter]
    """The changes by metric text, if a perturbed output was scored."""
    lists: ListIndex
    items: Ids
    segments: Sequence[Segments]
    tables: Sequence[TableSummary]
    folds: int
    """The number of folds that were pooled; 0 without a `fold` column."""
    runs: Mapping[str, int] = field(default_factory=dict)
    """The number of training runs of each of the caller's systems, by its label."""

    @property
    def users(self) -> Ids:
        return self.lists.users

    @property
    def segmentations(self) -> list[Segmentation]:
        """How each entry of `segment_by` was understood."""
        found = []
        for each in self.segments:
            left_out = [text for (_, text), measured in self.measured.items() if not measured.is_divided_by(each)]
            found.append(Segmentation(each.column, each.kind, each.description, each.bins, [*dict.fromkeys(left_out)]))
        return found
