"""Checks that the metrics agree on which of two systems is better."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import Verdicts
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity


def _judge(verdicts: Verdicts) -> CheckResult:
    if len({each.difference.metric for each in verdicts.judged}) < 2:
        return None
    first_metric: dict[tuple[str, str], dict[str, str]] = {}  # By pair of systems, and then by verdict.
    for each in verdicts.judged:
        pair = each.difference.system, each.difference.control
        first_metric.setdefault(pair, {}).setdefault(each.verdict, each.difference.metric_in_prose)
    results: list[CheckResult] = [PASSED]
    for (system, control), metrics in first_metric.items():
        if "better" in metrics and "worse" in metrics:
            message = (
                f"{quoted(system)} beats {quoted(control)} on {metrics['better']} but loses on {metrics['worse']}. "
                "Go by the metric that is closest to how the output is used, and that no other finding warns of."
            )
            results.append(Problem(Severity.NOTE, message, subject=system))
    return results


CHECK = Check(
    code="metrics_disagree",
    title="The metrics agree on the winner",
    needs="two metrics, in any design",
    fires_when="A system is `better` on one metric and `worse` on another",
    severity="note",
    steps=[Inspect(Verdicts, _judge)],
)
