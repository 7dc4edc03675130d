"""Checks that a metric such as accuracy is not asked of classes of very unequal size."""

from recgauge_plugin import Caution
from recgauge_server.checks.check import Check
from recgauge_server.checks.metric.suitability import positive_rows, suitability_step
from recgauge_server.results.findings import PASSED, Passed, Problem, Severity, percent

_RARE_CLASS = 0.10


def _judge(metric: str, positive: float, is_binary: bool) -> Problem | Passed:
    rarer = round(min(positive, 1 - positive), 15)
    if rarer >= _RARE_CLASS:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"The rarer class is {percent(rarer)} of the rows, so always answering the other has an accuracy of "
        f"{percent(1 - rarer)}. Judge {metric} against that, or use AUC or log-likelihood.",
        {"rarer_share": rarer, "majority_baseline": 1 - rarer},
    )


CHECK = Check(
    code="skewed_classes",
    title="No thresholded metric meets a rare class",
    needs="predictions",
    fires_when="A thresholded metric is asked while the rarer class is under 10%",
    severity="warning",
    steps=[suitability_step(Caution.THRESHOLDED, positive_rows, _judge)],
)
