"""Gives a metric's evidence its weights, and refuses a metric that the call's weights cannot repair."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from recgauge_plugin import Evidence, Floats, UserSums, UserValues
from recgauge_server.arrays.grouping import pick
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.judgements import Judgements
from recgauge_server.inputs.kinds import RANKED_LISTS, SCORED_PAIRS
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.inputs.weights import pair_weights, row_weights, weighed_in_lists
from recgauge_server.metrics.registry import RegisteredMetric, Registry
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.syntax import option_in, parse
from recgauge_server.options.scoring import WeightSource
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.statistic import UNBOUNDED
from recgauge_server.statistics.weights import Weighed, Weights


def suited_to_weights(
    suggested: Sequence[RegisteredMetric], source: WeightSource, registry: Registry
) -> list[RegisteredMetric]:
    """The metrics to suggest in a call with weights, given those that would be suggested without them."""
    of_lists = []
    if any(metric.first_input is RANKED_LISTS for metric in suggested):
        weighing = [metric for metric in registry.metrics.values() if metric.declaration.weighs_hits]
        of_lists = [metric for metric in weighing if _needs_only_lists(metric)]
    of_pairs = [metric for metric in suggested if metric.first_input is SCORED_PAIRS]
    if source.gives_propensities:
        of_pairs = [metric for metric in of_pairs if metric.options["average"].default == "global"]
    if source is WeightSource.RANDOM_SAMPLE and of_pairs:
        return of_pairs
    return [*of_lists, *of_pairs]


def _needs_only_lists(metric: RegisteredMetric) -> bool:
    has_required_option = any(option.required for option in metric.options.values())
    return list(metric.inputs.values()) == [RANKED_LISTS] and not has_required_option


def prepared_for_weights(metric: MetricRequest, source: WeightSource) -> MetricRequest:
    """The metric as a call with weights scores it. One that can be seen not to take them is refused before any work."""
    registered = metric.registered
    if registered.first_input not in (RANKED_LISTS, SCORED_PAIRS):
        _refuse(metric, f"it does not score the test rows that {source} weighs. Ask for it in a call without {source}.")
    if not source.gives_propensities:
        return metric
    if registered.first_input is SCORED_PAIRS:
        if (average := metric.options["average"]) != "global":
            problem = (
                f"with average={average} it is a mean of ratios of a few rows each, which propensities leave biased."
            )
            _refuse(metric, f"{problem} Ask for {registered.name}(average=global).")
        return metric
    if source is WeightSource.RANDOM_SAMPLE:
        problem = "a random sample gives propensities by rating, which serve only metrics of predictions, such as rmse."
        _refuse(metric, f"{problem} For lists, use propensity_by or popularity_power.")
    _require_weighing_of_hits(metric, source)
    parts = parse(metric.text)
    arguments = parts.arguments if parts and parts.arguments else ()
    if "no_relevant" in {option_in(argument)[0].lower() for argument in arguments}:
        return metric
    # A user with nothing relevant on record may have relevant items that went unobserved. The other users' weights
    # stand for those, so leaving this user out would inflate the mean.
    return dataclasses.replace(metric, options={**metric.options, "no_relevant": "zero_untested"})


def _require_weighing_of_hits(metric: MetricRequest, source: WeightSource) -> None:
    if metric.registered.declaration.weighs_hits:
        return
    cutoff = f"@{metric.k}" if metric.k else ""
    what = "propensities" if source.gives_propensities else "weights that differ within a list"
    _refuse(
        metric,
        f"{what} can repair only a plain sum over hits, with no ideal list or count of a user's relevant items, and it "
        f"is not declared to be one. Ask for dcg{cutoff}, precision{cutoff} or pooled_recall{cutoff} instead.",
    )


def with_weights(metric: MetricRequest, evidence: Evidence, sample: Sample, first_input: Any, data: FoldData) -> Sample:
    """The metric's sample with the call's weights. An entry of weight 0 is left out, as if it had not been sent."""
    source = data.options.weight_source
    assert source is not None
    if isinstance(first_input, JoinedPairs):
        weights = pair_weights(first_input, data)
    elif not isinstance(evidence, UserValues | UserSums):
        _refuse(metric, f"it describes all the lists together, which takes no weights. Ask for it without {source}.")
    elif weighed_in_lists(data) is Weighed.HITS:
        return _with_weighted_hits(metric, evidence, sample, first_input.judgements, source)
    else:
        weights = Weights(Weighed.LISTS, _list_weights(metric, sample, first_input.judgements, data))
    if sample.statistic.weighted(sample.columns, weights.values) is None:
        problem = "it is built on the rows' ranks, which have no weighted form here. Ask for pearson, auc or a loss"
        _refuse(metric, f"{problem} such as rmse instead, or leave out {source}.")
    weighted = dataclasses.replace(sample, weights=weights)
    return weighted if weights.values.all() else weighted.take(np.flatnonzero(weights.values))


def _list_weights(metric: MetricRequest, sample: Sample, judgements: Judgements, data: FoldData) -> Floats:
    """The weight of each of the sample's lists, which all its test rows share."""
    test = judgements.test
    if not test.groups.sizes[sample.user].all():
        problem = "with no_relevant=zero_untested it scores lists that have no test row, and so no weight."
        _refuse(metric, f"{problem} Ask for it with no_relevant=zero.")
    return pick(row_weights(test.table, data), test.source)[test.groups.starts[sample.user]]


def _with_weighted_hits(
    metric: MetricRequest, evidence: Evidence, sample: Sample, judgements: Judgements, source: WeightSource
) -> Sample:
    """The sample of a metric that has weighed its hits itself, with what the interval needs to know of the weights."""
    if isinstance(evidence, UserSums) and sample.average == "user" and source.gives_propensities:
        _refuse(metric, "with average=user it is a mean of ratios, which propensities leave biased. Leave out average.")
    groups, weights = judgements.relevant.groups, judgements.weights
    assert weights is not None
    of_hits = np.column_stack([groups.sizes, groups.total(weights**2), groups.reduce(np.maximum, weights, 0.0)])
    described = Weights(Weighed.HITS, groups.total(weights), of_hits, source.gives_propensities)
    return dataclasses.replace(sample, weights=described.take(sample.user), best=None)


def bounds_under_weights(metric: MetricRequest, evidence: Evidence, data: FoldData) -> tuple[float, float]:
    """The bounds of the metric's values. A sum of weighted hits can pass those that it has without weights."""
    bounds = metric.registered.declaration.bounds
    is_mean_of_lists = isinstance(evidence, UserValues) and metric.registered.first_input is RANKED_LISTS
    if not is_mean_of_lists or weighed_in_lists(data) is Weighed.LISTS:
        return bounds
    return (0.0, math.inf) if bounds[0] >= 0 else UNBOUNDED


def check_takes_weights(metric: MetricRequest, data: FoldData) -> None:
    """Refuse a metric of lists that does not weigh its hits, if the test rows turn out to call for that."""
    source = data.options.weight_source
    if source and metric.registered.first_input is RANKED_LISTS and weighed_in_lists(data) is Weighed.HITS:
        _require_weighing_of_hits(metric, source)


def needs_every_list(sample: Sample) -> bool:
    """Whether the value is a mean that is unbiased only if lists without any test row count too."""
    return sample.weights is not None and sample.weights.are_propensities and sample.statistic.skips_undefined


def _refuse(metric: MetricRequest, problem: str) -> NoReturn:
    raise CallError(Reason.UNSUITABLE_METRIC, f"{quoted(metric.text)}: {problem}")
