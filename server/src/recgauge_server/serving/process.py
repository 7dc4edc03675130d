"""The server's process: it starts, serves until it is told to stop, and lets running calls finish."""

import contextlib
import importlib
import os
import shutil
import signal
import threading
import time
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from recgauge.v1 import service_pb2, service_pb2_grpc
from recgauge_server.arrays import kernels
from recgauge_server.metrics import loader
from recgauge_server.metrics.private import with_private_metrics
from recgauge_server.metrics.registry import PRIVATE_PLUGIN, Registry
from recgauge_server.partitions.settings import PartitionSettings
from recgauge_server.serving import access
from recgauge_server.serving.settings import CannotStart, Settings
from recgauge_server.storage.cache import Cache
from recgauge_server.storage.roots import Roots
from recgauge_server.storage.store import Store
from recgauge_server.transport.admission import Admission
from recgauge_server.transport.journal import Journal
from recgauge_server.transport.results import server_version
from recgauge_server.transport.servicer import Servicer

SERVICE = service_pb2.DESCRIPTOR.services_by_name["EvaluationService"].full_name
_WAITING_CALLS = 64
_SPARE_THREADS = 32
_SWEEP_SECONDS = 60
_LAST_REPLIES_SECONDS = 2


class _Health(health.HealthServicer):  # type: ignore[misc]
    """The standard health service, on threads of its own so that no load can stall it."""

    def Check(self, request: object, context: object) -> object:
        return super().Check(request, context)

    Check.experimental_thread_pool = ThreadPoolExecutor(2)  # type: ignore[attr-defined]


def serve(settings: Settings) -> None:
    """Runs the server until SIGTERM or SIGINT, and then lets its calls finish."""
    tokens, tls = access.read_tokens(settings), access.credentials(settings)
    access.check_exposure(settings, bool(tokens))
    if settings.private_metrics and not settings.private:
        raise CannotStart("Only Client.local() takes metrics as code. For a shared server, install them as a plugin.")
    try:
        registry = loader.load(settings.disable_plugin)
        if settings.private_metrics:
            registry = with_private_metrics(registry, settings.private_metrics)
    except loader.PluginError as error:
        raise CannotStart(str(error)) from None
    cache, journal = _open_cache(settings), Journal()
    if not settings.private:
        kernels.compile_all()  # So that the first call is as quick as any.
    queues = {
        name: Admission(settings.max_concurrent_calls, _WAITING_CALLS, settings.max_queue_seconds)
        for name in ("calls", "transfers")
    }
    server = _grpc_server(settings, len(queues), tokens, journal)
    servicer = Servicer(
        registry,
        Store(cache, settings.limits),
        journal=journal,
        partitions=_partition_settings(settings, cache, registry),
        **queues,
    )
    health_service = _add_services(server, servicer)
    lines = [f"listening on {_listen(server, settings, tls)}"]
    if settings.metrics_port is not None:
        from recgauge_server.serving.prometheus import expose

        port, journal.count = expose(settings.metrics_host, settings.metrics_port, cache, queues)
        lines.append(f"metrics on {settings.metrics_host}:{port}")

    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    server.start()
    print(*lines, sep="\n", flush=True)
    while not stopping.wait(_SWEEP_SECONDS):
        with contextlib.suppress(OSError):  # The next upload will report it.
            cache.evict()

    # The port stays open while calls drain, so that health checks get an answer.
    health_service.enter_graceful_shutdown()
    _drain(queues.values(), settings.drain_seconds)
    server.stop(_LAST_REPLIES_SECONDS).wait(2 * _LAST_REPLIES_SECONDS)


def _grpc_server(settings: Settings, queue_count: int, tokens: Sequence[bytes], journal: Journal) -> grpc.Server:
    """A gRPC server with a thread for every call that may work or wait, and spare ones to refuse the rest."""
    return grpc.server(
        ThreadPoolExecutor(queue_count * (settings.max_concurrent_calls + _WAITING_CALLS) + _SPARE_THREADS),
        interceptors=[access.TokenGuard(tokens, journal)] if tokens else [],
        options=[
            ("grpc.so_reuseport", 0),  # Otherwise two servers bind one port in silence.
            ("grpc.max_receive_message_length", min(settings.limits.max_message_bytes, 2**31 - 1)),
            ("grpc.keepalive_time_ms", 60_000),  # Frees the turn of a caller whose machine has vanished.
            ("grpc.http2.max_ping_strikes", 0),  # Otherwise a caller's own keepalive pings end its long calls.
        ],
    )


def _add_services(server: grpc.Server, servicer: Servicer) -> _Health:
    """Adds the evaluation, health and reflection services, and returns the health service."""
    service_pb2_grpc.add_EvaluationServiceServicer_to_server(servicer, server)
    health_service = _Health()
    health_service.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(health_service, server)
    reflection.enable_server_reflection([SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    return health_service


def _drain(queues: Collection[Admission], seconds: float) -> None:
    """Refuses new calls, and waits up to `seconds` for those that are present."""
    give_up = time.monotonic() + seconds
    for queue in queues:
        queue.close()
    for queue in queues:
        queue.wait_until_idle(give_up - time.monotonic())


def die_with_parent(settings: Settings) -> None:
    """Starts a thread that removes a private server's folder and exits when its parent process ends.

    The parent holds the other end of standard input, which therefore closes however the parent ends.
    """

    def watch() -> None:
        while os.read(0, 1024):
            pass
        shutil.rmtree(str(settings.private), ignore_errors=True)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _partition_settings(settings: Settings, cache: Cache, registry: Registry) -> PartitionSettings:
    """The settings for work on datasets, once the roots and the dask extra are known to exist."""
    for root in (*settings.data_root, *settings.output_root):
        if not root.is_dir():
            raise CannotStart(f"The root {root} is not a folder.")
    if settings.scheduler:
        try:
            importlib.import_module("recgauge_server.partitions.cluster")
        except ImportError:
            raise CannotStart(
                "--scheduler needs the dask extra. Install it with: pip install 'recgauge[dask]'"
            ) from None
    roots = Roots(
        readable=[root.resolve() for root in settings.data_root],
        writable=[root.resolve() for root in settings.output_root],
    )
    versions = {"recgauge": server_version()}
    for registered in registry.metrics.values():
        distribution, _, version = registered.plugin.partition(" ")
        if registered.plugin != PRIVATE_PLUGIN:
            versions[distribution] = version
    return PartitionSettings(roots, cache.folder, settings.partition_rows, settings.scheduler, versions)


def _open_cache(settings: Settings) -> Cache:
    """The upload cache, with its folder made and its expired entries removed."""
    folder = settings.private / "uploads" if settings.private else settings.data_dir
    cache = Cache(folder, settings.max_cache_bytes, settings.max_upload_age)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.evict()
    except OSError as error:
        raise CannotStart(f"The folder {folder} cannot be used: {error.strerror}. Choose another --data-dir.") from None
    return cache


def _listen(server: grpc.Server, settings: Settings, tls: grpc.ServerCredentials | None) -> str:
    """Binds the server to its port or private socket, and returns the address."""
    host = f"[{settings.host.strip('[]')}]" if ":" in settings.host else settings.host
    address = f"unix:{quote(bytes(settings.private))}/socket" if settings.private else f"{host}:{settings.port}"
    try:
        port = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError:
        raise CannotStart(f"Cannot listen on {address}. If another program does, choose another --port.") from None
    return address if settings.private else f"{host}:{port}"
