"""Checks for differences that are real, but too small to matter."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import Verdicts
from recgauge_server.errors import listed
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity


def _judge(verdicts: Verdicts) -> CheckResult:
    if not (verdicts.settings.thresholds or verdicts.settings.relative_thresholds):
        return NotRun("a threshold")
    trivial = [each for each in verdicts.judged if each.verdict == "equivalent" and each.difference.contrast.side]
    if not trivial:
        return PASSED
    names = listed((each.difference.label for each in trivial), 3)
    message = f"{names}: the difference is real, but smaller than your threshold. Decide on other grounds."
    return Problem(Severity.NOTE, message, {"differences": len(trivial)})


CHECK = Check(
    code="significant_but_trivial",
    title="No real difference is too small to matter",
    needs="a threshold, in any design",
    fires_when="An interval excludes 0 and lies within the threshold",
    severity="note",
    steps=[Inspect(Verdicts, _judge)],
)
