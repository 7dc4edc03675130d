"""Runs one metric on one scene."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.errors import quoted
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.metrics.evidence import Reader
from recgauge_server.metrics.guard import guarded
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.statistics.sample import Sample


@dataclass(frozen=True)
class Measurement:
    metric: MetricRequest
    sample: Sample
    eligibility: Eligibility
    resolved: Mapping[str, float | str]
    has_users: bool
    """If not, each row of `predictions` stands for a user."""

    def among(self, users: Flags) -> "Measurement":
        """The others count as skipped."""
        if not self.eligibility.usable_rows[~users].any():
            return self
        eligibility = dataclasses.replace(
            self.eligibility, usable_rows=np.where(users, self.eligibility.usable_rows, 0)
        )
        return dataclasses.replace(
            self, sample=self.sample.take(np.flatnonzero(users[self.sample.user])), eligibility=eligibility
        )


def build_inputs(metric: MetricRequest, inputs: SystemInputs) -> dict[str, Any]:
    with _naming(metric):
        return {name: kind.build(inputs, metric.options) for name, kind in metric.registered.inputs.items()}


@contextmanager
def _naming(metric: MetricRequest) -> Iterator[None]:
    try:
        yield
    except MissingTable as error:
        raise error.needed_by(quoted(metric.text)) from None


def measure(metric: MetricRequest, inputs: SystemInputs) -> Measurement:
    inputs.data.context.checkpoint()
    registered, arguments = metric.registered, build_inputs(metric, inputs)
    first = next(iter(arguments.values()))
    assert registered.first_input.eligibility
    eligibility = registered.first_input.eligibility(first, metric.options, metric.k)
    pairs = registered.first_input.rows(first)
    options = {name: metric.options[name] for name in registered.own_options}
    if registered.cutoff != "none":
        options["k"] = metric.k

    reader = Reader(metric, eligibility, pairs, len(inputs.data.coded.items))
    with _naming(metric), guarded(metric):
        evidence = registered.declaration.function(**arguments, **options)
        sample = reader.sample(evidence)
        if counts := reader.counts(evidence):
            eligibility = dataclasses.replace(eligibility, details={**eligibility.details, **counts})
        resolved = dict(evidence.resolved)
    reader.check_bounds(np.array([sample.fit.value]))
    return Measurement(metric, sample, eligibility, resolved, registered.first_input.has_users(first))
