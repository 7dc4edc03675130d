"""Runs the metrics and the surveys on every system, fold by fold."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from recgauge_server.arrays import parallel
from recgauge_server.checks.facts import Facts
from recgauge_server.checks.leading_zeros import survey_ids
from recgauge_server.checks.side_tables import survey_side_tables
from recgauge_server.checks.split import survey_split
from recgauge_server.checks.suitability import survey_cautions
from recgauge_server.checks.survey import survey_lists, survey_predictions
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.shared_rows import shared_rows
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.inputs.systems import System
from recgauge_server.inputs.train_statistics import LAST_TRAIN_TIME, POPULARITY
from recgauge_server.metrics.job import Job, depth_of
from recgauge_server.metrics.measure import Measurement, build_inputs, measure
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.scoring.baselines import score_baselines, score_changes
from recgauge_server.scoring.merging import Scores
from recgauge_server.tables.events import Events
from recgauge_server.tables.kinds import TEST, TRAIN


def score_fold(data: FoldData, job: Job) -> Scores:
    scores = Scores()
    systems_inputs = [SystemInputs(data, depth_of(job.on_lists), system) for system in job.systems]
    if job.on_pairs:
        _survey_predictions(scores, systems_inputs, job)
    for inputs in systems_inputs:
        for metric, measured in zip(job.metrics, _measure_all(inputs, job.metrics), strict=True):
            scores.measured[inputs.system, metric.text] = measured
        if inputs.built_lists:
            scores.facts[inputs.system, "recommendations"] = survey_lists(inputs)
    for metric in job.on_lists if len(systems_inputs) > 1 else ():
        _keep_shared_users(scores, job.systems, metric.text)
    if job.options.baselines:
        score_baselines(scores, data, systems_inputs[0] if systems_inputs else None, job)
    if not job.is_comparison and systems_inputs:
        score_changes(scores, systems_inputs[0], job)
    if not data.fold:
        scores.facts[None, "side tables"] = survey_side_tables(data.coded)
        scores.facts[None, "ids"] = survey_ids(data.coded)
    if data.has(TRAIN) and data.has(TEST):
        scores.facts[None, "split"] = _survey_split(data)
    if data.folds.names and (first := next(iter(scores.measured.values()), None)) and first.has_users:
        present = first.eligibility.rows > 0
        scores.facts[None, "folds"] = Facts(Counter(turns=int(present.sum())), {"present": present})
    return scores


def _measure_all(inputs: SystemInputs, metrics: Sequence[MetricRequest]) -> list[Measurement]:
    # The first goes alone, since it builds the inputs that the others share.
    first = measure(metrics[0], inputs)
    return [first, *parallel.each(lambda metric: measure(metric, inputs), metrics[1:], inputs.data.coded.rows_in_all)]


def _survey_predictions(scores: Scores, systems_inputs: Sequence[SystemInputs], job: Job) -> None:
    """Each system is checked on all that it predicted, and then left with the rows that all predicted."""
    for inputs in systems_inputs:
        build_inputs(job.on_pairs[0], inputs)
        facts = scores.facts[inputs.system, "predictions"] = survey_predictions(inputs)
        survey_cautions(facts, inputs.pairs, job.on_pairs)
    if len(systems_inputs) > 1:
        kept = shared_rows([inputs.pairs for inputs in systems_inputs], len(systems_inputs[0].data.coded.items))
        for inputs, pairs in zip(systems_inputs, kept, strict=True):
            inputs.pairs = pairs
            scores.facts[inputs.system, "predictions"].add(shared=pairs.groups.rows)


def _keep_shared_users(scores: Scores, systems: Sequence[System], metric: str) -> None:
    """Under no_list=skip, systems may serve different users."""
    usable = {system: scores.measured[system, metric].eligibility.usable_rows > 0 for system in systems}
    shared = np.logical_and.reduce(list(usable.values()))
    for system in systems:
        scores.measured[system, metric] = scores.measured[system, metric].among(shared)
        scores.facts[system, "recommendations"].sums.update(
            {f"usable {metric}": int(usable[system].sum()), f"shared {metric}": int(shared.sum())}
        )


def _survey_split(data: FoldData) -> Facts:
    train, test = (
        Events(rows.groups.owners, rows.item, data.times.get(rows.table.key), len(rows.groups))
        for rows in (data.rows(TRAIN), data.rows(TEST))
    )
    last_time = data.overall(LAST_TRAIN_TIME) if data.times else None
    return survey_split(train, test, data.overall(POPULARITY) > 0, last_time)
