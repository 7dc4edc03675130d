"""Checks for predictions so good that the outcome has probably leaked into the model."""

import math
from dataclasses import dataclass

from recgauge_server.checks.check import Check, GatherWithRun
from recgauge_server.checks.stats import CheckStats, Same
from recgauge_server.checks.views import PredictionsInFold
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity
from recgauge_server.statistics.moments import dot
from recgauge_server.statistics.roc import RocArea
from recgauge_server.statistics.rounding import significant

_ENOUGH_TO_DOUBT = 100
_PERFECT_AREA = 0.99
_PERFECT_ERROR = 0.10
_ROWS_AT_ONCE = 2**16  # So that the temporary arrays stay in the processor's cache.
_CURE = "Real models rarely do so well: look for test rows in training, or a feature that holds the outcome."


@dataclass(frozen=True)
class _Sums(CheckStats):
    rows: int
    outcomes: float
    squared_outcomes: float
    squared_errors: float
    system: Same[System]


def _gather(view: PredictionsInFold) -> _Sums:
    pairs = view.pairs
    rows = pairs.groups.rows
    centre = pairs.least_rating if rows else 0.0  # So that the variance does not drown in rounding.
    outcomes = squared_outcomes = squared_errors = 0.0
    for start in range(0, rows, _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        centred, errors = pairs.actual[some] - centre, pairs.actual[some] - pairs.predicted[some]
        outcomes += float(centred.sum())
        squared_outcomes += dot(centred, centred)
        squared_errors += dot(errors, errors)
    return _Sums(rows, outcomes, squared_outcomes, squared_errors, Same(view.inputs.system))


def _judge(sums: _Sums, run: ScoringRun) -> CheckResult:
    if sums.rows < _ENOUGH_TO_DOUBT:
        return NotRun(f"{_ENOUGH_TO_DOUBT} scored rows")
    for metric in run.job.on_pairs:
        sample = run.measured[sums.system.value, metric.text].sample
        if isinstance(sample.statistic, RocArea) and (area := sample.fit.value) > _PERFECT_AREA:
            return Problem(Severity.WARNING, f"AUC is {area:.4f}. {_CURE}", {"auc": area})
    deviation = math.sqrt(max(sums.squared_outcomes / sums.rows - (sums.outcomes / sums.rows) ** 2, 0))
    error = math.sqrt(sums.squared_errors / sums.rows)
    if error >= _PERFECT_ERROR * deviation:
        return PASSED
    message = f"RMSE is {significant(error, 2)}, where the outcome's own deviation is {significant(deviation, 2)}."
    return Problem(Severity.WARNING, f"{message} {_CURE}", {"rmse": error, "deviation": deviation})


CHECK = Check(
    code="too_good_to_be_true",
    title="The predictions are not suspiciously good",
    needs="100 scored predictions",
    fires_when="RMSE is under 10% of the outcome's deviation, or a requested AUC is over 0.99",
    severity="warning",
    steps=[GatherWithRun(PredictionsInFold, _gather, _judge)],
)
