"""Scores a model again after it was retrained on perturbed data."""

import dataclasses
from collections.abc import Mapping

from recgauge_server.inputs.kinds import PERTURBED_LISTS
from recgauge_server.inputs.shared_rows import shared_rows
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.inputs.systems import System
from recgauge_server.inputs.weights import refuse_unequal_weights
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.measure import Measurement, measure
from recgauge_server.metrics.run import BeforeAndAfter
from recgauge_server.tables.kinds import Kind


def score_changes(
    model: SystemInputs, measured: Mapping[tuple[System, str], Measurement], job: Job
) -> dict[str, BeforeAndAfter]:
    """Each metric on the users and rows that both outputs cover. That leaves out fake users, who are only in one."""
    perturbed, changes = model.perturbed, {}
    if perturbed.sent(Kind.RECOMMENDATIONS):
        for metric in job.on_lists:
            if PERTURBED_LISTS not in metric.registered.inputs.values():
                before, after = measured[model.system, metric.text], measure(metric, perturbed)
                both = (before.eligibility.usable_rows > 0) & (after.eligibility.usable_rows > 0)
                changes[metric.text] = BeforeAndAfter(before.among(both), after.among(both))
    if job.on_pairs and perturbed.sent(Kind.PREDICTIONS):
        own_pairs, perturbed_pairs = shared_rows([model.pairs, perturbed.pairs], len(model.data.coded.items))
        refuse_unequal_weights([own_pairs, perturbed_pairs], model.data)
        original = dataclasses.replace(model, given_pairs=own_pairs)
        retrained = dataclasses.replace(perturbed, given_pairs=perturbed_pairs)
        for metric in job.on_pairs:
            changes[metric.text] = BeforeAndAfter(measure(metric, original), measure(metric, retrained))
    return changes
