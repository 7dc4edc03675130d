"""Checks that no single user decides a result."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import needs_a_log
from recgauge_server.checks.experiment_views import (
    AggregatedExperiment,
    LoggedOutcome,
)
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, percent
from recgauge_server.statistics.rounding import significant


def _judge(view: LoggedOutcome) -> CheckResult:
    analysis, outlier, control = view.analysis, view.outlier, view.control
    if analysis.outcome.is_ranked:
        return None
    if outlier is None:
        return PASSED
    group, value, share = outlier.group, outlier.value, outlier.share
    system = group if group != control else next(name for name in analysis.arms if name != control)
    differences = {
        name: difference
        for name, each in {"difference": analysis, **outlier.robust_analyses}.items()
        if (difference := each.contrast(control, system).estimate.value) is not None
    }
    shown = {name: significant(difference, 2) for name, difference in differences.items()}
    effect = ""
    if "difference" in shown and "without the outlier" in shown:
        robust = "".join(f", {shown[name]} in the {name}" for name in ("capped mean", "median") if name in shown)
        effect = (
            f": {quoted(system)} minus {quoted(control)} is {shown['difference']} in all{robust}, and "
            f"{shown['without the outlier']} without that user"
        )
    message = (
        f"One user in {quoted(group)}, with {value:g}, holds {percent(share)} of the variation in "
        f"{analysis.outcome.text}{effect}. See whether it is a robot or a fault, and next time set a cap beforehand."
    )
    figures = {name.replace(" ", "_"): difference for name, difference in differences.items()}
    return Problem(Severity.WARNING, message, {"value": value, "share": share, **figures})


CHECK = Check(
    code="outlier_driven",
    title="No single user drives a result",
    needs="a log, and a mean or ratio",
    fires_when=(
        "In a mean or ratio of an outcome that is not 0/1, one user holds over half the squared deviation, and "
        "deviates five times as far as the next. The difference is also given without that user and, for a mean, as a "
        "capped mean and a median"
    ),
    severity="warning",
    steps=[Inspect(LoggedOutcome, _judge), Inspect(AggregatedExperiment, needs_a_log)],
)
