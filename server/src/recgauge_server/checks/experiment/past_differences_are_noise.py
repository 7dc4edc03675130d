"""Checks that past differences vary by more than their noise, without which their correlation cannot be corrected."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, percent
from recgauge_server.results.validation import ValidatedMetric
from recgauge_server.statistics.predictive_validity import LEAST_RELIABILITY


def _judge(metric: ValidatedMetric) -> CheckResult:
    offline, online = metric.offline_reliability, metric.online_reliability
    if min(offline, online) >= LEAST_RELIABILITY:
        return Passed(f"{percent(offline)} of the variance offline, and {percent(online)} online")
    if offline < online:
        side, cure = "offline", "Measure them on more test users"
    else:
        side, cure = "online", "Use longer experiments or a more sensitive outcome"
    message = (
        f"Only {percent(min(offline, online))} of the variance of the {side} differences is more than noise, so the "
        f"correlation is withheld. {cure}, or add experiments with larger changes."
    )
    return Problem(Severity.SEVERE, message, {"offline_reliability": offline, "online_reliability": online})


CHECK = Check(
    code="past_differences_are_noise",
    title="Past differences vary by more than their noise",
    needs="a history of experiments",
    fires_when=f"Under {percent(LEAST_RELIABILITY)} of the variance of the offline or online differences is not noise",
    severity="severe",
    steps=[Inspect(ValidatedMetric, _judge)],
)
