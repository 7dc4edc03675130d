"""The step that the checks of a metric's suitability share. A metric's `Caution` says which apply to it."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Caution, Flags, at_least
from recgauge_server.checks.check import GatherWithRun, Step
from recgauge_server.checks.stats import CheckStats, Same
from recgauge_server.checks.views import PredictionsInFold
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.inputs.systems import System
from recgauge_server.inputs.weights import pair_weights
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Passed, Problem


@dataclass(frozen=True)
class _Counts(CheckStats):
    flagged: dict[str, float]
    """The flagged rows, by the text of each metric that declares the caution."""
    rows: float
    """In a call with weights, this and the flagged rows are total weights."""
    has_other_outcomes: bool
    """Whether any outcome is neither 0 nor 1."""
    system: Same[System]


def suitability_step(
    caution: Caution,
    flag_rows: Callable[[JoinedPairs, MetricRequest], Flags],
    rule: Callable[[str, float, bool], Problem | Passed],
) -> Step:
    """A step that counts some rows for each metric with this caution, and passes if no metric has it.

    `rule` is given the metric's name, the share of the rows that were flagged, and whether the outcome is 0/1.
    """

    def gather(view: PredictionsInFold) -> _Counts:
        cautious = [metric for metric in view.metrics if caution in metric.registered.declaration.cautions]
        weights = pair_weights(view.pairs, view.data).values if view.data.options.weight_source else None

        def total(flags: Flags) -> float:
            return float(np.count_nonzero(flags) if weights is None else weights[flags].sum())

        flagged = {metric.text: total(flag_rows(view.pairs, metric)) for metric in cautious}
        rows = view.pairs.groups.rows if weights is None else float(weights.sum())
        return _Counts(flagged, rows, not view.pairs.is_binary, Same(view.inputs.system))

    def judge(counts: _Counts, run: ScoringRun) -> CheckResult:
        if counts.flagged and not counts.rows:
            return NotRun("a scored row")
        names = {metric.text: metric.registered.name for metric in run.job.metrics}
        results: list[CheckResult] = [PASSED]
        for text, flagged in counts.flagged.items():
            result = rule(names[text], flagged / counts.rows, not counts.has_other_outcomes)
            if isinstance(result, Problem):
                results.append(dataclasses.replace(result, subject=counts.system.value.name or text))
        return results

    return GatherWithRun(PredictionsInFold, gather, judge)


def positive_rows(pairs: JoinedPairs, metric: MetricRequest) -> Flags:
    """The rows whose outcome the metric takes as positive."""
    positive = metric.options.get("positive")
    return at_least(pairs.actual, positive if isinstance(positive, float) else 1)
