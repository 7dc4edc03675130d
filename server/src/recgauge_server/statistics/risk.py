"""The area under the risk-coverage curve, which plots the mean loss of the most confident predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Curve, Floats
from recgauge_server.arrays.grouping import Groups
from recgauge_server.statistics.statistic import Cells, Columns, Statistic
from recgauge_server.statistics.ties import Ties

_CURVE_POINTS = 100


@dataclass(frozen=True)
class RiskArea(Statistic):
    """The mean over k of the mean loss of the k most confident rows. The columns are losses and confidences.

    The row of rank r among n is in the last n - r + 1 means, so its loss has the weight 1/r + ... + 1/n. Leaving out
    one row is exact. The effects of a user's rows are added up, which is right to first order.
    """

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        losses, confidence = columns
        groups = cells.groups
        ties = Ties.of(-confidence, groups)
        rank, sizes, rows = groups.places() + 1.0, ties.blocks.sizes, groups.spread(groups.sizes)
        weights = special.digamma(rows + 1.0) - special.digamma(rank)
        totals, weight = ties.totals(losses), ties.blocks.total(weights)
        weighted = totals / sizes * weight
        area = ties.per_group.total(weighted) / groups.sizes
        # Without a row, its ties give up their last place, later rows move up, and every weight loses its 1/n.
        mean_weight_left = (weight - weights[ties.blocks.offsets[1:] - 1]) / np.maximum(sizes - 1, 1)
        moved = totals / sizes * ties.blocks.total(1 / np.maximum(rank - 1, 1))
        later = ties.per_group.spread(ties.per_group.total(moved)) - ties.below(moved) - moved / 2
        lost = (
            ties.per_row(weighted - totals * mean_weight_left - later)
            + losses * ties.per_row(mean_weight_left)
            + (groups.spread(groups.total(losses)) - losses) / rows
        )
        change = cells.rows.total(lost - groups.spread(area))
        return area, cells.of_group(area) - change / np.where(cells.rows_left, cells.rows_left, np.nan)

    def curves(self, columns: Columns) -> Sequence[Curve]:
        losses, confidence = columns
        ties = Ties.of(-confidence, Groups(np.array([0, len(losses)])))
        kept = np.unique(np.ceil(np.linspace(0, len(losses), _CURVE_POINTS + 1)[1:]))
        totals = np.interp(kept, ties.blocks.offsets, np.append(0, ties.totals(losses).cumsum()))
        return [
            Curve("risk_coverage", "share kept, most confident first", "mean loss", kept / len(losses), totals / kept)
        ]
