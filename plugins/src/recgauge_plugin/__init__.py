"""What a metric's author imports.

A metric is a function from inputs to evidence. Its annotations say which inputs it needs and which options
it takes. The engine turns the evidence into a value, an interval, segments and comparisons.

    @metric(higher_is_better=True, bounds=(0.0, 1.0))
    def double_hit_rate(lists: RankedLists, k: int | None) -> UserValues:
        '''Share of users with at least two relevant items among their first k.'''
        return UserValues(lists.hit_counts(k) >= 2)

    @hookimpl
    def recgauge_metrics() -> list[Metric]:
        return [double_hit_rate]

The module is then named under the entry-point group `recgauge`.
"""

from recgauge_plugin.arrays import Flags, Floats, Integers
from recgauge_plugin.declaration import Caution, Convention, Metric, Option, Unsuitable, metric
from recgauge_plugin.evidence import (
    Correlation,
    Curve,
    Evidence,
    LabelledScores,
    PairOrders,
    RowLosses,
    RowSums,
    UserSums,
    UserValues,
)
from recgauge_plugin.hooks import hookimpl
from recgauge_plugin.inputs import GradedSlots, Lists, RankedLists, ScoredPairs, Slots

__all__ = [
    "Caution",
    "Convention",
    "Correlation",
    "Curve",
    "Evidence",
    "Flags",
    "Floats",
    "GradedSlots",
    "Integers",
    "LabelledScores",
    "Lists",
    "Metric",
    "Option",
    "PairOrders",
    "RankedLists",
    "RowLosses",
    "RowSums",
    "ScoredPairs",
    "Slots",
    "Unsuitable",
    "UserSums",
    "UserValues",
    "hookimpl",
    "metric",
]
