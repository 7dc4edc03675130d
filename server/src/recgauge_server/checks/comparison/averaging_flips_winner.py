"""Checks that the winner does not depend on whether rows, users or items weigh alike."""

from collections.abc import Sequence

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import PairedDifferences
from recgauge_server.errors import quoted
from recgauge_server.results.differences import Difference, SecondLook
from recgauge_server.results.findings import PASSED, CheckResult, Passed, Problem, Severity


def _judge(compared: PairedDifferences) -> CheckResult:
    results: list[CheckResult] = []
    for difference in compared.differences:
        if views := [view for view in difference.views if view.kind == "average"]:
            results.append(_flips(difference, views))
    return results


def _flips(difference: Difference, views: Sequence[SecondLook]) -> Problem | Passed:
    by_side = {view.contrast.side: view for view in reversed(views)}
    if 1 not in by_side or -1 not in by_side:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"On {difference.metric_in_prose}, {quoted(difference.system)} is above {quoted(difference.control)} with "
        f"average={by_side[1].name} but below it with average={by_side[-1].name}. One of them suits the busiest "
        "users or items and the other the rest: choose the average that matches whom you serve.",
        {view.name: view.contrast.estimate.value for view in views if view.contrast.estimate.value is not None},
        difference.system,
    )


CHECK = Check(
    code="averaging_flips_winner",
    title="The winner is the same however the rows are averaged",
    needs="predictions with users or items",
    fires_when=(
        "Of the global, per-user and per-item differences, one interval is wholly above 0 and another wholly below"
    ),
    severity="warning",
    steps=[Inspect(PairedDifferences, _judge)],
)
