"""Checks that the logger could have shown whatever a policy shows. No estimator can value what was never tried."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, percent
from recgauge_server.results.policies import PolicyDiagnostics


def _judge(weights: PolicyDiagnostics) -> CheckResult:
    if not weights.unsupported_share:
        return PASSED if weights.is_support_known else NotRun("the logger's own probabilities")
    share = percent(weights.unsupported_share)
    where = "which the logger never shows there"
    if not weights.is_support_known:
        share, where = f"at least {share}", "which had no chance, since the logged item's propensity is 1"
    message = (
        f"{quoted(weights.policy)} puts {share} of its probability on items {where}, so the log cannot say what they "
        "would earn. Next time, have the logger give them some chance, as by serving this policy or a random list on "
        "a share of the requests."
    )
    severity = Severity.SEVERE if weights.lacks_support else Severity.WARNING
    return Problem(severity, message, {"unsupported_share": weights.unsupported_share})


CHECK = Check(
    code="missing_support",
    title="The logger could have shown whatever a policy shows",
    needs="`logger`, or rows whose propensity is 1",
    fires_when="Some of a policy's probability is on items that are known to have had no chance in that slot",
    severity="severe; warning if it is 1% or less",
    steps=[Inspect(PolicyDiagnostics, _judge)],
)
