"""A sample's estimate: the interval that suits it, widened for any training runs."""

import dataclasses

from recgauge_server.statistics.intervals import Estimate, usual_estimate, widened_for_runs
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.weighted import padded_estimate


def estimate(sample: Sample, confidence: float) -> Estimate:
    """The sample's value, with an interval that allows for which users happened to be sampled."""
    result = (padded_estimate if sample.is_weighted_across_users else usual_estimate)(sample, confidence)
    if sample.fit.runs:
        result = widened_for_runs(result, sample.fit, sample.bounds, confidence)
    if sample.statistic.grows_with_users and result.value is not None:
        return dataclasses.replace(result, at_users=len(sample.fit.scored), counted_in=sample.units.list)
    return result
