"""Checks that a covariate from the time before the assignment has some events to rest on."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.inputs.joined.join import Join
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted


def _judge(joined: Join) -> CheckResult:
    if joined.events_before is None:
        return None
    if joined.events_before:
        return Passed(counted(joined.events_before, "event"))
    cure = "Lengthen lookback" if joined.counts.early else "Send the events of the weeks before the experiment too"
    message = (
        "A covariate is taken from the time before each user's assignment, but no event falls there, so it is 0 for "
        f"everyone and narrows no interval. {cure}."
    )
    return Problem(Severity.NOTE, message, subject="")


CHECK = Check(
    code="no_earlier_events",
    title="Covariates from before the assignment rest on events",
    needs="`cuped=before`, or another covariate from the events",
    fires_when="No analysed user has an event in the `lookback` before their assignment",
    severity="note",
    steps=[Inspect(Join, _judge)],
)
