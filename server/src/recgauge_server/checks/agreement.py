"""How far metrics agree on which system is better."""

from collections.abc import Sequence

from recgauge_server.errors import quoted
from recgauge_server.results.differences import JudgedDifference
from recgauge_server.results.findings import Checks, Problem, Severity


def check_agreement(checks: Checks, judged: Sequence[JudgedDifference]) -> None:
    if len({each.difference.metric for each in judged}) < 2:
        return
    checks.record("metrics_disagree", None)
    outcomes: dict[tuple[str, str], dict[str, str]] = {}
    for each in judged:
        pair = each.difference.system, each.difference.control
        outcomes.setdefault(pair, {}).setdefault(each.verdict, each.difference.metric_in_prose)
    for (system, control), metrics in outcomes.items():
        if "better" in metrics and "worse" in metrics:
            message = (
                f"{quoted(system)} beats {quoted(control)} on {metrics['better']} but loses on {metrics['worse']}. "
                "Go by the metric that is closest to how the output is used, and that no other finding warns of."
            )
            checks.record("metrics_disagree", Problem(Severity.NOTE, message), system)
