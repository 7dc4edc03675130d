"""Runs one metric on one system in one fold."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recgauge_plugin import Flags, Integers, UserValues
from recgauge_server.arrays.packing import Packable
from recgauge_server.errors import quoted
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.inputs.segments import Segments
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.metrics.evidence import Reader
from recgauge_server.metrics.guard import guarded
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.weighting import bounds_under_weights, check_takes_weights, with_weights
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.units import Units


@dataclass(frozen=True)
class Slice(Packable):
    """A metric's evidence within one segment."""

    lists: Integers
    """The lists that could have been scored in it, ascending."""
    sample: Sample
    eligibility: Eligibility
    """It has an entry for each of `lists`, and for no other."""

    def among(self, users: Flags) -> "Slice":
        """The slice of only these users. The others count as skipped."""
        usable_rows = np.where(users[self.lists], self.eligibility.usable_rows, 0)
        sample = self.sample.take(np.flatnonzero(users[self.sample.user]))
        return Slice(self.lists, sample, dataclasses.replace(self.eligibility, usable_rows=usable_rows))


@dataclass(frozen=True)
class Measurement(Packable):
    """One metric's evidence about one system, and who could be scored."""

    metric: MetricRequest
    sample: Sample
    eligibility: Eligibility
    resolved: Mapping[str, float | str]
    """The options whose values the metric took from the data."""
    run: int | None = None
    """The training run that it is about, until the runs of a system that has several are put together."""
    slices: Mapping[str, Mapping[int, Slice]] = field(default_factory=dict)
    """For each slicer that applies to the metric, by its column: the slice of each segment's code."""

    def is_divided_by(self, segments: Segments) -> bool:
        """Whether the metric has a value within these segments."""
        return segments.of_list is not None or segments.column in self.slices

    def with_slices(self, change: Callable[[Slice], Slice]) -> "Measurement":
        """The measurement with this change made to each of its slices."""
        slices = {column: {code: change(own[code]) for code in own} for column, own in self.slices.items()}
        return dataclasses.replace(self, slices=slices)

    def with_samples(self, change: Callable[[Sample], Sample]) -> "Measurement":
        """The measurement with this change made to its sample, and to that of each of its slices."""
        changed = self.with_slices(lambda each: dataclasses.replace(each, sample=change(each.sample)))
        return dataclasses.replace(changed, sample=change(self.sample))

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
        ).with_slices(lambda each: each.among(users))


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
    return measure_on(metric, build_inputs(metric, inputs), inputs)


def measure_on(metric: MetricRequest, arguments: Mapping[str, Any], inputs: SystemInputs) -> Measurement:
    """The same for inputs that have been built already, or that stand in for those."""
    data, registered = inputs.data, metric.registered
    data.context.checkpoint()
    first = next(iter(arguments.values()))
    assert registered.first_input.eligibility
    eligibility = registered.first_input.eligibility(first, metric.options, metric.k)
    pairs = registered.first_input.rows(first)
    options = {name: metric.options[name] for name in registered.own_options}
    if registered.cutoff != "none":
        options["k"] = metric.k

    check_takes_weights(metric, data)
    is_weighted = data.options.weight_source is not None
    with _naming(metric), guarded(metric):
        evidence = registered.declaration.function(**arguments, **options)
        bounds = bounds_under_weights(metric, evidence, data) if is_weighted else registered.declaration.bounds
        reader = Reader(metric, eligibility, pairs, registered.first_input.units(first), len(data.coded.items), bounds)
        sample = reader.sample(evidence)
        if counts := reader.counts(evidence):
            eligibility = dataclasses.replace(eligibility, details={**eligibility.details, **counts})
        resolved = dict(evidence.resolved)
    if not isinstance(evidence, UserValues):  # Those were checked one by one, so their mean is in bounds too.
        reader.check_bounds(np.array([sample.fit.value]))
    if is_weighted:
        with _naming(metric):
            sample = with_weights(metric, evidence, sample, first, data)
    return Measurement(metric, sample, eligibility, resolved, inputs.run)
