"""Runs one metric on one scene."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.errors import quoted
from recgauge_server.evaluation.evidence import Reader
from recgauge_server.inputs.census import Census
from recgauge_server.inputs.ground import MissingTable
from recgauge_server.inputs.scene import Scene
from recgauge_server.plugins.asked import Asked
from recgauge_server.plugins.guard import guarded
from recgauge_server.statistics.sample import Sample


@dataclass(frozen=True)
class Measured:
    asked: Asked
    sample: Sample
    census: Census
    resolved: Mapping[str, float | str]
    has_users: bool
    """If not, each row of `predictions` stands for a user."""

    def among(self, users: Flags) -> "Measured":
        """The others count as skipped."""
        if not self.census.usable_rows[~users].any():
            return self
        census = dataclasses.replace(self.census, usable_rows=np.where(users, self.census.usable_rows, 0))
        return dataclasses.replace(
            self, sample=self.sample.take(np.flatnonzero(users[self.sample.user])), census=census
        )


def build_inputs(asked: Asked, scene: Scene) -> dict[str, Any]:
    with _naming(asked):
        return {name: kind.build(scene, asked.options) for name, kind in asked.offered.inputs.items()}


@contextmanager
def _naming(asked: Asked) -> Iterator[None]:
    try:
        yield
    except MissingTable as error:
        raise error.needed_by(quoted(asked.text)) from None


def measure(asked: Asked, scene: Scene) -> Measured:
    offered, inputs = asked.offered, build_inputs(asked, scene)
    first = next(iter(inputs.values()))
    assert offered.first_input.census
    census = offered.first_input.census(first, asked.options, asked.k)
    pairs = offered.first_input.rows(first)
    arguments = {name: asked.options[name] for name in offered.own_options}
    if offered.cutoff != "none":
        arguments["k"] = asked.k

    reader = Reader(asked, census, pairs, len(scene.ground.coded.items))
    with _naming(asked), guarded(asked):
        evidence = offered.metric.function(**inputs, **arguments)
        sample = reader.sample(evidence)
        if counts := reader.counts(evidence):
            census = dataclasses.replace(census, details={**census.details, **counts})
        resolved = dict(evidence.resolved)
    reader.check_bounds(np.array([sample.fit.value]))
    return Measured(asked, sample, census, resolved, offered.first_input.has_users(first))
