"""Pearson's correlation of values, and Spearman's correlation of ranks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Floats
from recgauge_server.arrays.grouping import Groups
from recgauge_server.statistics.statistic import Cells, Columns, Statistic
from recgauge_server.statistics.ties import Ties

# What is left of a variance after a subtraction is rounding error below this share of it.
_CANCELLED = 1e-12


def _standardised(values: Floats, groups: Groups) -> Floats:
    """The values, centred and scaled within each group, so that sums of squares neither cancel nor overflow."""
    span = groups.reduce(np.maximum, values, 0.0) - groups.reduce(np.minimum, values, 0.0)
    centred = values - groups.spread(groups.total(values) / groups.sizes)
    return centred / groups.spread(np.where(span > 0, span, np.nan))


class LinearCorrelation(Statistic):
    """Pearson's correlation of two columns. A third column holds the rows' weights.

    Leaving a user out is exact: their sums are subtracted from the totals.
    """

    def weighted(self, columns: Columns, weights: Floats) -> tuple[Statistic, Columns]:
        return self, [*columns, weights]

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        x, y = (_standardised(column, cells.groups) for column in columns[:2])
        terms: Columns = (x, y, x * x, y * y, x * y)
        count: NDArray[Any] = cells.groups.sizes
        count_left: NDArray[Any] = cells.rows_left
        if len(columns) > 2:
            terms, count = [term * columns[2] for term in terms], cells.groups.total(columns[2])
            count_left = cells.of_group(count) - cells.rows.total(columns[2])
        own = [cells.rows.total(term) for term in terms]
        whole = [cells.per_group.total(total) for total in own]
        rest = [cells.of_group(total) - part for total, part in zip(whole, own, strict=True)]
        floors = [_CANCELLED * cells.of_group(squares) for squares in whole[2:4]]
        return _from_sums(count, whole, [0.0, 0.0]), _from_sums(count_left, rest, floors)


def _from_sums(count: Floats | np.ndarray, sums: Columns, floors: list[float] | Columns) -> Floats:
    """The correlation, from the sums of x, y, x², y² and xy. It is NaN where x or y varies no more than its floor."""
    x, y, xx, yy, xy = sums
    variation_x, variation_y = xx - x * x / count, yy - y * y / count
    value = (xy - x * y / count) / np.sqrt(variation_x * variation_y)
    return np.where((variation_x > floors[0]) & (variation_y > floors[1]), np.clip(value, -1, 1), np.nan)


class RankCorrelation(Statistic):
    """Spearman's correlation of two columns.

    Leaving a user out is approximate, to first order: a row adds its own product of ranks, and also moves the ranks of
    all the others.
    """

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        groups = cells.groups
        count = groups.spread(groups.sizes)
        by_x, by_y = (Ties.of(column, groups) for column in columns)
        # Mid-ranks, centred and scaled to (-1/2, 1/2).
        x, y = (ties.per_row(ties.below(ties.blocks.sizes)) / count - 0.5 for ties in (by_x, by_y))

        def moment(a: Floats, by_a: Ties, b: Floats, by_b: Ties) -> tuple[Floats, Floats]:
            """The mean of a * b in each group, and each row's influence on it."""
            mean = groups.total(a * b) / groups.sizes
            shifts = by_a.per_row(by_a.below(by_a.totals(b))) + by_b.per_row(by_b.below(by_b.totals(a)))
            return mean, a * b - shifts / count - 3 * groups.spread(mean)

        xy, on_xy = moment(x, by_x, y, by_y)
        xx, on_xx = moment(x, by_x, x, by_x)
        yy, on_yy = moment(y, by_y, y, by_y)
        value = np.clip(xy / np.sqrt(xx * yy), -1, 1)
        influence = on_xy / groups.spread(np.sqrt(xx * yy))
        influence -= groups.spread(value / 2) * (on_xx / groups.spread(xx) + on_yy / groups.spread(yy))
        rest = cells.of_group(value) - cells.rows.total(influence) / cells.rows_left
        varied = _varies_without(columns[0], cells) & _varies_without(columns[1], cells)
        return value, np.where(varied, rest, np.nan)


def _varies_without(values: Floats, cells: Cells) -> Flags:
    """For each cell, whether the values of its group still vary once the cell is left out."""
    self_correlation = LinearCorrelation().without([values, values], cells)[1]
    return ~np.isnan(self_correlation)
