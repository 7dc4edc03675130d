"""Checks that a policy's value does not rest on a few heavy rows, or on a few users."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.errors import quoted
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted
from recgauge_server.results.policies import FEWEST_CLUSTERS, FEWEST_ROWS, PolicyDiagnostics
from recgauge_server.statistics.rounding import significant

_AMPLE_ROWS = 1000
_EXPLORE = "let this policy serve a random tenth of the requests, which keeps every weight at 10 or less"


def _judge(weights: PolicyDiagnostics) -> CheckResult:
    name, effective, unit = quoted(weights.policy), weights.effective_rows, weights.unit
    figures = {"effective_rows": effective, "effective_clusters": weights.effective_clusters}
    if not effective:
        message = f"The log has no row that {name} would have shown. Check that the ids match. Next time, {_EXPLORE}."
        return Problem(Severity.SEVERE, message, figures)
    if weights.has_too_few_clusters and not weights.has_too_few_rows:
        message = (
            f"The weight of {name} rests on the equal of {counted(weights.effective_clusters, unit)}, and a verdict "
            f"needs {FEWEST_CLUSTERS}. Next time, spread the log over more {unit}s: more rows of these will not help."
        )
        return Problem(Severity.SEVERE, message, figures)
    if round(effective, 6) >= _AMPLE_ROWS:
        return Passed(f"{effective:,.0f} of {counted(weights.rows, 'row')}")
    needed = float(significant(weights.rows * _AMPLE_ROWS / effective, 2))
    so = f"and a verdict needs {FEWEST_ROWS}" if weights.has_too_few_rows else "so its value is rough"
    other_cure = f", or {_EXPLORE}" if weights.largest_weight > 10 else ""
    message = (
        f"For {name}, the log's {counted(weights.rows, 'row')} are worth {int(effective):,}, {so}. Next time, log "
        f"about {needed:,.0f} rows to have {_AMPLE_ROWS:,}{other_cure}."
    )
    return Problem(Severity.SEVERE if weights.has_too_few_rows else Severity.WARNING, message, figures)


CHECK = Check(
    code="small_effective_sample",
    title="A policy's value rests on enough rows and users",
    needs="a log with propensities",
    fires_when="The effective sample size is under 1,000 rows, or under 30 with the weights summed by user or cluster",
    severity="severe; warning from 100 rows and 30 users",
    steps=[Inspect(PolicyDiagnostics, _judge)],
)
