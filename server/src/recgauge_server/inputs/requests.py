"""What a model was asked for, whether or not it answered, and how its answers moved."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import compose, frozen, pick
from recgauge_server.inputs.catalog import items_in
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.pairs import JoinedPairs, SourceRows, refuse_conflicts
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.statistics.units import BY_USER, Units
from recgauge_server.tables.kinds import TARGET_ITEMS, TEST, Kind


@dataclass(frozen=True)
class Requests:
    """How much each user asked for, and how much the model answered.

    It implements `ListRequests` and `PredictionRequests`.
    """

    wanted: Integers
    predicted: Integers
    units: Units = BY_USER

    @property
    def served(self) -> Flags:
        return frozen(self.predicted > 0)

    @property
    def eligibility(self) -> Eligibility:
        return Eligibility(self.wanted, self.wanted, np.zeros(len(self.wanted), bool))


def list_requests(inputs: SystemInputs) -> Requests:
    return Requests(inputs.data.rows(TEST).groups.sizes, inputs.recommendations.groups.sizes)


def prediction_requests(inputs: SystemInputs) -> Requests:
    pairs = inputs.predicted_pairs
    return Requests(frozen(pairs.wanted), pairs.groups.sizes, pairs.units)


@dataclass(frozen=True)
class Changes:
    """The predictions for the same pairs, before and after a perturbation. It implements `PredictionChanges`."""

    pairs: JoinedPairs
    before: Floats
    after: Floats


def prediction_changes(inputs: SystemInputs) -> Changes:
    """The pairs that were predicted both before and after a perturbation.

    Fake users are not in the original predictions, so they drop out of the join.
    """
    original, perturbed = inputs.output(Kind.PREDICTIONS), inputs.perturbed.output(Kind.PREDICTIONS)
    for rows in (original, perturbed):
        refuse_conflicts(rows)
    original = original.without(original.repeated)
    if inputs.data.has(TARGET_ITEMS):
        original = original.take(np.flatnonzero(items_in(inputs.data, TARGET_ITEMS).contains[original.item]))
    found, at = original.join(perturbed)
    both = original.take(found)
    sources = SourceRows(original.table, both.source), SourceRows(perturbed.table, compose(perturbed.source, at))
    before, after = (
        pick(each.table["prediction"].numbers_or_nan, each.rows) if len(both) else np.empty(0) for each in sources
    )
    known = ~np.isnan(before + after)
    pairs = JoinedPairs(both.groups, both.item, sources[1], sources[0], None, original.groups.sizes).keep(known)
    return Changes(pairs, frozen(before[known]), frozen(after[known]))
