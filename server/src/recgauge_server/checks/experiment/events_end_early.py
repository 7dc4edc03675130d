"""Checks that the events go on until the users' windows are over.

If they stop sooner, as in a stale export, the last users seem to have done less than they did.
"""

import numpy as np

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.inputs.joined.join import Join
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, counted, percent

_FEWEST_EVENTS = 100
_NEARLY_ALL = 0.999  # One stray time in the far future must not pass for the end.
_MOST_UNSEEN = 0.05


def _judge(joined: Join) -> CheckResult:
    timing, assigned_at = joined.log.timing, joined.log.assigned_at
    if timing is None or assigned_at is None or not timing.window:
        return None
    if len(joined.sampled_times) < _FEWEST_EVENTS:
        return NotRun(f"{_FEWEST_EVENTS} events")
    end = np.quantile(joined.sampled_times, _NEARLY_ALL, method="higher").item()
    unseen = np.clip(1 - (end - assigned_at) / timing.window, 0, 1)
    share, users = float(unseen.mean()), int(np.count_nonzero(unseen))
    if share <= _MOST_UNSEEN:
        return PASSED
    message = (
        f"The events all but stop at {timing.text(end)}, before the windows of {counted(users, 'user')} are over, so "
        f"{percent(share)} of the time that should count has none, and the outcomes are too low. Send the later "
        f"events, or leave those users out with until={timing.text(end)}."
    )
    return Problem(Severity.WARNING, message, {"users": users, "share": share}, subject="")


CHECK = Check(
    code="events_end_early",
    title="The events cover the users' windows",
    needs="`assignments`, `events` and a `window`",
    fires_when="Over 5% of the time in the users' windows lies after the moment by which 99.9% of the events had come",
    severity="warning",
    steps=[Inspect(Join, _judge)],
)
