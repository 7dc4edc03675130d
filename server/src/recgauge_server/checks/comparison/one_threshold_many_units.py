"""Checks that one threshold does not serve metrics on very different scales, such as a rate and a revenue."""

import math
from collections.abc import Mapping

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import ComparedSystems
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity
from recgauge_server.results.metric import MetricResult
from recgauge_server.statistics.rounding import significant

_FAR_APART = 10
# Rates, and most metrics of lists, share the unit of 0 to 1, so one threshold suits a wider range of them.
_FAR_APART_UNDER_ONE = 50


def _judge(view: ComparedSystems) -> CheckResult:
    if len(view.thresholds) < 2:
        return None
    by_threshold: dict[float, dict[str, float]] = {}
    for results in view.results.values():
        for result in results:
            if result.metric in view.thresholds and (scale := _scale(result)):
                scales = by_threshold.setdefault(view.thresholds[result.metric], {})
                scales[result.metric] = max(scale, scales.get(result.metric, 0))
    return [PASSED, *(_shared(threshold, scales) for threshold, scales in by_threshold.items())]


def _scale(result: MetricResult) -> float:
    """The size of a metric's value or, if that may be 0, the standard deviation of its users."""
    estimate = result.estimate
    if estimate.low is not None and estimate.high is not None and estimate.low < 0 < estimate.high:
        return (estimate.error or 0) * math.sqrt(result.counts.users)
    return abs(estimate.value or 0)


def _shared(threshold: float, scales: Mapping[str, float]) -> Problem | None:
    """A problem if the metrics that share this threshold are far apart in scale."""
    small, large = min(scales, key=lambda name: scales[name]), max(scales, key=lambda name: scales[name])
    ratio = scales[large] / scales[small]
    if ratio <= (_FAR_APART if scales[large] > 1 else _FAR_APART_UNDER_ONE):
        return None
    message = (
        f"{threshold:g} is the threshold of both {quoted(small)}, whose scale is {significant(scales[small], 2)}, and "
        f"{quoted(large)}, whose scale is {significant(scales[large], 2)}. A threshold is in its metric's own unit, "
        "so give each its own: threshold={METRIC: SIZE}, or --threshold METRIC=SIZE."
    )
    return Problem(Severity.WARNING, message, {"threshold": threshold, "ratio": min(ratio, 1e100)})


CHECK = Check(
    code="one_threshold_many_units",
    title="No threshold is shared by metrics on very different scales",
    needs="thresholds for two metrics, in any design",
    fires_when=(
        "Two metrics have the same threshold, and one's value is over 10 times the other's, or over 50 times if "
        "neither is above 1"
    ),
    severity="warning",
    steps=[Inspect(ComparedSystems, _judge)],
)
