"""The names of metrics and systems, in tables and in sentences."""

from collections.abc import Mapping, Sequence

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


def with_direction(metric: str, higher_is_better: bool | None) -> str:
    """A metric's text, which says so if lower is better."""
    return f"{metric} (lower is better)" if higher_is_better is False else metric


def few(names: Sequence[str], most: int = 6) -> str:
    """The first few names, as in "a, b and c" or "a, b and 7 more"."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
