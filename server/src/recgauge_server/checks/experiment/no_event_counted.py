"""Checks that some events fall in the windows of the users."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.errors import listed
from recgauge_server.inputs.joined.join import Join
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted

_FEWEST_EXPECTED = 20
"""A group that should have so many users with events does not have none by chance."""


def _judge(joined: Join) -> CheckResult:
    counts = joined.counts
    if counts.counted:
        return _silent_group(joined) or Passed(counted(counts.counted, "event"))
    message = (
        f"No event counts, so every outcome is 0: {counts.early:,} came before their user's assignment, "
        f"{counts.late:,} after the window, and {counts.unassigned + counts.left_out:,} are of users who are not "
        "analysed. See that both tables cover the same days, and count time in one unit."
    )
    return Problem(Severity.SEVERE, message, {"early": counts.early, "late": counts.late}, subject="")


def _silent_group(joined: Join) -> Problem | None:
    """A problem if a group has no event though the others have many, as when its variant's events are not logged."""
    sizes, active = joined.log.sizes, joined.active_users
    share = sum(active.values()) / sum(sizes[name] for name in sizes if active[name])
    silent = [name for name in sizes if not active[name] and share * sizes[name] >= _FEWEST_EXPECTED]
    if not silent:
        return None
    message = (
        f"No user of {listed(silent)} has an event that counts, though {counted(sum(active.values()), 'other user')} "
        "do, so all their outcomes are 0. See that every variant's events are logged, and under the same ids."
    )
    return Problem(Severity.WARNING, message, subject="")


CHECK = Check(
    code="no_event_counted",
    title="Events fall in the users' windows",
    needs="`assignments` and `events`",
    fires_when=(
        "Every event is early, late, or of a user who is not analysed. Or a group has no event, though at the other "
        "groups' rate 20 of its users would have one"
    ),
    severity="severe; warning if only some groups have none",
    steps=[Inspect(Join, _judge)],
)
