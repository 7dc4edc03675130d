"""Scores the baselines that stand beside a model, on the model's own users and rows."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs import baselines
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.inputs.systems import System, baseline_beside
from recgauge_server.metrics.job import Job, depth_of
from recgauge_server.metrics.measure import Measurement
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.slices import measure_with_slices
from recgauge_server.tables.kinds import Kind, TableKey

_Trials = Iterator[tuple[SystemInputs, Sequence[MetricRequest]]]
"""Each baseline's output, with the metrics to run on it."""


def score_baselines(
    data: FoldData, model: SystemInputs | None, measured: Mapping[tuple[System, str], Measurement], job: Job
) -> dict[tuple[System, str], Measurement]:
    """Each baseline's measurements. `measured` holds the model's, if there is a model."""
    found = {}
    for inputs, metrics in itertools.chain(list_baselines(data, model, job), _of_predictions(data, model, job)):
        for metric in metrics:
            try:
                own = measure_with_slices(metric, inputs, job.slicers)
            except CallError as error:
                if model and error.reason != Reason.PLUGIN_FAILED:
                    continue  # The metric reads what only a model gives, such as its confidence.
                if error.table in _own_tables(inputs):
                    raise _unsuitable(metric, error) from None
                raise
            if model:
                own = own.among(measured[model.system, metric.text].eligibility.usable_rows > 0)
            found[inputs.system, metric.text] = own
    return found


def _own_tables(baseline: SystemInputs) -> set[str]:
    """The names of a baseline's outputs. The caller did not send them, and so cannot mend a fault in them."""
    keys = TableKey(Kind.BUILT_IN_BASELINE, baseline.system.name), baseline.perturbed.key(Kind.RECOMMENDATIONS)
    return set(map(str, keys))


def _unsuitable(metric: MetricRequest, error: CallError) -> CallError:
    problem = (
        f"The baselines cannot be scored on {quoted(metric.text)}, since they do not give what it reads. "
        "Send a model's recommendations or predictions, or leave the metric out."
    )
    return CallError(error.reason, problem)


def list_baselines(data: FoldData, model: SystemInputs | None, job: Job) -> _Trials:
    """The lists of each baseline, with the metrics to run on them."""
    with_cutoff = [metric for metric in job.on_lists if metric.k is not None]
    without_cutoff = [metric for metric in job.on_lists if metric.k is None]
    if without_cutoff and model and model.recommendations.table.raw.ranking:
        without_cutoff = []  # The model ranks all items, and no baseline makes lists that long.
    for metrics in filter(None, (with_cutoff, without_cutoff)):
        lengths: Integers
        if depth := depth_of(metrics):
            lengths = np.where(baselines.users_to_serve(data, model.recommendations if model else None), depth, 0)
        else:  # Without a cut-off, each list is as long as the model's.
            lengths = (model.recommendations if model else data.rows(TableKey(Kind.RECOMMENDATIONS))).groups.sizes
        for name in baselines.OF_LISTS:
            lists = baselines.baseline_lists(name, data, lengths)
            yield SystemInputs(data, depth, baseline_beside(name, job.systems), given_lists=lists), metrics


def _of_predictions(data: FoldData, model: SystemInputs | None, job: Job) -> _Trials:
    if not job.on_pairs:
        return
    wanted = model.pairs if model else baselines.all_test_rows(data)
    for name in baselines.OF_PREDICTIONS:
        if pairs := baselines.baseline_predictions(name, data, wanted):
            yield SystemInputs(data, None, baseline_beside(name, job.systems), given_pairs=pairs), job.on_pairs
