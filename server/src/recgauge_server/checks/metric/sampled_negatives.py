"""Warns if the caller says that the model ranked only a sample of the catalog."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import OwnScores
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity
from recgauge_server.tables.kinds import Kind

_PROBLEM = Problem(
    Severity.WARNING,
    "The model ranked a sample of candidates, which inflates every list metric and can reverse the order "
    "of two models. Rank the whole catalog.",
)


def _of_lists(run: ScoringRun) -> CheckResult:
    if not any(table.key.kind is Kind.RECOMMENDATIONS for table in run.tables):
        return None
    if not run.job.reads(Kind.RECOMMENDATIONS):
        return NotRun("a metric of recommendations")
    return _PROBLEM if run.job.options.sampled_negatives else PASSED


def _of_scores(scores: OwnScores) -> CheckResult:
    return _PROBLEM if scores.sampled_negatives else PASSED


CHECK = Check(
    code="sampled_negatives",
    title="The lists are not declared to rank only a sample",
    needs="lists, or the caller's own scores",
    fires_when="The request declares `sampled_negatives`",
    severity="warning",
    steps=[Inspect(ScoringRun, _of_lists), Inspect(OwnScores, _of_scores)],
)
