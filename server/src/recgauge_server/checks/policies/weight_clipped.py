"""Says how much weight clipping removed, since the value is biased by what that weight would have earned."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.errors import quoted
from recgauge_server.results.findings import CheckResult, Problem, Severity, percent
from recgauge_server.results.policies import PolicyDiagnostics


def _judge(weights: PolicyDiagnostics) -> CheckResult:
    if not weights.clipped_share:
        return None
    message = (
        f"Clipping removed {percent(weights.clipped_share)} of the weight of {quoted(weights.policy)}, whose largest "
        f"was {weights.largest_weight:,.4g}. The interval is wider by all that this weight could have earned."
    )
    if weights.is_overclipped:
        message += " That is too much for a verdict. Raise clip, or next time log this policy's items more often."
    severity = Severity.SEVERE if weights.is_overclipped else Severity.NOTE
    return Problem(severity, message, {"clipped_share": weights.clipped_share})


CHECK = Check(
    code="weight_clipped",
    title="Clipping removed no weight",
    needs="`clip`",
    fires_when="A row weighed more than `clip`",
    severity="note; severe if over 5% of the weight was removed",
    steps=[Inspect(PolicyDiagnostics, _judge)],
)
