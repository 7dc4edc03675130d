"""The server's life: start, serve until told to stop, drain."""

import contextlib
import importlib
import os
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from recgauge.v1 import service_pb2, service_pb2_grpc
from recgauge_server.arrays import kernels
from recgauge_server.metrics import loader
from recgauge_server.metrics.registry import Registry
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
    """On threads of its own, so that no load can stall it."""

    def Check(self, request: object, context: object) -> object:
        return super().Check(request, context)

    Check.experimental_thread_pool = ThreadPoolExecutor(2)  # type: ignore[attr-defined]


def serve(settings: Settings) -> None:
    tokens, tls = access.read_tokens(settings), access.credentials(settings)
    access.check_exposure(settings, bool(tokens))
    try:
        registry = loader.load(settings.disable_plugin)
    except loader.PluginError as error:
        raise CannotStart(str(error)) from None
    cache, journal = _open_cache(settings), Journal()
    if not settings.private:
        kernels.compile_all()  # So that the first call is as quick as any.
    queues = {
        name: Admission(settings.max_concurrent_calls, _WAITING_CALLS, settings.max_queue_seconds)
        for name in ("calls", "transfers")
    }
    server = grpc.server(
        ThreadPoolExecutor(len(queues) * (settings.max_concurrent_calls + _WAITING_CALLS) + _SPARE_THREADS),
        interceptors=[access.TokenGuard(tokens, journal)] if tokens else [],
        options=[
            ("grpc.so_reuseport", 0),  # Otherwise two servers bind one port in silence.
            ("grpc.max_receive_message_length", min(settings.limits.max_message_bytes, 2**31 - 1)),
            ("grpc.keepalive_time_ms", 60_000),  # Frees the turn of a caller whose machine has vanished.
            ("grpc.http2.max_ping_strikes", 0),  # Otherwise a caller's own keepalive pings end its long calls.
        ],
    )
    servicer = Servicer(
        registry, Store(cache, settings.limits), journal=journal, engine=_engine(settings, cache, registry), **queues
    )
    service_pb2_grpc.add_EvaluationServiceServicer_to_server(servicer, server)
    healthy = _Health()
    healthy.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
    reflection.enable_server_reflection([SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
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
    healthy.enter_graceful_shutdown()
    give_up = time.monotonic() + settings.drain_seconds
    for queue in queues.values():
        queue.close()
    for queue in queues.values():
        queue.wait_until_idle(give_up - time.monotonic())
    server.stop(_LAST_REPLIES_SECONDS).wait(2 * _LAST_REPLIES_SECONDS)


def die_with_parent(settings: Settings) -> None:
    """The parent holds the other end of standard input, so it closes however the parent ends."""

    def watch() -> None:
        while os.read(0, 1024):
            pass
        shutil.rmtree(str(settings.private), ignore_errors=True)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _engine(settings: Settings, cache: Cache, registry: Registry) -> PartitionSettings:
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
    roots = Roots(*([root.resolve() for root in roots] for roots in (settings.data_root, settings.output_root)))
    versions = dict(registered.plugin.partition(" ")[::2] for registered in registry.metrics.values())
    return PartitionSettings(
        roots, cache.folder, settings.partition_rows, settings.scheduler, {"recgauge": server_version(), **versions}
    )


def _open_cache(settings: Settings) -> Cache:
    folder = settings.private / "uploads" if settings.private else settings.data_dir
    cache = Cache(folder, settings.max_cache_bytes, settings.max_upload_age)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.evict()
    except OSError as error:
        raise CannotStart(f"The folder {folder} cannot be used: {error.strerror}. Choose another --data-dir.") from None
    return cache


def _listen(server: grpc.Server, settings: Settings, tls: grpc.ServerCredentials | None) -> str:
    host = f"[{settings.host.strip('[]')}]" if ":" in settings.host else settings.host
    address = f"unix:{quote(bytes(settings.private))}/socket" if settings.private else f"{host}:{settings.port}"
    try:
        port = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError:
        raise CannotStart(f"Cannot listen on {address}. If another program does, choose another --port.") from None
    return address if settings.private else f"{host}:{port}"
