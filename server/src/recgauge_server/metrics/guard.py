"""Runs plugins' code so that a fault in it fails one call, and names the plugin."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from recgauge_plugin import Unsuitable
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.metrics.request import MetricRequest

logger = logging.getLogger(__name__)


class RunningMetrics:
    """The metrics whose code is running in this process, so that a crash or a kill can be laid at their door."""

    def __init__(self) -> None:
        self.announce: Callable[[str], None] | None = None
        """If set, it is told the metrics in words whenever they change."""
        self._names: list[str] = []
        self._lock = threading.Lock()

    @contextmanager
    def including(self, metric: MetricRequest) -> Iterator[None]:
        name = f"the metric {metric.registered.name} of the plugin {metric.registered.plugin}"
        self._change(self._names.append, name)
        try:
            yield
        finally:
            self._change(self._names.remove, name)

    def _change(self, change: Callable[[str], None], name: str) -> None:
        if self.announce:
            with self._lock:
                change(name)
                self.announce(" or ".join(dict.fromkeys(self._names)))


RUNNING = RunningMetrics()


def plugin_fault(metric: MetricRequest, problem: str) -> CallError:
    """The error for a fault in a plugin, which is also logged."""
    registered = metric.registered
    # The problem is left out, since it may quote a value.
    logger.error("The metric %s of the plugin %s failed", registered.name, registered.plugin, exc_info=sys.exception())
    return CallError(Reason.PLUGIN_FAILED, f"The metric {registered.name} of the plugin {registered.plugin} {problem}")


@contextmanager
def guarded(metric: MetricRequest) -> Iterator[None]:
    """Turn whatever a plugin's code raises into an error that names the plugin."""
    try:
        # Metrics divide by zero for users who are not scored, and return NaN for "undefined".
        with np.errstate(all="ignore"), RUNNING.including(metric):
            yield
    except (CallError, MemoryError):
        raise
    except Unsuitable as error:
        raise CallError(Reason.UNSUITABLE_METRIC, f"{quoted(metric.text)}: {error}") from None
    except BaseException as error:
        # The exception's text may hold another caller's data, or the server's paths.
        raise plugin_fault(metric, f"raised {type(error).__name__}. The server's log has the traceback.") from None
