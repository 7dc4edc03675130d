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
from recgauge_server.statistics.moments import Moments
from recgauge_server.statistics.order_statistics import quantile_of_all
from recgauge_server.statistics.rounding import significant

_MOST_SKEWNESS = 3
_CAPPED_QUANTILE = 0.95
"""The advised cap, as a quantile of the users who have more than 0."""


def _judge(view: LoggedOutcome) -> CheckResult:
    outcome = view.analysis.outcome
    if outcome.is_ranked:
        return None
    powers = view.analysis.deviation_powers
    if outcome.function != "mean" or powers is None:
        return PASSED
    skewness = powers.skewness(view.analysis.entries)
    if abs(skewness) <= _MOST_SKEWNESS or _is_rare_and_capped(view.analysis):
        return PASSED
    fact = f"{outcome.text} is far from normal (skewness {skewness:,.1f}), so a few users weigh heavily on its mean."
    return Problem(Severity.NOTE, f"{fact} {_advice(view.analysis, skewness)}", {"skewness": skewness})


def _is_rare_and_capped(analysis: Analysis) -> bool:
    """Whether a cap has done what it can, so that the outcome is skewed only by being rare, as a 0/1 outcome is."""
    if analysis.outcome.cap_at is None:
        return False
    values = np.sort(np.concatenate(analysis.ascending))
    others = Moments(values[values != 0])
    return _has_median_of_zero(values) and abs(others.powers.skewness(others.count)) <= _MOST_SKEWNESS


def _advice(analysis: Analysis, skewness: float) -> str:
    """The sentence that names steadier metrics, of those that these outcomes can show a difference in."""
    outcome, groups = analysis.outcome, [each for each in analysis.ascending if len(each)]
    plain = Outcome("", outcome.column, per_user=outcome.per_user)
    adjusted = replace(plain, cuped=outcome.cuped)  # Ranks take no covariate.
    logarithm = [replace(adjusted, function="log1p").shortest_text] if min(each[0] for each in groups) > -1 else []
    if not any(map(_has_median_of_zero, groups)):
        steadier = [replace(plain, function="median").shortest_text, *logarithm]
        return f"For the typical user, ask for {' or '.join(steadier)}."
    capped = []
    largest = max(each[-1] for each in groups)
    if skewness > 0 and largest > 0:
        positive = [each[np.searchsorted(each, 0, "right") :] for each in groups]
        cap = float(significant(quantile_of_all(positive, _CAPPED_QUANTILE), 2))
        capped = [replace(adjusted, cap_at=cap).shortest_text] if cap < largest else []
    steadier = [*capped, *logarithm] or [replace(plain, function="mann_whitney").shortest_text]
    return f"The typical user has 0. For a steadier comparison, ask for {' or '.join(steadier)}."


def _has_median_of_zero(ascending: Floats) -> bool:
    negative, positive = np.searchsorted(ascending, 0), len(ascending) - np.searchsorted(ascending, 0, "right")
    return bool(max(negative, positive) <= len(ascending) / 2)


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
