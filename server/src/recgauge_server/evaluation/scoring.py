"""Runs the metrics and the surveys on every system, fold by fold."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_server import parallel
from recgauge_server.errors import CallError, Reason
from recgauge_server.evaluation.companions import score_baselines, score_changes
from recgauge_server.evaluation.job import Job, depth_of
from recgauge_server.evaluation.measure import Measured, build_inputs, measure
from recgauge_server.evaluation.pooling import Pool, Scores
from recgauge_server.evaluation.provenance import TableSummary, summarise_tables
from recgauge_server.evaluation.segments import Segments, read_segments
from recgauge_server.findings.cautions import survey_cautions
from recgauge_server.findings.facts import Facts
from recgauge_server.findings.leading_zeros import survey_ids
from recgauge_server.findings.side_tables import survey_side_tables
from recgauge_server.findings.split import survey_split
from recgauge_server.findings.survey import survey_lists, survey_predictions
from recgauge_server.inputs.figures import LAST_TRAIN_TIME, POPULARITY
from recgauge_server.inputs.folds import Folds, fold_names
from recgauge_server.inputs.ground import Ground, MissingTable
from recgauge_server.inputs.scene import Scene
from recgauge_server.inputs.shared_rows import shared_rows
from recgauge_server.plugins.asked import Asked
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.events import Events
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import with_roles


@dataclass(frozen=True)
class Scored:
    scores: Scores
    users: Ids
    items: Ids
    segments: Sequence[Segments]
    tables: Sequence[TableSummary]
    folds: int
    timeless: str
    """What keeps the checks on time from running, if anything."""


def score(raw: Mapping[str, RawTable], job: Job, checkpoint: Callable[[], None]) -> Scored:
    """`checkpoint` is called between steps, and raises if the caller has gone."""
    tables = with_roles(raw, job.columns, job.limits)
    check_presence({name: len(table) for name, table in tables.items()}, job)
    coded = CodedTables(tables)
    segments = read_segments(job.segment_by, coded, job.limits)
    folds, pool = Folds(coded, fold_names(coded, job.limits)), Pool()
    for fold in range(len(folds.names) or 1):
        pool.add(score_fold(Ground(folds, fold, job.repeats_normal, job.limits), job, checkpoint))
    timeless = coded.times[1]
    summaries = summarise_tables(tables, coded)
    return Scored(pool.total(), coded.users, coded.items, segments, summaries, len(folds.names), timeless)


def check_presence(rows: Mapping[str, int], job: Job) -> None:
    if rows.get("test") == 0:
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so there is nothing to score.", table="test")
    if job.baselines and "train" not in rows:
        raise MissingTable("train", "the option baselines")


def score_fold(ground: Ground, job: Job, checkpoint: Callable[[], None]) -> Scores:
    scores = Scores()
    scenes = [Scene(ground, depth_of(job.on_lists), system) for system in job.systems]
    if job.on_pairs:
        _survey_predictions(scores, scenes, job)
    for scene in scenes:
        for asked, measured in zip(job.metrics, _measure_all(scene, job.metrics, checkpoint), strict=True):
            scores.measured[scene.system, asked.text] = measured
        if scene.built_lists:
            scores.facts[scene.system, "recommendations"] = survey_lists(scene)
    for asked in job.on_lists if len(scenes) > 1 else ():
        _keep_shared_users(scores, job.systems, asked.text)
    if job.baselines:
        score_baselines(scores, ground, scenes[0] if scenes else None, job, checkpoint)
    if job.changes and scenes:
        score_changes(scores, scenes[0], job, checkpoint)
    if not ground.fold:
        scores.facts["", "side tables"] = survey_side_tables(ground.coded)
        scores.facts["", "ids"] = survey_ids(ground.coded)
    if ground.has("train") and ground.has("test"):
        scores.facts["", "split"] = _survey_split(ground)
    if ground.folds.names and (first := next(iter(scores.measured.values()), None)) and first.has_users:
        present = first.census.rows > 0
        scores.facts["", "folds"] = Facts(Counter(turns=int(present.sum())), {"present": present})
    return scores


def _measure_all(scene: Scene, metrics: Sequence[Asked], checkpoint: Callable[[], None]) -> list[Measured]:
    def run(asked: Asked) -> Measured:
        checkpoint()
        return measure(asked, scene)

    # The first goes alone, since it builds the inputs that the others share.
    return [run(metrics[0]), *parallel.each(run, metrics[1:], scene.ground.coded.rows_in_all)]


def _survey_predictions(scores: Scores, scenes: Sequence[Scene], job: Job) -> None:
    """Each system is checked on all that it predicted, and then left with the rows that all predicted."""
    for scene in scenes:
        build_inputs(job.on_pairs[0], scene)
        facts = scores.facts[scene.system, "predictions"] = survey_predictions(scene)
        survey_cautions(facts, scene.pairs, job.on_pairs)
    if len(scenes) > 1:
        kept = shared_rows([scene.pairs for scene in scenes], len(scenes[0].ground.coded.items))
        for scene, pairs in zip(scenes, kept, strict=True):
            scene.pairs = pairs
            scores.facts[scene.system, "predictions"].add(shared=pairs.groups.rows)


def _keep_shared_users(scores: Scores, systems: Sequence[str], metric: str) -> None:
    """Under no_list=skip, systems may serve different users."""
    usable = {system: scores.measured[system, metric].census.usable_rows > 0 for system in systems}
    shared = np.logical_and.reduce(list(usable.values()))
    for system in systems:
        scores.measured[system, metric] = scores.measured[system, metric].among(shared)
        scores.facts[system, "recommendations"].sums.update(
            {f"usable {metric}": int(usable[system].sum()), f"shared {metric}": int(shared.sum())}
        )


def _survey_split(ground: Ground) -> Facts:
    train, test = (
        Events(rows.groups.owners, rows.item, ground.times.get(rows.table.name), len(rows.groups))
        for rows in (ground.rows("train"), ground.rows("test"))
    )
    last_time = ground.overall(LAST_TRAIN_TIME) if ground.times else None
    return survey_split(train, test, ground.overall(POPULARITY) > 0, last_time)
