"""Checks that the team that more users prefer is not the one with clearly less of the outcome in all."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.interleaving.views import CreditedOutcome
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity


def _judge(view: CreditedOutcome) -> CheckResult:
    difference, (totals,) = view.difference, view.difference.views
    if not (difference.contrast.side and difference.is_flipped_in(totals)):
        return PASSED
    by_users, by_totals = (difference.control, difference.system)[:: totals.contrast.side]
    message = (
        f"More users give {quoted(by_users)} the larger part of their {difference.metric_in_prose}, but "
        f"{quoted(by_totals)} gets more of it in all. The verdict counts each user once, so look at the most active "
        "users, and confirm the result with an A/B test."
    )
    return Problem(Severity.WARNING, message, {"difference_per_user": totals.contrast.estimate.value or 0.0})


CHECK = Check(
    code="totals_oppose_preference",
    title="The credited totals do not go against the users' preference",
    needs="an interleaved log",
    fires_when="The intervals of the preference and of the difference per user lie on opposite sides of 0",
    severity="warning",
    steps=[Inspect(CreditedOutcome, _judge)],
)
