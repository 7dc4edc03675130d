"""Scores what stands beside a model: the baselines, and the same model after a perturbation."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs import baselines
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.kinds import PERTURBED_LISTS
from recgauge_server.inputs.shared_rows import shared_rows
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.job import Job, depth_of
from recgauge_server.metrics.measure import measure
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.run import BeforeAndAfter
from recgauge_server.scoring.merging import Scores
from recgauge_server.tables.kinds import Kind, TableKey


def score_changes(scores: Scores, model: SystemInputs, job: Job) -> None:
    """On the users and rows that both outputs cover. Fake users are not in the original, so they are left out."""
    perturbed = model.perturbed
    for metric in job.on_lists if perturbed.sent(Kind.RECOMMENDATIONS) else ():
        if PERTURBED_LISTS not in metric.registered.inputs.values():
            before, after = scores.measured[model.system, metric.text], measure(metric, perturbed)
            both = (before.eligibility.usable_rows > 0) & (after.eligibility.usable_rows > 0)
            scores.changes[metric.text] = BeforeAndAfter(
                before.among(both),
                after.among(both),
            )
    if job.on_pairs and perturbed.sent(Kind.PREDICTIONS):
        original = dataclasses.replace(model)
        original.pairs, perturbed.pairs = shared_rows([model.pairs, perturbed.pairs], len(model.data.coded.items))
        for metric in job.on_pairs:
            scores.changes[metric.text] = BeforeAndAfter(measure(metric, original), measure(metric, perturbed))


def score_baselines(scores: Scores, data: FoldData, model: SystemInputs | None, job: Job) -> None:
    for inputs, metrics in _baseline_scenes(data, model, job):
        for metric in metrics:
            try:
                measured = measure(metric, inputs)
            except CallError as error:
                if model and error.reason != Reason.PLUGIN_FAILED:
                    continue  # The metric reads what only a model gives, such as its confidence.
                raise
            if model:
                measured = measured.among(scores.measured[model.system, metric.text].eligibility.usable_rows > 0)
            scores.measured[inputs.system, metric.text] = measured


def _baseline_scenes(
    data: FoldData, model: SystemInputs | None, job: Job
) -> Iterator[tuple[SystemInputs, Sequence[MetricRequest]]]:
    cut, whole = ([metric for metric in job.on_lists if (metric.k is None) == uncut] for uncut in (False, True))
    for metrics in filter(None, (cut, whole)):
        lengths: Integers
        if depth := depth_of(metrics):
            lengths = baselines.users_to_serve(data, model.recommendations if model else None) * np.int64(depth)
        else:  # Without a cut-off, each list is as long as the model's.
            lengths = (model.recommendations if model else data.rows(TableKey(Kind.RECOMMENDATIONS))).groups.sizes
        for name in baselines.OF_LISTS:
            inputs = SystemInputs(data, depth, System(name, is_baseline=True))
            inputs.recommendations = baselines.baseline_lists(name, data, lengths)
            yield inputs, metrics
    for name in baselines.OF_PREDICTIONS if job.on_pairs else ():
        if pairs := baselines.baseline_predictions(name, data, model.pairs if model else baselines.all_test_rows(data)):
            inputs = SystemInputs(data, None, System(name, is_baseline=True))
            inputs.pairs = pairs
            yield inputs, job.on_pairs
