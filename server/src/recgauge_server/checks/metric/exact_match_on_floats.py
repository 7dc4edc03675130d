"""Checks that exact matches are counted only among predictions that could match."""

import numpy as np

from recgauge_plugin import Caution, Flags
from recgauge_server.checks.check import Check
from recgauge_server.checks.metric.suitability import suitability_step
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.results.findings import PASSED, Passed, Problem, Severity, percent

_OFF_GRID = 0.05


def _off_grid(pairs: JoinedPairs, metric: MetricRequest) -> Flags:
    # A whole number is a possible rating on any whole or half-star scale, even if nobody gave it.
    on_grid: Flags = np.isin(pairs.predicted, pairs.rating_values) | (pairs.predicted == np.round(pairs.predicted))
    return ~on_grid


def _judge(metric: str, off_grid: float, is_binary: bool) -> Problem | Passed:
    if off_grid <= _OFF_GRID:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"{percent(off_grid)} of the predictions are not possible ratings, and {metric} counts a near miss like "
        "a wild one, so it favours guessing the commonest rating over being close. Use RMSE.",
        {"share": off_grid},
    )


CHECK = Check(
    code="exact_match_on_floats",
    title="Exact matches are counted only among possible ratings",
    needs="predictions",
    fires_when="`exact_match` is asked while over 5% of predictions are not possible ratings",
    severity="warning",
    steps=[suitability_step(Caution.NEEDS_RATING_GRID, _off_grid, _judge)],
)
