"""The metric that ranks the groups of an experiment."""

from collections.abc import Sequence
from dataclasses import dataclass

from recgauge_server.metrics.analysis import Analysis
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.selection import best_of_independent
from recgauge_server.statistics.statistic import UNBOUNDED


@dataclass(frozen=True)
class GroupRanking:
    """Implements `RankedMetric`, for groups that share no user."""

    analysis: Analysis

    def contrast(self, control: str, system: str) -> Contrast:
        return self.analysis.contrast(control, system)

    def unbiased_best(self, systems: Sequence[str], sign: int) -> float:
        return best_of_independent([self.analysis.estimate(group) for group in systems], sign)

    @property
    def bounds(self) -> tuple[float, float]:
        return (0.0, 1.0) if self.analysis.is_rate else UNBOUNDED
