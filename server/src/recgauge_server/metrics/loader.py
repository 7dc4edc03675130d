"""Loads plugins from entry points. The built-in metrics come this way too."""

import copyreg
import functools
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from recgauge_plugin import Convention, Metric, hooks
from recgauge_server.errors import listed, quoted, suggestion
from recgauge_server.metrics.registry import (
    PRIVATE_PLUGIN,
    RegisteredMetric,
    Registry,
    check_convention,
    read_declaration,
)

GROUP = "recgauge"


class PluginError(Exception):
    """A plugin keeps the server from starting. The text names it and says how to disable it."""


def load(disabled: Collection[str] = ()) -> Registry:
    """Load every plugin but those disabled, each named as DISTRIBUTION or DISTRIBUTION:ENTRY_POINT."""
    points = sorted(entry_points(group=GROUP), key=lambda point: (_distribution(point) != GROUP, _label(point)))
    known = {_normal(name) for point in points for name in (_distribution(point), _label(point))}
    off = {_normal(name) for name in disabled}
    if unknown := off - known:
        name = min(unknown)
        raise PluginError(
            f"No plugin is called {quoted(name)}.{suggestion(name, known)} "
            f"Installed: {listed(map(_label, points), most=40)}."
        )
    metrics: dict[str, RegisteredMetric] = {}
    conventions: dict[str, Convention] = {}
    owners: dict[str, EntryPoint] = {}
    for point in points:
        if off & {_normal(_distribution(point)), _normal(_label(point))}:
            continue
        with _blaming(point):
            registered, own_conventions = _read(point)
            for name in [f"metric {m.name}" for m in registered] + [f"convention {c.name}" for c in own_conventions]:
                if name in owners:
                    raise ValueError(f"the {name} is already provided by {_label(owners[name])}.")
                owners[name] = point
        metrics.update((metric.name, metric) for metric in registered)
        conventions.update((convention.name, convention) for convention in own_conventions)
    for name, convention in conventions.items():
        with _blaming(owners[f"convention {name}"], f"convention {name}: "):
            check_convention(convention, metrics)
    return Registry(metrics, dict(sorted(conventions.items())))


@functools.cache
def find(distribution: str, family: str, name: str) -> RegisteredMetric:
    """One metric, loaded afresh from its entry point, as a worker process needs it."""
    (point,) = (point for point in entry_points(group=GROUP) if _label(point) == f"{distribution}:{family}")
    return next(registered for registered in _read(point)[0] if registered.name == name)


def _pickled(metric: RegisteredMetric) -> tuple[Callable[..., RegisteredMetric], tuple[object, str, str]]:
    """The way to unpickle a metric: another process loads it from its own copy of the plugin."""
    if metric.plugin == PRIVATE_PLUGIN:  # No worker has a copy, so the function itself travels.
        return read_declaration, (metric.declaration, metric.family, metric.plugin)
    return find, (metric.plugin.partition(" ")[0], metric.family, metric.name)


copyreg.pickle(RegisteredMetric, _pickled)


def _read(point: EntryPoint) -> tuple[list[RegisteredMetric], list[Convention]]:
    # A manager for each entry point: pluggy's own loader stops at the first broken plugin without naming
    # it, and skips a repeated entry-point name in silence.
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(hooks)
    manager.register(point.load(), _label(point))
    manager.check_pending()
    metrics = _collect(manager.hook.recgauge_metrics, Metric)
    conventions = _collect(manager.hook.recgauge_conventions, Convention)
    if not metrics and not conventions:
        raise ValueError("it offers nothing. Define recgauge_metrics() and mark it with @hookimpl.")
    plugin = f"{_distribution(point)} {point.dist.version if point.dist else ''}".strip()
    registered = []
    for metric in metrics:
        try:
            registered.append(read_declaration(metric, point.name, plugin))
        except (TypeError, ValueError, NameError) as error:
            raise ValueError(f"metric {metric.name}: {error}") from error
    return registered, conventions


def _collect(hook: pluggy.HookCaller, kind: type) -> list[Any]:
    results = hook()
    if not all(isinstance(r, list | tuple) and all(isinstance(entry, kind) for entry in r) for r in results):
        raise TypeError(f"{hook.name}() must return a list of {kind.__name__}.")
    return [entry for result in results for entry in result]


@contextmanager
def _blaming(point: EntryPoint, part: str = "") -> Iterator[None]:
    """Turn any failure into a `PluginError` that names this entry point."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise PluginError(
            f"The plugin {point.name} of the distribution {_distribution(point)} cannot be loaded: "
            f"{type(error).__name__}: {part}{error}\n"
            f"Repair or uninstall it, or start the server with --disable-plugin {_label(point)}"
        ) from error


def _distribution(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


def _label(point: EntryPoint) -> str:
    return f"{_distribution(point)}:{point.name}"


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.lower())
