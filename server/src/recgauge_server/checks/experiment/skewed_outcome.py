"""Checks that an outcome is not so skewed that its mean says little about the typical user."""

from dataclasses import replace

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import needs_a_log
from recgauge_server.checks.experiment_views import (
    AggregatedExperiment,
    LoggedOutcome,
)
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity
from recgauge_server.statistics.rounding import significant

_MOST_SKEWNESS = 3
_CAPPED_QUANTILE = 0.95
"""The advised cap, as a quantile of the users who have more than 0."""


def _judge(view: LoggedOutcome) -> CheckResult:
    outcome = view.analysis.outcome
    if outcome.is_ranked:
        return None
    deviations = view.analysis.scaled_deviations
    if outcome.function != "mean" or deviations is None:
        return PASSED
    skewness = _skewness(deviations)
    if abs(skewness) <= _MOST_SKEWNESS or _is_rare_and_capped(view.analysis):
        return PASSED
    fact = f"{outcome.text} is far from normal (skewness {skewness:,.1f}), so a few users weigh heavily on its mean."
    return Problem(Severity.NOTE, f"{fact} {_advice(view.analysis, skewness)}", {"skewness": skewness})


def _skewness(deviations: Floats) -> float:
    squares = np.square(deviations)
    return float((squares * deviations).mean() / squares.mean() ** 1.5) if squares.any() else 0.0


def _is_rare_and_capped(analysis: Analysis) -> bool:
    """Whether a cap has done what it can, so that the outcome is skewed only by being rare, as a 0/1 outcome is."""
    if analysis.outcome.cap_at is None:
        return False
    values = np.concatenate([each.values for each in analysis.observed.values()])
    others = values[values != 0] / np.abs(values).max()
    return _has_median_of_zero(values) and abs(_skewness(others - others.mean())) <= _MOST_SKEWNESS


def _advice(analysis: Analysis, skewness: float) -> str:
    """The sentence that names steadier metrics, of those that these outcomes can show a difference in."""
    outcome, groups = analysis.outcome, [each.values for each in analysis.observed.values() if len(each.values)]
    plain = Outcome("", outcome.column, per_user=outcome.per_user)
    logarithm = [replace(plain, function="log1p").shortest_text] if min(map(np.min, groups)) > -1 else []
    if not any(map(_has_median_of_zero, groups)):
        steadier = [replace(plain, function="median").shortest_text, *logarithm]
        return f"For the typical user, ask for {' or '.join(steadier)}."
    capped = []
    values = np.concatenate(groups)
    if skewness > 0 and values.max() > 0:
        cap = float(significant(float(np.quantile(values[values > 0], _CAPPED_QUANTILE)), 2))
        capped = [replace(plain, cap_at=cap).shortest_text] if cap < values.max() else []
    steadier = [*capped, *logarithm] or [replace(plain, function="mann_whitney").shortest_text]
    return f"The typical user has 0. For a steadier comparison, ask for {' or '.join(steadier)}."


def _has_median_of_zero(values: Floats) -> bool:
    return max(np.count_nonzero(values > 0), np.count_nonzero(values < 0)) <= len(values) / 2


CHECK = Check(
    code="skewed_outcome",
    title="No outcome is heavily skewed",
    needs="a log, and a mean or ratio",
    fires_when=(
        "The skewness of a mean's outcome is past 3 in size. An outcome that is 0/1, or is capped and skewed only by "
        "its zeros, passes. A median is advised only if it is not 0 in any group"
    ),
    severity="note",
    steps=[Inspect(LoggedOutcome, _judge), Inspect(AggregatedExperiment, needs_a_log)],
)
