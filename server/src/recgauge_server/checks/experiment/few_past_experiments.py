"""Checks that a history has enough experiments to tell a good offline metric from a poor one."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted
from recgauge_server.results.validation import ValidatedMetric

_ENOUGH = 15


def _judge(metric: ValidatedMetric) -> CheckResult:
    count = len(metric.experiments)
    if count >= _ENOUGH:
        return Passed(counted(count, "experiment"))
    message = (
        f"The history has only {count} experiments, so one odd result can move every figure. "
        f"Go by the intervals, and add experiments until there are {_ENOUGH} or more."
    )
    return Problem(Severity.WARNING, message, {"experiments": count})


CHECK = Check(
    code="few_past_experiments",
    title="The history has enough experiments",
    needs="a history of experiments",
    fires_when=f"An offline metric has fewer than {_ENOUGH} past experiments",
    severity="warning",
    steps=[Inspect(ValidatedMetric, _judge)],
)
