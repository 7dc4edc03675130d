"""The test that the two teams have equal shares of some of the rows, which two checks use."""

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.errors import quoted
from recgauge_server.inputs.interleaved_log import InterleavedLog
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted
from recgauge_server.statistics.preference import p_of_no_lead

# Each of the two checks withholds the verdicts of this share of fair drafts.
_FALSE_ALARMS = 0.001


def judge_balance(log: InterleavedLog, rows: Flags, noun: str, advice: str) -> CheckResult:
    """A severe problem if one team has more of the flagged rows than fair coins would give it."""
    counts = {team: int(np.count_nonzero(log.drafted_by(team) & rows)) for team in log.teams}
    p_value = p_of_no_lead(log.by_user.total(np.where(rows, log.side, 0.0)))
    if p_value >= _FALSE_ALARMS:
        return Passed(" and ".join(f"{count:,}" for count in counts.values()))
    favoured, total = max(counts, key=lambda team: counts[team]), sum(counts.values())
    fact = f"{quoted(favoured)} has {counts[favoured]:,} of the teams' {counted(total, noun)}"
    message = f"{fact}, where a fair draft gives it half. Chance does not explain that. {advice}"
    return Problem(Severity.SEVERE, message, {"share": counts[favoured] / total, "p_value": p_value})
