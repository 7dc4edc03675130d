"""Checks that the timestamps can tell whether an event came before or after its user's assignment."""

from typing import Any

from numpy.typing import NDArray

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.inputs.joined.join import Join
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity

_FEWEST_TIMES = 20
_QUARTER_HOURS = 96
"""In a day. Every time zone's midnight and whole hours fall on one of them."""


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
    if not day or len(times) < _FEWEST_TIMES:
        return PASSED
    if _are_coarser(times, log.assigned_at, day):
        message = (
            "The events are dated by the day, but the assignments have a time of day. So all that users did on the day "
            "of their assignment seems to come before it, and is not counted. Send the events' full times, or cut the "
            "assignments' times to their dates."
        )
    elif _are_coarser(times, log.assigned_at, day // _QUARTER_HOURS):
        message = (
            "The events' times are cut to the hour, the quarter hour or a local date, but those of the assignments are "
            "not. So what users did just after their assignment seems to come before it, and is not counted. Send the "
            "events' full times, or cut the assignments' times in the same way."
        )
    else:
        return PASSED
    # Those events were shaped by the variant, so as a covariate they would remove part of the effect.
    return Problem(Severity.WARNING if joined.events_before is None else Severity.SEVERE, message, subject="")


def _are_coarser(times: NDArray[Any], assigned_at: NDArray[Any], step: float) -> bool:
    """Whether the events' times are all whole steps, while the assignments' are not."""
    return bool(not (times % step).any() and (assigned_at % step).any())


CHECK = Check(
    code="events_not_timed",
    title="Each event can be placed before or after the assignment",
    needs="`assignments` and `events`",
    fires_when="A table has no timestamps, or the events have only dates or hours and the assignments finer times",
    severity="warning; note if neither table has times; severe if a covariate is taken from such coarse events",
    steps=[Inspect(Join, _judge)],
)
