"""Shows how the test rows were weighted: the diagnostics, and the values at each power of popularity."""

from collections.abc import Mapping

from recgauge._replies.evaluation import MetricResult
from recgauge._replies.weights import WeightSummary
from recgauge._show.blocks import Sheet
from recgauge.v1.evaluate_pb2 import Provenance, Weighting

_WEIGHED = {"hits": "relevant items", "lists": "whole lists"}
_EFFECTIVE = "An effective number is how many of equal weight would be worth as much."
_NOT_WEIGHTED = "Counts of users and rows, such as wins and losses, are not weighted."


def sheets(provenance: Provenance, systems: Mapping[str, Mapping[str, MetricResult]]) -> list[Sheet]:
    """The tables about the call's weights; none if it has no weights."""
    if not provenance.HasField("weighting"):
        return []
    tables = [_diagnostics(provenance.weighting, systems), _sensitivity(provenance.weighting)]
    return [table for table in tables if table.rows]


def _diagnostics(weighting: Weighting, systems: Mapping[str, Mapping[str, MetricResult]]) -> Sheet:
    """A row for each metric, from the first system that has it. Systems are scored on the same rows."""
    summaries: dict[str, WeightSummary] = {}
    for results in systems.values():
        for metric, result in results.items():
            if result.weights:
                summaries.setdefault(metric, result.weights)
    rows: list[list[str | int]] = [
        [
            metric,
            _WEIGHED.get(each.weighed, each.weighed),
            each.count,
            round(each.effective_count),
            round(each.effective_users),
            f"{each.mean:,.4g}",
            f"{each.largest:,.4g}",
        ]
        for metric, each in summaries.items()
    ]
    headers = ["metric", "weighs", "number", "effective", "effective users", "mean", "largest"]
    return Sheet("Weights", headers, rows, caption=f"{weighting.description} {_EFFECTIVE} {_NOT_WEIGHTED}")


def _sensitivity(weighting: Weighting) -> Sheet:
    cells: dict[tuple[str, str], list[str]] = {}
    for each in weighting.sensitivity:
        cells.setdefault((each.metric, each.system or "model"), []).append(each.estimate.display)
    powers = [f"power {power:g}" for power in dict.fromkeys(each.power for each in weighting.sensitivity)]
    rows = [[*labels, *values] for labels, values in cells.items()]
    caption = "The data cannot tell which power is right. At the power 0, all rows count the same."
    return Sheet("By power of popularity", ["metric", "system", *powers], rows, labels=2, caption=caption)
