"""Checks a plan's new users per day against past data, since a day's active users are often given in their place."""

from dataclasses import dataclass

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.inputs.arrivals import Arrivals
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted

_LEAST_SHARE = 0.9


@dataclass(frozen=True)
class PlannedPace:
    """How fast a plan takes users to enter, and how fast they did in the past."""

    users_per_day: float
    enrolment_days: int
    past: Arrivals


def _judge(view: PlannedPace) -> CheckResult:
    if not view.past.slow_down:
        return Passed("past users entered at a steady pace")
    days = min(view.enrolment_days, view.past.days - 1)
    pace = view.past.users_within(days) / days
    is_within_history = days == view.enrolment_days
    if is_within_history and pace >= _LEAST_SHARE * view.users_per_day:
        return Passed(f"{pace:,.0f} new users a day")
    cure = (
        "Unless those data are a sample, lower users_per_day, or leave it out to see how long so many users took."
        if is_within_history
        else "The plan enrols for longer than those data show, so send a longer history."
    )
    message = (
        f"Users return, so new ones come ever more slowly, and the test may take longer than planned. The past data "
        f"have {view.past.users_within(1):,} on the first day, but {pace:,.0f} a day over {counted(days, 'day')}, "
        f"where the plan counts on {view.users_per_day:,.10g}. {cure}"
    )
    return Problem(Severity.WARNING, message, {"past_users_per_day": pace})


CHECK = Check(
    code="enrolment_slows",
    title="New users come as fast as the plan assumes",
    needs="a plan from events, with `users_per_day`",
    fires_when="Past users entered ever more slowly, and over the planned days they came at under 90% of "
    "`users_per_day`, or the past data end sooner",
    severity="warning",
    steps=[Inspect(PlannedPace, _judge)],
)
