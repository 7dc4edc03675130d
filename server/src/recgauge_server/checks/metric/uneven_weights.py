"""Checks that weights have not left a value resting on a few rows or users."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity
from recgauge_server.statistics.weighted import weight_summary
from recgauge_server.statistics.weights import WeightSummary

_LEAST_ROWS = 100
_LEAST_USERS = 30
_AMPLE_ROWS = 1000


def _judge(run: ScoringRun) -> CheckResult:
    results: list[CheckResult] = []
    for system, metric in run.measured:
        if system == next(iter(run.measured))[0] and (weights := weight_summary(run.measured[system, metric].sample)):
            results.append(_of_metric(metric, weights))
    return results


def _of_metric(metric: str, weights: WeightSummary) -> Problem | Passed:
    # A sample that was small to begin with is the business of another check.
    lost_rows, lost_users = weights.effective_count < weights.count / 2, weights.effective_users < weights.users / 2
    if (lost_rows and weights.effective_count < _LEAST_ROWS) or (lost_users and weights.effective_users < _LEAST_USERS):
        severity = Severity.SEVERE
    elif lost_rows and weights.effective_count < _AMPLE_ROWS:
        severity = Severity.WARNING
    else:
        return Passed(f"an effective {weights.effective_count:,.0f} of {weights.count:,}")
    message = (
        f"The weights are so uneven that {weights.count:,} of them are worth {weights.effective_count:,.0f} equal "
        f"ones, and their {weights.users:,} users are worth {weights.effective_users:,.0f}. Collect more rows of the "
        "kinds that weigh most, or cap the weights and accept some bias."
    )
    figures = {"effective_count": weights.effective_count, "effective_users": weights.effective_users}
    return Problem(severity, message, figures, metric)


CHECK = Check(
    code="uneven_weights",
    title="The weights leave a large enough effective sample",
    needs="weights or propensities",
    fires_when=(
        "The weights cut the effective sample size to under half of the rows and under 1,000. It is severe under 100, "
        "or if they cut the effective number of users to under half and under 30"
    ),
    severity="warning or severe",
    steps=[Inspect(ScoringRun, _judge)],
    is_special=True,
)
