"""Scores what stands beside a model: the baselines, and the same model after a perturbation."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.errors import CallError, Reason
from recgauge_server.evaluation.job import Job, depth_of
from recgauge_server.evaluation.measure import measure
from recgauge_server.evaluation.pooling import Scores
from recgauge_server.inputs import baselines
from recgauge_server.inputs.ground import Ground
from recgauge_server.inputs.kinds import PERTURBED_LISTS
from recgauge_server.inputs.scene import Scene
from recgauge_server.inputs.shared_rows import shared_rows
from recgauge_server.plugins.asked import Asked

BEFORE, AFTER = "before", "after"


def score_changes(scores: Scores, model: Scene, job: Job, checkpoint: Callable[[], None]) -> None:
    """On the users and rows that both outputs cover. Fake users are not in the original, so they are left out."""
    perturbed = model.perturbed
    for asked in job.on_lists if perturbed.sent("recommendations") else ():
        if PERTURBED_LISTS not in asked.offered.inputs.values():
            checkpoint()
            before, after = scores.measured[model.system, asked.text], measure(asked, perturbed)
            both = (before.census.usable_rows > 0) & (after.census.usable_rows > 0)
            scores.measured[BEFORE, asked.text], scores.measured[AFTER, asked.text] = (
                before.among(both),
                after.among(both),
            )
    if job.on_pairs and perturbed.sent("predictions"):
        original = dataclasses.replace(model)
        original.pairs, perturbed.pairs = shared_rows([model.pairs, perturbed.pairs], len(model.ground.coded.items))
        for asked in job.on_pairs:
            checkpoint()
            scores.measured[BEFORE, asked.text] = measure(asked, original)
            scores.measured[AFTER, asked.text] = measure(asked, perturbed)


def score_baselines(
    scores: Scores, ground: Ground, model: Scene | None, job: Job, checkpoint: Callable[[], None]
) -> None:
    for scene, metrics in _baseline_scenes(ground, model, job):
        for asked in metrics:
            checkpoint()
            try:
                measured = measure(asked, scene)
            except CallError as error:
                if model and error.reason != Reason.PLUGIN_FAILED:
                    continue  # The metric reads what only a model gives, such as its confidence.
                raise
            if model:
                measured = measured.among(scores.measured[model.system, asked.text].census.usable_rows > 0)
            scores.measured[scene.system, asked.text] = measured


def _baseline_scenes(ground: Ground, model: Scene | None, job: Job) -> Iterator[tuple[Scene, Sequence[Asked]]]:
    cut, whole = ([asked for asked in job.on_lists if (asked.k is None) == uncut] for uncut in (False, True))
    for metrics in filter(None, (cut, whole)):
        lengths: Integers
        if depth := depth_of(metrics):
            lengths = baselines.users_to_serve(ground, model.recommendations if model else None) * np.int64(depth)
        else:  # Without a cut-off, each list is as long as the model's.
            lengths = (model.recommendations if model else ground.rows("recommendations")).groups.sizes
        for name in baselines.OF_LISTS:
            scene = Scene(ground, depth, name)
            scene.recommendations = baselines.baseline_lists(name, ground, lengths, job.repeats_normal, job.limits)
            yield scene, metrics
    for name in baselines.OF_PREDICTIONS if job.on_pairs else ():
        if pairs := baselines.baseline_predictions(
            name, ground, model.pairs if model else baselines.all_test_rows(ground)
        ):
            scene = Scene(ground, None, name)
            scene.pairs = pairs
            yield scene, job.on_pairs
