"""The plugin API: everything that a metric's author imports.

A metric is a function from inputs to evidence. Its annotations say which inputs it needs and which options
it takes. The engine turns the evidence into a value, an interval, segments and comparisons.

Throughout this package, "user" means whatever has one list. In a call with `list_by` that is a request, session or
basket, so "per user" means per list. The engine keeps a real user's lists together when it takes the interval.

    @metric(higher_is_better=True, bounds=(0.0, 1.0))
    def double_hit_rate(lists: RankedLists, k: int | None) -> UserValues:
        '''Share of users with at least two relevant items among their first k.'''
        return UserValues(lists.hit_counts(k) >= 2)

    @hookimpl
    def recgauge_metrics() -> list[Metric]:
        return [double_hit_rate]

The module is then named under the entry-point group `recgauge`.
"""

from recgauge_plugin.arrays import Flags, Floats, Integers, at_least
from recgauge_plugin.context import (
    Catalog,
    ItemDescriptions,
    ItemGroups,
    PerturbedLists,
    PrimitiveLists,
    TargetItems,
    Training,
)
from recgauge_plugin.declaration import Caution, Convention, Metric, Option, Unsuitable, metric
from recgauge_plugin.evidence import (
    Correlation,
    Curve,
    Evidence,
    Exposure,
    ExposureInequality,
    GroupExposure,
    GroupInequality,
    LabelledScores,
    PairOrders,
    RankedLosses,
    RowLosses,
    RowSums,
    UserSums,
    UserValues,
)
from recgauge_plugin.hooks import hookimpl
from recgauge_plugin.inputs import (
    GradedSlots,
    ListRequests,
    Lists,
    PredictionChanges,
    PredictionRequests,
    RankedLists,
    ScoredPairs,
    Slots,
)

__all__ = [
    "Catalog",
    "Caution",
    "Convention",
    "Correlation",
    "Curve",
    "Evidence",
    "Exposure",
    "ExposureInequality",
    "Flags",
    "Floats",
    "GradedSlots",
    "GroupExposure",
    "GroupInequality",
    "Integers",
    "ItemDescriptions",
    "ItemGroups",
    "LabelledScores",
    "ListRequests",
    "Lists",
    "Metric",
    "Option",
    "PairOrders",
    "PerturbedLists",
    "PredictionChanges",
    "PredictionRequests",
    "PrimitiveLists",
    "RankedLists",
    "RankedLosses",
    "RowLosses",
    "RowSums",
    "ScoredPairs",
    "Slots",
    "TargetItems",
    "Training",
    "Unsuitable",
    "UserSums",
    "UserValues",
    "at_least",
    "hookimpl",
    "metric",
]
