"""Checks that the model predicted every test row."""

from dataclasses import dataclass

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import PredictionsInFold
from recgauge_server.results.findings import CheckResult, Passed, Problem, Severity, counted, percent


@dataclass(frozen=True)
class _Rows(CheckStats):
    wanted: int
    predicted: int


def _gather(view: PredictionsInFold) -> _Rows:
    return _Rows(int(view.pairs.wanted.sum()), view.pairs.groups.rows)


def _judge(rows: _Rows) -> CheckResult:
    missing = rows.wanted - rows.predicted
    if not missing:
        return Passed(counted(rows.wanted, "row"))
    return Problem(
        Severity.WARNING,
        f"{counted(missing, 'test row')} ({percent(missing, rows.wanted)}) had no prediction, or a NaN one. Leaving "
        "them out flatters a model that skips hard cases; fill them with the fallback that you would serve.",
        {"rows": missing, "share": missing / rows.wanted},
    )


CHECK = Check(
    code="missing_predictions",
    title="Every test row has a prediction",
    needs="predictions",
    fires_when="A test row has no prediction, or a NaN one",
    severity="warning",
    steps=[Gather(PredictionsInFold, _gather, _judge)],
)
