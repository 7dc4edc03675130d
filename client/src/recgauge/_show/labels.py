"""The labels of the rows in a table of results."""

from collections.abc import Mapping

from recgauge._replies.evaluation import MetricResult

Systems = Mapping[str, Mapping[str, MetricResult]]


def with_labels(systems: Systems, named: bool) -> list[tuple[list[str], MetricResult]]:
    """Each result with its metric and, if systems are named, its system. A metric's results are together."""
    metrics = dict.fromkeys(metric for results in systems.values() for metric in results)
    return [
        ([metric, system] if named else [metric], results[metric])
        for metric in metrics
        for system, results in systems.items()
        if metric in results
    ]
