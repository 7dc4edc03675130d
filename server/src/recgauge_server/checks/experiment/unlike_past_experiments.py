"""Checks that a candidate's offline difference is among those that the history has seen."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity
from recgauge_server.results.validation import ValidatedMetric


def _judge(metric: ValidatedMetric) -> CheckResult:
    if metric.candidate is None:
        return None
    past = [each.offline.value or 0.0 for each in metric.experiments]
    own, least, most = metric.candidate.offline.value or 0.0, min(past), max(past)
    if least <= own <= most:
        return PASSED
    message = (
        f"The candidate's offline difference of {own:.3g} is outside the past ones, which run from {least:.3g} to "
        f"{most:.3g}. The forecast extends a straight line past all evidence, so its interval may be too narrow. "
        "Check the unit, look for a leak if the gain is large, and test the candidate online."
    )
    return Problem(Severity.WARNING, message, {"candidate": own, "least": least, "most": most})


CHECK = Check(
    code="unlike_past_experiments",
    title="The candidate is within the range of past experiments",
    needs="a history of experiments, and a candidate",
    fires_when="The candidate's offline difference is below or above all the past ones",
    severity="warning",
    steps=[Inspect(ValidatedMetric, _judge)],
)
