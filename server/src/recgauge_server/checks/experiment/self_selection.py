"""Checks that users were assigned to their groups, and did not choose them."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment_views import (
    ExperimentDesign,
)
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity

_SELF_SELECTION = Problem(
    Severity.SEVERE,
    "Users chose their group, so the groups may have differed all along: keen users both opt in and do more. To "
    "learn the effect, assign users at random to be offered each variant, and compare all who were assigned, "
    "whether or not they used it. `recgauge plan` gives the number of users.",
)


def _judge(design: ExperimentDesign) -> CheckResult:
    return PASSED if design.options.assignment == "random" else _SELF_SELECTION


CHECK = Check(
    code="self_selection",
    title="Users were assigned at random",
    needs="an experiment",
    fires_when="`assignment` is `self_selected`",
    severity="severe",
    steps=[Inspect(ExperimentDesign, _judge)],
)
