"""Checks that an effect which was there early is still there late, as that of a novelty is not."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment_views import GroupDifferences
from recgauge_server.errors import quoted
from recgauge_server.results.differences import Difference
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity

_RARE = 0.01
# A very large experiment can show a decline that is too small to change what anyone would do.
_MOST_KEPT = 0.75


def _judge(compared: GroupDifferences) -> CheckResult:
    return [_faded(difference, len(compared.differences)) for difference in compared.differences]


def _faded(difference: Difference, pairs: int) -> CheckResult:
    if difference.over_time is None:
        return None
    test = difference.over_time.fading
    if test.p_value is None or test.late.value is None:
        return NotRun(f"an early and a late effect, as {test.reason}")
    if test.p_value * pairs >= _RARE or not test.early.value or test.late.value / test.early.value > _MOST_KEPT:
        return PASSED
    early, late = (f"{each.display}{' a day' if test.per_day else ''}" for each in (test.early, test.late))
    message = (
        f"The difference between {quoted(difference.system)} and {quoted(difference.control)} fades: it is {early} "
        f"{test.early_period}, but {late} {test.late_period}. Users may be reacting to the change itself. The overall "
        "difference then overstates what will last, so go by the late one, or run the experiment for longer."
    )
    return Problem(
        Severity.WARNING, message, {"early": test.early.value, "late": test.late.value, "p_value": test.p_value}
    )


CHECK = Check(
    code="effect_fades",
    title="The effect lasts",
    needs="timed events over two days or more, or dated snapshots",
    fires_when=(
        "An early effect is over a quarter smaller late. It must have shrunk both in the metric's unit and as a share "
        "of the control, at p < 0.01 after allowing for the number of pairs of groups"
    ),
    severity="warning",
    steps=[Inspect(GroupDifferences, _judge)],
)
