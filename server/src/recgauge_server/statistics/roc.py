"""The area under the ROC curve, with DeLong's placements summed by user."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from recgauge_plugin import Curve, Floats
from recgauge_server.grouping import Groups
from recgauge_server.statistics.statistic import Cells, Columns, Statistic
from recgauge_server.statistics.ties import Ties

_CURVE_POINTS = 200


@dataclass(frozen=True)
class RocArea(Statistic):
    """The columns are labels and scores."""

    _sorted: list[tuple[Floats, Ties]] = field(default_factory=list, compare=False)

    def _ties(self, scores: Floats, groups: Groups) -> Ties:
        """The value and the curve share one sort of all the rows, which is most of their cost."""
        if len(groups) > 1:
            return Ties.of(scores, groups)
        if not self._sorted or self._sorted[0][0] is not scores:
            self._sorted[:] = [(scores, Ties.of(scores, groups))]
        return self._sorted[0][1]

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        labels, scores = columns
        ties = self._ties(scores, cells.groups)
        positives = ties.totals(labels)
        negatives = ties.blocks.sizes - positives
        all_positives, all_negatives = ties.per_group.total(positives), ties.per_group.total(negatives)
        negatives_below = ties.below(negatives)
        area = ties.per_group.total(positives * negatives_below) / (all_positives * all_negatives)

        # A positive row's placement is the share of negatives below it; a negative's, of positives above it.
        placement = np.empty(len(labels))
        placement[ties.order] = np.where(
            labels.take(ties.order),
            ties.blocks.spread(negatives_below / ties.per_group.spread(all_negatives)),
            ties.blocks.spread(1 - ties.below(positives) / ties.per_group.spread(all_positives)),
        )
        placement -= cells.groups.spread(area)
        own_positives = cells.rows.total(labels)
        positives_left = cells.of_group(all_positives) - own_positives
        negatives_left = cells.rows_left - positives_left
        change = cells.rows.total(placement * labels) / positives_left
        change += cells.rows.total(placement * ~labels) / negatives_left
        return area, np.where((positives_left > 0) & (negatives_left > 0), cells.of_group(area) - change, np.nan)

    def curves(self, columns: Columns) -> Sequence[Curve]:
        labels, scores = columns
        ties = self._ties(scores, Groups(np.array([0, len(scores)])))
        positives = ties.totals(labels)[::-1]
        found = np.concatenate([[0], np.cumsum(positives)])
        false = np.concatenate([[0], np.cumsum(ties.blocks.sizes[::-1] - positives)])
        if not found[-1] or not false[-1]:
            return []
        x, y = false / false[-1], found / found[-1]
        if len(x) > _CURVE_POINTS:
            # Evenly spaced along the curve, so that its steep start keeps its share of the points.
            kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, _CURVE_POINTS)))
            x, y = x[kept], y[kept]
        return [Curve("roc", "false positive rate", "true positive rate", x, y)]
