"""The area under the ROC curve, with DeLong's placements summed by user."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Curve, Floats
from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import Groups
from recgauge_server.arrays.roc_kernels import count_positives, outscored
from recgauge_server.arrays.score_order import by_score, sort_in_place
from recgauge_server.statistics.statistic import Cells, Columns, Statistic
from recgauge_server.statistics.ties import Ties

_CURVE_POINTS = 200
_MOST_THRESHOLDS = 10_000


@dataclass(frozen=True)
class RocArea(Statistic):
    """The chance that a positive row scores above a negative one. The columns are labels and scores."""

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        labels, scores = np.ascontiguousarray(columns[0]), columns[1]
        ordered = by_score(scores, labels, cells.rows.owners, cells.groups)
        positives_below, negatives_below = outscored(cells.groups.offsets, *ordered, len(cells.rows)).T
        own_positives = count_positives(cells.rows.offsets, labels)
        return _areas(cells, own_positives, cells.rows.sizes - own_positives, positives_below, negatives_below)

    def weighted(self, columns: Columns, weights: Floats) -> tuple[Statistic, Columns]:
        return WeightedRocArea(), [*columns, weights]

    def curves(self, columns: Columns) -> Sequence[Curve]:
        labels, scores = columns
        classes = parallel.each(scores.compress, (~labels, labels), len(labels))
        if not all(map(len, classes)):
            return []
        for own in classes:
            sort_in_place(own)
        thresholds = np.unique(np.concatenate([own[:: len(own) // _MOST_THRESHOLDS + 1] for own in classes]))[::-1]
        x, y = (np.append(0, len(own) - np.searchsorted(own, thresholds)) / len(own) for own in classes)
        return [_thinned(x, y)]


@dataclass(frozen=True)
class WeightedRocArea(Statistic):
    """The same, where a pair of rows counts by the product of their weights, which are the third column."""

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        labels, scores, weights = columns
        ties, positive, negative = Ties.of(scores, cells.groups), weights * labels, weights * ~labels
        positives_below = negative * ties.per_row(ties.below(ties.totals(positive)))
        negatives_below = positive * ties.per_row(ties.below(ties.totals(negative)))
        area, rest = _areas(cells, *map(cells.rows.total, (positive, negative, positives_below, negatives_below)))
        return area.clip(0, 1), rest

    def curves(self, columns: Columns) -> Sequence[Curve]:
        labels, scores, weights = columns
        if labels.all() or not labels.any():
            return []
        ties = Ties.of(scores, Groups(np.array([0, len(scores)])))
        x, y = (np.append(0, np.cumsum(ties.totals(weights * flags)[::-1])) for flags in (~labels, labels))
        return [_thinned(x / x[-1], y / y[-1])]


def _areas(
    cells: Cells, own_positives: Floats, own_negatives: Floats, positives_below: Floats, negatives_below: Floats
) -> tuple[Floats, Floats]:
    """Each group's area, and its area without each cell. Every array has a total for each cell.

    `positives_below` counts the pairs in which one of the cell's negatives outscores a positive, and the reverse.
    """
    positives, negatives = cells.per_group.total(own_positives), cells.per_group.total(own_negatives)
    area = cells.per_group.total(negatives_below) / (positives * negatives)

    # A positive row's placement is the share of negatives below it; a negative's, of positives above it.
    whole, positives, negatives = (cells.of_group(values) for values in (area, positives, negatives))
    change = (negatives_below / negatives - own_positives * whole) / (positives - own_positives)
    change += (own_negatives * (1 - whole) - positives_below / positives) / (negatives - own_negatives)
    return area, np.where((positives > own_positives) & (negatives > own_negatives), whole - change, np.nan)


def _thinned(x: Floats, y: Floats) -> Curve:
    if len(x) > _CURVE_POINTS:
        # Evenly spaced along the curve, so that its steep start keeps its share of the points.
        kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, _CURVE_POINTS)))
        x, y = x[kept], y[kept]
    return Curve("roc", "false positive rate", "true positive rate", x, y)
