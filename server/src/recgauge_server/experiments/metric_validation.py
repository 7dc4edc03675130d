"""Validates offline metrics against the results of past experiments, and forecasts the result of a new one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scipy import special

from recgauge_server.checks.catalogue import inspect
from recgauge_server.context import CallContext
from recgauge_server.errors import listed, quoted, refuse, suggestion
from recgauge_server.inputs.past_experiments import HISTORY, MetricHistory, read_history
from recgauge_server.metrics.registry import Registry
from recgauge_server.metrics.syntax import parse
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.results.findings import Checks
from recgauge_server.results.provenance import Provenance, summarise_tables
from recgauge_server.results.validation import (
    CandidateForecast,
    MetricValidation,
    PastExperiment,
    ValidatedMetric,
    conclusion,
)
from recgauge_server.statistics import predictive_validity as validity
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table

_FURTHEST_CANDIDATE = 1e6  # As a multiple of the largest past difference.


@dataclass(frozen=True)
class OfflineDifference:
    """A new candidate's difference from its control, on one offline metric."""

    value: float
    error: float


def validate_metrics(
    raw: RawTable,
    candidate: Mapping[str, OfflineDifference],
    settings: CompareSettings,
    registry: Registry,
    context: CallContext,
) -> MetricValidation:
    """Each offline metric's record in this history. `candidate` has a new system's differences, by metric."""
    table = Table(HISTORY, raw)
    context.limits.check("max_differences", len(table), table=HISTORY)
    histories = read_history(table, settings.columns, settings.metrics)
    names = [history.metric for history in histories]
    context.limits.check("max_metrics", len(names), table=HISTORY)
    _check_named("candidate", sorted(candidate), names)
    _check_named("lower_is_better", settings.lower_is_better, names)

    checks, metrics = Checks(), []
    for history in histories:
        context.checkpoint()
        higher_is_better = _higher_is_better(history.metric, settings, registry)
        metrics.append(_validated(history, higher_is_better, candidate.get(history.metric), settings.confidence))
        inspect(checks, metrics[-1], history.metric)
    stated = {
        "design": "validation",
        "lower_is_better": ", ".join(each.metric for each in metrics if not each.higher_is_better),
        "candidate": ", ".join(f"{name}={own.value!r},{own.error!r}" for name, own in sorted(candidate.items())),
    }
    provenance = Provenance(settings.confidence, "", summarise_tables({HISTORY: table}))
    options = {name: text for name, text in stated.items() if text}
    return MetricValidation(metrics, *conclusion(metrics), checks, provenance, options)


def _check_named(option: str, named: Sequence[str], metrics: Sequence[str]) -> None:
    for name in named:
        if name not in metrics:
            refuse(f"{option} names {quoted(name)}, but the metrics are {listed(metrics)}.{suggestion(name, metrics)}")


def _higher_is_better(metric: str, settings: CompareSettings, registry: Registry) -> bool:
    """Whether more of a metric is a gain. It is, unless the caller or the server's metric of that name says not."""
    if metric in settings.lower_is_better:
        return False
    parts = parse(metric)
    known = registry.metrics.get(parts.name) if parts else None
    return known is None or known.declaration.higher_is_better is not False


def _validated(
    history: MetricHistory, higher_is_better: bool, candidate: OfflineDifference | None, confidence: float
) -> ValidatedMetric:
    offline, online = history.offline, history.online
    gains = offline if higher_is_better else validity.NoisyDifferences(-offline.values, offline.errors)
    experiments = [
        PastExperiment(
            name,
            _normal(offline.values[row], offline.errors[row], confidence),
            _normal(online.values[row], online.errors[row], confidence),
        )
        for row, name in enumerate(history.experiments)
    ]
    return ValidatedMetric(
        history.metric,
        higher_is_better,
        validity.sign_agreement(gains.values, online.values, confidence),
        validity.commoner_sign(online.values),
        validity.corrected_correlation(gains, online, confidence),
        offline.reliability,
        online.reliability,
        experiments,
        _forecast(history, candidate, confidence) if candidate else None,
    )


def _forecast(history: MetricHistory, candidate: OfflineDifference, confidence: float) -> CandidateForecast:
    name = f"The candidate's difference in {quoted(history.metric)}"
    if not (math.isfinite(candidate.value) and 0 <= candidate.error < math.inf):
        refuse(f"{name} must be a finite number, with a finite standard error of 0 or more.")
    largest = float(abs(history.offline.values).max())
    if max(abs(candidate.value), candidate.error) > _FURTHEST_CANDIDATE * (largest or 1):
        refuse(f"{name}, or its error, is over a million times the largest past one. Give it in the history's unit.")
    offline = _normal(candidate.value, candidate.error, confidence)
    if not history.offline.varies:
        return CandidateForecast(offline, Estimate(None, reason="the past offline differences are all the same"))
    forecast = validity.forecast(history.offline, history.online, candidate.value, candidate.error)
    return CandidateForecast(offline, forecast.estimate(confidence), 1 - forecast.chance_below(0))


def _normal(value: float, error: float, confidence: float) -> Estimate:
    """A difference that the caller measured, with the normal interval that its standard error gives."""
    reach = float(special.ndtri((1 + confidence) / 2) * error)
    return Estimate(float(value), float(value - reach), float(value + reach), "normal", error=float(error))
