"""Checks for differences that are significant alone, but not as one of many."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import Verdicts
from recgauge_server.errors import listed
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity


def _judge(verdicts: Verdicts) -> CheckResult:
    judged, alpha = verdicts.judged, 1 - verdicts.settings.confidence
    lost = [each for each in judged if (each.difference.contrast.p_value or 1) < alpha <= (each.p_adjusted or 1)]
    if not lost:
        return PASSED
    names = listed((each.difference.label for each in lost), 3)
    return Problem(
        Severity.NOTE,
        f"{names} would be significant alone, but not as one of {len(judged):,} comparisons. Choose the one "
        "metric and system that matter before you look, and test those on fresh data.",
        {"differences": len(lost), "comparisons": len(judged)},
    )


CHECK = Check(
    code="multiple_comparisons",
    title="No result is lost to the number of comparisons",
    needs="a comparison of any design",
    fires_when="A difference is significant before the adjustment but not after",
    severity="note",
    steps=[Inspect(Verdicts, _judge)],
)
