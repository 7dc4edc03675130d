"""The hooks that a plugin may implement. Mark each implementation with `@hookimpl`."""

import pluggy

from recgauge_plugin.declaration import Convention, Metric

hookspec = pluggy.HookspecMarker("recgauge")
hookimpl = pluggy.HookimplMarker("recgauge")


@hookspec
def recgauge_metrics() -> list[Metric]:  # type: ignore[empty-body]
    """Return the plugin's metrics. Called once, at start-up. No two plugins may use one name."""


@hookspec
def recgauge_conventions() -> list[Convention]:  # type: ignore[empty-body]
    """Return named sets of default options. Called once, at start-up. No two plugins may use one name."""
