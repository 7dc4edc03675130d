"""Loads the metrics that `Client.local(metrics=...)` hands to a private server at its start."""

import pickle
import sys
from pathlib import Path

from recgauge_plugin import Metric
from recgauge_server.metrics.loader import PluginError
from recgauge_server.metrics.registry import PRIVATE_PLUGIN, Registry, read_declaration


def with_private_metrics(registry: Registry, path: Path) -> Registry:
    """The registry, with the metrics of this file added.

    The file holds two pickles: the caller's import path, and then each metric with its function's annotations.
    """
    metrics = dict(registry.metrics)
    try:
        with path.open("rb") as file:
            # The caller's folders come last, so that a file of theirs cannot hide an installed module.
            sys.path += [folder for folder in pickle.load(file) if folder not in sys.path]
            given: list[tuple[Metric, dict[str, object]]] = pickle.load(file)
    except (Exception, SystemExit) as error:
        raise PluginError(f"The metrics cannot be loaded: {type(error).__name__}: {error}") from error
    for metric, annotations in given:
        if metric.name in metrics:
            raise PluginError(f"There is a metric called {metric.name} already. Give yours another name.")
        try:
            metric.function.__annotations__ = annotations
            metrics[metric.name] = read_declaration(metric, "private", PRIVATE_PLUGIN)
        except (TypeError, ValueError) as error:
            raise PluginError(f"The metric {metric.name} cannot be loaded: {error}") from error
    return Registry(metrics, registry.conventions)
