"""Checks that each system has enough training runs, and different ones, for their variation to be measured."""

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import RunsOfScores
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity
from recgauge_server.statistics.runs import RunVariation

_ENOUGH = 3


def _judge(run: ScoringRun) -> CheckResult:
    if max(run.runs.values(), default=1) < 2:
        return None
    return [_of_system(system, run) for system in run.job.systems]


def _of_system(system: System, run: ScoringRun) -> CheckResult:
    count = run.runs[system.label]
    variations = [run.measured[owner, metric].sample.fit.runs for owner, metric in run.measured if owner == system]
    if count == 1:
        message = (
            f"{system.in_prose} has one training run, so its own variation from run to run was not measured. Unless it "
            f"trains the same way every time, send {_ENOUGH} runs or more."
        )
        return Problem(Severity.NOTE, message, {"runs": count}, system.label)
    if any(variations) and all(_is_constant(each) for each in variations if each):
        message = (
            f"{system.in_prose} scores the same for every user in all its {count} runs, so they may be copies of one. "
            "Check that each was trained with a seed of its own, or send just one."
        )
        return Problem(Severity.WARNING, message, {"runs": count}, system.label)
    if count < _ENOUGH:
        message = (
            f"{system.in_prose} has only {count} training runs, so its intervals are rough. Send {_ENOUGH} or more."
        )
        return Problem(Severity.WARNING, message, {"runs": count}, system.label)
    return PASSED


def _is_constant(variation: RunVariation) -> bool:
    """Whether the runs differ by no more than rounding error."""
    return variation.between + variation.residual < 1e-28


CHECK = Check(
    code="too_few_runs",
    title="Each system has enough training runs",
    needs="several [training runs](runs.md) of some system, in Evaluate too",
    fires_when="A system has two runs, or runs that all score alike; or it has one while another has several",
    severity="warning; note for one run",
    steps=[Inspect(ScoringRun, _judge), Inspect(RunsOfScores, lambda view: _judge(view.run))],
)
