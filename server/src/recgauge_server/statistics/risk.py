"""The area under the risk-coverage curve, with each row's first-order influence summed by user."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Curve, Floats
from recgauge_server.grouping import Groups
from recgauge_server.statistics.statistic import Cells, Columns, Statistic
from recgauge_server.statistics.ties import Ties

_CURVE_POINTS = 100


@dataclass(frozen=True)
class RiskArea(Statistic):
    """The columns are losses and confidences.

    The row of rank r among n is in the last n - r + 1 means, so its loss has the weight 1/r + ... + 1/n.
    """

    def without(self, columns: Columns, cells: Cells) -> tuple[Floats, Floats]:
        losses, confidence = columns
        groups = cells.groups
        ties = Ties.of(-confidence, groups)
        rank, sizes = groups.places() + 1.0, ties.blocks.sizes
        weight = ties.blocks.total(special.digamma(groups.spread(groups.sizes) + 1.0) - special.digamma(rank)) / sizes
        totals = ties.totals(losses)
        area = ties.per_group.total(totals * weight) / groups.sizes
        # A row also pushes every less confident row one place down.
        pushed = totals / sizes * ties.blocks.total(1 / rank)
        after = ties.per_group.spread(ties.per_group.total(pushed)) - ties.below(pushed)
        influence = losses * ties.per_row(weight) - ties.per_row(after)
        influence -= groups.spread(groups.total(influence) / groups.sizes)
        return area, cells.of_group(area) - cells.rows.total(influence) / np.where(
            cells.rows_left, cells.rows_left, np.nan
        )

    def curves(self, columns: Columns) -> Sequence[Curve]:
        losses, confidence = columns
        ties = Ties.of(-confidence, Groups(np.array([0, len(losses)])))
        kept = np.unique(np.ceil(np.linspace(0, len(losses), _CURVE_POINTS + 1)[1:]))
        totals = np.interp(kept, ties.blocks.offsets, np.append(0, ties.totals(losses).cumsum()))
        return [
            Curve("risk_coverage", "share kept, most confident first", "mean loss", kept / len(losses), totals / kept)
        ]
