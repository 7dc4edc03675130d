"""Notes the metrics whose values are not known to be those of the convention's library."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity


def _judge(run: ScoringRun) -> CheckResult:
    if not run.job.options.convention:
        return None
    caveats = dict.fromkeys(metric.convention_caveat for metric in run.job.metrics if metric.convention_caveat)
    if not caveats:
        return PASSED
    return Problem(Severity.NOTE, " ".join(caveats))


CHECK = Check(
    code="convention_not_checked",
    title="The convention was checked against its library for every metric",
    needs="a convention",
    fires_when="A metric is asked under a convention that is not known to give its library's number for it",
    severity="note",
    steps=[Inspect(ScoringRun, _judge)],
)
