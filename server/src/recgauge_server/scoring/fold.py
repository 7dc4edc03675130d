"""Runs the metrics on every system in one fold, and gathers what the checks need to know of it."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

import numpy as np

from recgauge_server.arrays import parallel
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.impressions import refuse_other_impressions
from recgauge_server.inputs.shared_rows import shared_rows
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.inputs.systems import System
from recgauge_server.inputs.weights import refuse_unequal_weights, refuse_weights_unlike_test
from recgauge_server.metrics.job import Job, depth_of
from recgauge_server.metrics.measure import Measurement, build_inputs
from recgauge_server.metrics.slices import measure_with_slices
from recgauge_server.scoring.baselines import score_baselines
from recgauge_server.scoring.changes import score_changes
from recgauge_server.scoring.gathering import gather_fold
from recgauge_server.scoring.merging import Scores, merged_runs
from recgauge_server.scoring.runs import refuse_unequal_runs, run_counts
from recgauge_server.tables.kinds import TEST


def score_fold(data: FoldData, job: Job) -> Scores:
    """Every system's scores in one fold, over all its training runs."""
    counts = run_counts(data.folds.runs, job)
    most = max(counts.values(), default=1)
    if most == 1:
        return _score_run(data, job, dict.fromkeys(job.systems))
    for system, count in counts.items():
        if count > 1:
            refuse_unequal_runs(data, system, count)
    # A system with fewer runs takes part with one of them again, so that all are always scored on the same ground.
    each_turn = [
        {system: turn % count if count > 1 else None for system, count in counts.items()} for turn in range(most)
    ]
    return merged_runs([_score_run(data, job, runs) for runs in each_turn])


def _score_run(data: FoldData, job: Job, runs: Mapping[System, int | None]) -> Scores:
    """The scores of one run of each system."""
    systems = _with_shared_pairs(
        [SystemInputs(data, depth_of(job.on_lists), system, run) for system, run in runs.items()], job
    )
    if job.options.is_impression_log and (len(systems) > 1 or systems[0].run is not None):
        for inputs in systems:
            refuse_other_impressions(inputs.recommendations, data.rows(TEST))
            refuse_weights_unlike_test(inputs.recommendations, data)
    scores = Scores()
    for inputs in systems:
        for metric, measured in zip(job.metrics, _measure_all(inputs, job), strict=True):
            scores.measured[inputs.system, metric.text] = measured
    scores.gathered = gather_fold(data, systems, scores.measured, job)
    if len(systems) > 1:
        for metric in job.on_lists:
            scores.measured |= _on_shared_users(scores, job.systems, metric.text)
    model = systems[0] if systems else None
    if job.options.baselines:
        scores.measured |= score_baselines(data, model, scores.measured, job)
    if model and not job.is_comparison:
        scores.changes = score_changes(model, scores.measured, job)
    return scores


def _measure_all(inputs: SystemInputs, job: Job) -> list[Measurement]:
    # The first goes alone, since it builds the inputs that the others share.
    measure = functools.partial(measure_with_slices, inputs=inputs, slicers=job.slicers)
    first = measure(job.metrics[0])
    return [first, *parallel.each(measure, job.metrics[1:], inputs.data.coded.rows_in_all)]


def _with_shared_pairs(systems: list[SystemInputs], job: Job) -> list[SystemInputs]:
    """The same systems, each left with the test rows that all of them predicted."""
    if len(systems) < 2 or not job.on_pairs:
        return systems
    for inputs in systems:
        build_inputs(job.on_pairs[0], inputs)  # So that a missing table is reported with the metric that needs it.
    kept = shared_rows([inputs.pairs for inputs in systems], len(systems[0].data.coded.items))
    refuse_unequal_weights(kept, systems[0].data)
    return [dataclasses.replace(inputs, given_pairs=pairs) for inputs, pairs in zip(systems, kept, strict=True)]


def _on_shared_users(scores: Scores, systems: Sequence[System], metric: str) -> dict[tuple[System, str], Measurement]:
    """One metric of every system, on the users whom all of them can be scored on. Under no_list=skip those differ."""
    measured = {(system, metric): scores.measured[system, metric] for system in systems}
    shared = np.logical_and.reduce([each.eligibility.usable_rows > 0 for each in measured.values()])
    return {key: each.among(shared) for key, each in measured.items()}
