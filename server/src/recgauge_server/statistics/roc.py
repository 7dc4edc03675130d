"""The area under the ROC curve, with DeLong's placements summed by user."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Curve, Flags, Floats
from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import Groups
from recgauge_server.arrays.roc_kernels import count_positives, evenly_in_each_class, outscored
from recgauge_server.arrays.score_order import ByScore, by_score
from recgauge_server.statistics.statistic import Cells, Columns, Pooled, Statistic
from recgauge_server.statistics.ties import Ties

_CURVE_POINTS = 200
_MOST_THRESHOLDS = 10_000
_WORTH_DRAWING_EARLY = 50_000  # Rows. With fewer, a second sort costs less than curves that nobody asks for.


@dataclass(frozen=True)
class RocArea(Statistic):
    """The chance that a positive row scores above a negative one. The columns are labels and scores."""

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        return _areas_in_order(columns[0], _in_order(columns, cells), cells)

    def pooled(self, columns: Columns, cells: Cells) -> Pooled:
        if cells.groups.rows < _WORTH_DRAWING_EARLY:
            return super().pooled(columns, cells)
        ordered = _in_order(columns, cells)
        areas, curves = parallel.both(
            lambda: _areas_in_order(columns[0], ordered, cells), lambda: _curves_in_order(ordered), cells.groups.rows
        )
        (area,), rest = areas
        return Pooled(float(area), rest, curves)

    def weighted(self, columns: Columns, weights: Floats) -> tuple[Statistic, Columns]:
        return WeightedRocArea(), [*columns, weights]

    def curves(self, columns: Columns) -> Sequence[Curve]:
        whole = Groups(np.array([0, len(columns[0])]))
        return _curves_in_order(_in_order(columns, Cells(whole, whole)))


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


def _in_order(columns: Columns, cells: Cells) -> ByScore:
    return by_score(columns[1], np.ascontiguousarray(columns[0]), cells.rows.owners, cells.groups)


def _areas_in_order(labels: Flags, ordered: ByScore, cells: Cells) -> tuple[Floats, Floats]:
    """Each group's area, and for each cell the area without it. `labels` are in the rows' own order, not by score."""
    positives_below, negatives_below = outscored(cells.groups.offsets, *ordered, len(cells.rows)).T
    own_positives = count_positives(cells.rows.offsets, np.ascontiguousarray(labels))
    return _areas(cells, own_positives, cells.rows.sizes - own_positives, positives_below, negatives_below)


def _curves_in_order(ordered: ByScore) -> Sequence[Curve]:
    """The ROC curve of one group, if it has both classes. Its thresholds are evenly spaced in each class."""
    rows, positives = len(ordered.labels), int(np.count_nonzero(ordered.labels))
    if positives in (0, rows):
        return []
    steps = (count // _MOST_THRESHOLDS + 1 for count in (rows - positives, positives))
    thresholds = np.unique(ordered.keys[evenly_in_each_class(ordered.labels, *steps)])
    bands = Groups(np.append(np.searchsorted(ordered.keys, thresholds), rows))
    own_positives = count_positives(bands.offsets, ordered.labels)
    x, y = (np.append(0, np.cumsum(own[::-1])) for own in (bands.sizes - own_positives, own_positives))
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
