"""Checks that the timestamps can tell whether an event came before or after its user's assignment."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.inputs.joined.join import Join
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity

_FEWEST_TIMES = 20


def _judge(joined: Join) -> CheckResult:
    log = joined.log
    if log.timing is None or log.assigned_at is None:
        untimed = [table.name for table in (log.tables[0], log.values.table.head) if not table.has("timestamp")]
        message = (
            f"The {' and the '.join(untimed)} have no timestamp, so every event of an assigned user counts, even one "
            f'from before the experiment. Add the column, or name it: columns={{"{untimed[0]}.timestamp": NAME}}, or '
            f"--column {untimed[0]}.timestamp=NAME."
        )
        return Problem(Severity.WARNING if len(untimed) == 1 else Severity.NOTE, message, subject="")
    day, times = log.timing.day, joined.sampled_times
    if day and len(times) >= _FEWEST_TIMES and not (times % day).any() and (log.assigned_at % day).any():
        message = (
            "The events are dated by the day, but the assignments have a time of day. So all that users did on the day "
            "of their assignment seems to come before it, and is not counted. Send the events' full times, or cut the "
            "assignments' times to their dates."
        )
        # Those events were shaped by the variant, so as a covariate they would remove part of the effect.
        return Problem(Severity.WARNING if joined.events_before is None else Severity.SEVERE, message, subject="")
    return PASSED


CHECK = Check(
    code="events_not_timed",
    title="Each event can be placed before or after the assignment",
    needs="`assignments` and `events`",
    fires_when="A table has no timestamps, or the events have only dates while the assignments have times of day",
    severity="warning; note if neither table has times; severe if a covariate is taken from events with only dates",
    steps=[Inspect(Join, _judge)],
)
