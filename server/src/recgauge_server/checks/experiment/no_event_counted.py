"""Checks that some events fall in the windows of the users."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.inputs.joined.join import Join
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted


def _judge(joined: Join) -> CheckResult:
    counts = joined.counts
    if counts.counted:
        return Passed(counted(counts.counted, "event"))
    message = (
        f"No event counts, so every outcome is 0: {counts.early:,} came before their user's assignment, "
        f"{counts.late:,} after the window, and {counts.unassigned + counts.left_out:,} are of users who are not "
        "analysed. See that both tables cover the same days, and count time in one unit."
    )
    return Problem(Severity.SEVERE, message, {"early": counts.early, "late": counts.late}, subject="")


CHECK = Check(
    code="no_event_counted",
    title="Events fall in the users' windows",
    needs="`assignments` and `events`",
    fires_when="Every event is early, late, or of a user who is not analysed",
    severity="severe",
    steps=[Inspect(Join, _judge)],
)
