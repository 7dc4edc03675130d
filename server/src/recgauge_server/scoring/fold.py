"""Runs the metrics on every system in one fold, and gathers what the checks need to know of it."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, MutableMapping, Sequence

import numpy as np

from recgauge_server.arrays import parallel
from recgauge_server.arrays.packing import OnDemand, Packer, each_built, places_of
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
from recgauge_server.scoring.gathering import gather_fold, gather_outputs
from recgauge_server.scoring.merging import Measurements, merged_runs
from recgauge_server.scoring.runs import refuse_unequal_runs, run_counts
from recgauge_server.scoring.sizing import outgrows_input
from recgauge_server.tables.kinds import TEST

_METRICS_AT_ONCE = 4


def score_fold(data: FoldData, job: Job) -> Measurements:
    """Every system's scores in one fold, over all its training runs."""
    counts = run_counts(data.folds.runs, job)
    most = max(counts.values(), default=1)
    packer = Packer() if outgrows_input(data.folds, job) else None
    if most == 1:
        return _score_run(data, job, dict.fromkeys(job.systems), packer)
    for system, count in counts.items():
        if count > 1:
            refuse_unequal_runs(_inputs(data, None, [(system, run) for run in range(count)], packer))
    # A system with fewer runs takes part with one of them again, so that all are always scored on the same rows.
    each_turn = [
        {system: turn % count if count > 1 else None for system, count in counts.items()} for turn in range(most)
    ]
    return merged_runs([_score_run(data, job, runs, packer) for runs in each_turn])


def _inputs(
    data: FoldData, depth: int | None, runs: Sequence[tuple[System, int | None]], packer: Packer | None
) -> Sequence[SystemInputs]:
    """The inputs of each run of a system. A call that packs its evidence holds none of them for longer than it must."""
    if packer is None:
        return [SystemInputs(data, depth, *each) for each in runs]
    return OnDemand(runs, lambda each: SystemInputs(data, depth, *each, is_transient=True))


def _score_run(data: FoldData, job: Job, runs: Mapping[System, int | None], packer: Packer | None) -> Measurements:
    """The scores of one run of each system. With a `packer`, they are held packed."""
    systems = _with_shared_pairs(_inputs(data, depth_of(job.on_lists), list(runs.items()), packer), job)
    if job.options.is_impression_log and (len(systems) > 1 or systems[0].run is not None):
        for inputs in systems:
            refuse_other_impressions(inputs.recommendations, data.rows(TEST))
            refuse_weights_unlike_test(inputs.recommendations, data)
    measurements, model = Measurements.held_by(packer), None
    for inputs in systems:
        for measured in _measure_all(inputs, job, _METRICS_AT_ONCE if packer else len(job.metrics)):
            measurements.measured[inputs.system, measured.metric.text] = measured
        measurements.gathered.update(gather_outputs(inputs, job))
        model = model or inputs
    measurements.gathered.update(gather_fold(data, systems, measurements.measured, job))
    if len(systems) > 1:
        for metric in job.on_lists:
            _cut_to_shared_users(measurements.measured, [(system, metric.text) for system in job.systems])
    if job.options.baselines:
        measurements.measured.update(score_baselines(data, model, measurements.measured, job))
    if model and not job.is_comparison:
        measurements.changes = score_changes(model, measurements.measured, job)
    return measurements


def _measure_all(inputs: SystemInputs, job: Job, at_once: int) -> Iterator[Measurement]:
    # The first goes alone, since it builds the inputs that the others share.
    measure = functools.partial(measure_with_slices, inputs=inputs, slicers=job.slicers)
    yield measure(job.metrics[0])
    for start in range(1, len(job.metrics), at_once):
        yield from parallel.each(measure, job.metrics[start : start + at_once], inputs.data.coded.rows_in_all)


def _with_shared_pairs(systems: Sequence[SystemInputs], job: Job) -> Sequence[SystemInputs]:
    """The same systems, each left with the test rows that all of them predicted."""
    if len(systems) < 2 or not job.on_pairs:
        return systems
    for inputs in systems:
        build_inputs(job.on_pairs[0], inputs)  # So that a missing table is reported with the metric that needs it.
    data = systems[0].data
    kept = shared_rows(each_built(systems, lambda inputs: inputs.pairs), len(data.coded.items))
    refuse_unequal_weights(kept, data)
    return each_built(places_of(systems), lambda place: dataclasses.replace(systems[place], given_pairs=kept[place]))


def _cut_to_shared_users(
    measured: MutableMapping[tuple[System, str], Measurement], keys: Sequence[tuple[System, str]]
) -> None:
    """Leave these measurements with the users whom all of them can be scored on. Under no_list=skip those differ."""
    usable = (each.eligibility.usable_rows > 0 for each in map(measured.__getitem__, keys))
    in_all = in_any = next(usable)
    for own in usable:
        in_all, in_any = in_all & own, in_any | own
    if not np.array_equal(in_all, in_any):
        for key in keys:
            measured[key] = measured[key].among(in_all)
