"""Statistics of whether pairs of rows have the same order in two columns, such as Kendall's tau."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays import kernels
from recgauge_server.arrays.grouping import Groups
from recgauge_server.statistics.statistic import Cells, Columns, Statistic
from recgauge_server.statistics.ties import Ties


@dataclass(frozen=True)
class Concordance(Statistic):
    """`finish` of four counts of pairs: concordant, discordant, tied in x alone, and tied in y alone.

    The columns are x and y. Leaving a user out is exact.
    """

    finish: Callable[..., Floats]

    def within(self, columns: Columns, groups: Groups) -> Floats:
        return self.finish(*(groups.total(count) / 2 for count in _partners(columns, groups)))

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        own = [cells.rows.total(count) for count in _partners(columns, cells.groups)]
        whole = [cells.per_group.total(count) / 2 for count in own]
        if len(cells.rows) < cells.rows.rows:
            # A pair within one cell was counted at both its rows.
            inner = _partners(columns, cells.rows)
            own = [count - cells.rows.total(twice) / 2 for count, twice in zip(own, inner, strict=True)]
        rest = (cells.of_group(total) - part for total, part in zip(whole, own, strict=True))
        return self.finish(*whole), self.finish(*rest)


def _partners(columns: Columns, groups: Groups) -> list[Integers]:
    """Four counts for each row, of the other rows in its group.

    They count those that are concordant with it, discordant, tied in x alone, and tied in y alone.
    """
    by_x, by_y = (Ties.of(column, groups) for column in columns)
    x, y = by_x.codes(), by_y.codes()
    same = Ties.of(y.take(by_x.order), by_x.blocks)
    tied_in_both = np.empty(len(x), np.int64)
    tied_in_both[by_x.order] = same.row_sizes()
    tied_in_x, tied_in_y = by_x.row_sizes() - tied_in_both, by_y.row_sizes() - tied_in_both

    # Codes rise from group to group, so these counts include every row of the other groups.
    concordant = np.empty(len(x), np.int64)
    rising, falling = by_x.order, by_x.order[::-1]
    concordant[rising] = kernels.count_below_both(x[rising], y[rising])
    concordant[falling] += kernels.count_below_both(-x[falling], len(y) - 1 - y[falling])
    count = groups.spread(groups.sizes)
    concordant -= len(x) - count
    return [concordant, count - concordant - tied_in_x - tied_in_y - tied_in_both, tied_in_x, tied_in_y]
