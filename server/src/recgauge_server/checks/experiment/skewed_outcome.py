"""Checks that an outcome is not so skewed that its mean says little about the typical user."""

import numpy as np

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import needs_a_log
from recgauge_server.checks.experiment_views import (
    AggregatedExperiment,
    LoggedOutcome,
)
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity

_MOST_SKEWNESS = 3


def _judge(view: LoggedOutcome) -> CheckResult:
    outcome = view.analysis.outcome
    if outcome.is_ranked:
        return None
    deviations = view.analysis.scaled_deviations
    if outcome.function != "mean" or deviations is None:
        return PASSED
    squares = np.square(deviations)
    skewness = float((squares * deviations).mean() / squares.mean() ** 1.5)
    if abs(skewness) <= _MOST_SKEWNESS:
        return PASSED
    message = (
        f"{outcome.text} is far from normal (skewness {skewness:,.1f}), so a few users weigh heavily on its mean. For "
        f"the typical user, ask for median({outcome.column}) or log1p({outcome.column})."
    )
    return Problem(Severity.NOTE, message, {"skewness": skewness})


CHECK = Check(
    code="skewed_outcome",
    title="No outcome is heavily skewed",
    needs="a log, and a mean or ratio",
    fires_when="The skewness of a mean's outcome, if that is not 0/1, is past 3 in size",
    severity="note",
    steps=[Inspect(LoggedOutcome, _judge), Inspect(AggregatedExperiment, needs_a_log)],
)
