"""Checks a metric's evidence about groups of items, and turns it into entries that the statistics work on."""

import operator

import numpy as np

from recgauge_plugin import Floats, GroupExposure, GroupInequality, Integers
from recgauge_server.inputs.item_groups import GroupedItems
from recgauge_server.inputs.slots import SlotArrays
from recgauge_server.metrics.callbacks import unmasked
from recgauge_server.metrics.guard import plugin_fault
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.statistics.group_exposure import Disparity, GroupGini
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.statistic import Statistic


def group_sample(metric: MetricRequest, evidence: GroupExposure | GroupInequality) -> Sample:
    """The sample of the evidence, with every user who has a slot or a relevant item in some group."""
    slots, groups = evidence.slots, evidence.groups
    relevant = evidence.relevant if isinstance(evidence, GroupExposure) else None
    if not (
        isinstance(slots, SlotArrays) and isinstance(groups, GroupedItems) and isinstance(relevant, SlotArrays | None)
    ):
        raise plugin_fault(metric, "must return slots and groups that come from its inputs.")
    weights = unmasked(evidence.weights).astype(np.float64)
    if weights.shape != slots.rank.shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise plugin_fault(metric, "must return in `weights` one finite number per slot, and none below 0.")

    statistic: Statistic = GroupGini(len(groups.names))
    if isinstance(evidence, GroupExposure):
        most_listed = max(operator.index(evidence.most_listed), 0)
        statistic = Disparity(groups.column, groups.names, groups.catalog_shares, most_listed)

    def sample(user: Integers, group: Integers, *amounts: Floats) -> Sample:
        return Sample(user, None, [group, *amounts], statistic, "global", metric.registered.declaration.bounds)

    user, group, exposure = groups.divided(slots, weights)
    if relevant is None:
        return sample(user, group, exposure)
    shown = sample(user, group, exposure, np.zeros(len(user)))
    user, group, relevance = groups.divided(relevant, np.ones(len(relevant.rank)))
    return Sample.joined([shown, sample(user, group, np.zeros(len(user)), relevance)])
