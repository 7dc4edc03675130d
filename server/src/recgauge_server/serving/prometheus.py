"""The server's own Prometheus metrics: its calls, its queues and the size of its cache."""

from collections.abc import Callable, Mapping

import prometheus_client as prometheus

from recgauge_server.serving.settings import CannotStart
from recgauge_server.storage.cache import Cache
from recgauge_server.transport.admission import Admission

_BUCKETS = (0.005, 0.02, 0.1, 0.5, 2, 10, 60, 300, 1800)


def expose(
    host: str, port: int, cache: Cache, queues: Mapping[str, Admission]
) -> tuple[int, Callable[[str, str, str, float], None]]:
    """Serves the metrics over HTTP, and returns the port and the function that counts a finished call."""
    calls = prometheus.Counter("recgauge_calls", "Calls that have ended.", ["method", "code", "team"])
    durations = prometheus.Histogram(
        "recgauge_call_seconds", "How long calls took.", ["method", "team"], buckets=_BUCKETS
    )
    present = prometheus.Gauge("recgauge_calls_present", "Calls that are working or waiting.", ["queue"])
    for name, queue in queues.items():
        present.labels(name).set_function(queue.present)
    prometheus.Gauge("recgauge_cache_bytes", "Bytes in the upload cache.").set_function(cache.size)
    try:
        server, _ = prometheus.start_http_server(port, host)
    except OSError as error:
        raise CannotStart(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. Choose another --metrics-port."
        ) from None

    def count(method: str, code: str, team: str, seconds: float) -> None:
        calls.labels(method, code, team).inc()
        durations.labels(method, team).observe(seconds)

    return server.server_port, count
