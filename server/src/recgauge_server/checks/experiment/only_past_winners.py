"""Checks that a history holds failures too. One of winners alone forecasts a win for any candidate."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity
from recgauge_server.results.validation import ValidatedMetric


def _judge(metric: ValidatedMetric) -> CheckResult:
    count = len(metric.experiments)
    losses = sum((each.online.value or 0) < 0 for each in metric.experiments)
    if losses:
        return Passed(f"{losses:,} of {count:,} lost online")
    message = (
        f"None of the {count:,} experiments lost online. If only the winners were recorded, a forecast is too hopeful "
        "and its interval too narrow. Add the experiments that failed or were stopped."
    )
    return Problem(Severity.WARNING, message, {"experiments": count})


CHECK = Check(
    code="only_past_winners",
    title="The history holds failures too",
    needs="a history of experiments",
    fires_when="No past experiment has a negative online difference",
    severity="warning",
    steps=[Inspect(ValidatedMetric, _judge)],
)
