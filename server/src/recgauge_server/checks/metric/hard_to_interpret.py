"""Checks for a correlation with a 0/1 outcome, whose scale depends on how common the outcome is."""

from recgauge_plugin import Caution
from recgauge_server.checks.check import Check
from recgauge_server.checks.metric.suitability import positive_rows, suitability_step
from recgauge_server.results.findings import PASSED, Passed, Problem, Severity


def _judge(metric: str, positive: float, is_binary: bool) -> Problem | Passed:
    if not is_binary:
        return PASSED
    return Problem(
        Severity.NOTE,
        f"On a 0/1 outcome, {metric} depends on how common the outcome is, and even true probabilities score "
        "far below 1. Use AUC for order, and log-likelihood for the probabilities.",
        {"positive_share": positive},
    )


CHECK = Check(
    code="hard_to_interpret",
    title="No correlation is taken with a 0/1 outcome",
    needs="predictions",
    fires_when="A correlation is asked of a 0/1 outcome",
    severity="note",
    steps=[suitability_step(Caution.HARD_TO_READ_FOR_BINARY, positive_rows, _judge)],
)
