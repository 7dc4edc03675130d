"""Runs one metric on one system in one fold."""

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
from recgauge_server.statistics.units import Units


@dataclass(frozen=True)
class Measurement:
    """One metric's evidence about one system, and who could be scored."""

    metric: MetricRequest
    sample: Sample
    eligibility: Eligibility
    resolved: Mapping[str, float | str]
    """The options whose values the metric took from the data."""
    run: int | None = None
    """The training run that it is about, until the runs of a system that has several are put together."""

    @property
    def units(self) -> Units:
        return self.sample.units

    def among(self, users: Flags) -> "Measurement":
        """The measurement of only these users. The others count as skipped."""
        if not self.eligibility.usable_rows[~users].any():
            return self
        eligibility = dataclasses.replace(
            self.eligibility, usable_rows=np.where(users, self.eligibility.usable_rows, 0)
        )
        return dataclasses.replace(
            self, sample=self.sample.take(np.flatnonzero(users[self.sample.user])), eligibility=eligibility
        )


def build_inputs(metric: MetricRequest, inputs: SystemInputs) -> dict[str, Any]:
    """The inputs that the metric asks for, by the names of its parameters."""
    with _naming(metric):
        return {name: kind.build(inputs, metric.options) for name, kind in metric.registered.inputs.items()}


@contextmanager
def _naming(metric: MetricRequest) -> Iterator[None]:
    """Make the error for a missing table say which metric needs it."""
    try:
        yield
    except MissingTable as error:
        raise error.needed_by(quoted(metric.text)) from None


def measure(metric: MetricRequest, inputs: SystemInputs) -> Measurement:
    """Call the metric's function on its inputs, and check the evidence that it returns."""
    inputs.data.context.checkpoint()
    registered, arguments = metric.registered, build_inputs(metric, inputs)
    first = next(iter(arguments.values()))
    assert registered.first_input.eligibility
    eligibility = registered.first_input.eligibility(first, metric.options, metric.k)
    pairs = registered.first_input.rows(first)
    options = {name: metric.options[name] for name in registered.own_options}
    if registered.cutoff != "none":
        options["k"] = metric.k

    reader = Reader(metric, eligibility, pairs, registered.first_input.units(first), len(inputs.data.coded.items))
    with _naming(metric), guarded(metric):
        evidence = registered.declaration.function(**arguments, **options)
        sample = reader.sample(evidence)
        if counts := reader.counts(evidence):
            eligibility = dataclasses.replace(eligibility, details={**eligibility.details, **counts})
        resolved = dict(evidence.resolved)
    reader.check_bounds(np.array([sample.fit.value]))
    return Measurement(metric, sample, eligibility, resolved, inputs.run)
