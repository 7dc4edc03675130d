"""Describes a call's weights and, if they come from popularity, scores it again at other powers."""

import dataclasses

from recgauge_server.arrays.packing import held_like
from recgauge_server.errors import quoted
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.options.scoring import ScoringOptions, WeightSource
from recgauge_server.results.weighting import ValueAtPower, Weighting
from recgauge_server.scoring.driver import score
from recgauge_server.scoring.parts import Parts
from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.paired import on_shared_users

_POWERS = (0.0, 0.5, 1.0)


def weighting_of(run: ScoringRun, tables: Parts) -> Weighting | None:
    """How the run's test rows were weighted; None if they were not."""
    options = run.job.options
    if options.weight_source is None:
        return None
    powers = [] if options.popularity_power is None else sorted({*_POWERS, options.popularity_power})
    sensitivity = [value for power in powers for value in _values_at(power, run, tables)]
    return Weighting(options.weight_source, _description(options), sensitivity)


def _description(options: ScoringOptions) -> str:
    match options.weight_source:
        case WeightSource.WEIGHTS:
            return f"Each test row counts as much as its {quoted(options.weight_by)}."
        case WeightSource.PROPENSITIES:
            return (
                f"Each test row counts as one over its {quoted(options.propensity_by)}, its chance of being observed."
            )
        case WeightSource.RANDOM_SAMPLE:
            return (
                "Each test row counts as its rating's share of random_sample over that rating's share of test. "
                "The intervals include the doubt in the sample's shares."
            )
    return (
        f"Each test row counts as one over its item's popularity in train to the power {options.popularity_power:g}, "
        "scaled to a mean of 1. The scale is arbitrary, so for a sum over hits, such as DCG or precision, only ratios "
        "between systems have a meaning."
    )


def _values_at(power: float, run: ScoringRun, tables: Parts) -> list[ValueAtPower]:
    """Every system's value on every metric at this power. Clicks cannot tell which power is right."""
    job = run.job
    if power != job.options.popularity_power:
        options = dataclasses.replace(job.options, popularity_power=power, segment_by=())
        run, _ = score(tables, dataclasses.replace(job, options=options, slicers=()))
    values = []
    for metric in job.metrics:
        each = (
            (system.label, run.measured[system, text].sample) for system, text in run.measured if text == metric.text
        )
        samples = held_like(run.measured, each, keeping=["fit"])
        for system, sample in (on_shared_users(samples) if job.is_comparison else samples).items():
            values.append(ValueAtPower(power, system, metric.text, estimate(sample, job.options.confidence)))
    return values
