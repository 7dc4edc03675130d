"""The server's life: start, serve until told to stop, drain."""

import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from recgauge.v1 import service_pb2, service_pb2_grpc
from recgauge_server.plugins import loader
from recgauge_server.settings import CannotStart, Settings
from recgauge_server.tables.cache import Cache
from recgauge_server.tables.store import Store
from recgauge_server.transport.admission import Admission
from recgauge_server.transport.servicer import Servicer

SERVICE = service_pb2.DESCRIPTOR.services_by_name["EvaluationService"].full_name
_WAITING_CALLS = 64
_SPARE_THREADS = 32
_SWEEP_SECONDS = 60


def serve(settings: Settings) -> None:
    """Importing this module has compiled the kernels, so the first call is as quick as any."""
    try:
        registry = loader.load(settings.disable_plugin)
    except loader.PluginError as error:
        raise CannotStart(str(error)) from None
    cache = _open_cache(settings)
    calls, transfers = (
        Admission(settings.max_concurrent_calls, _WAITING_CALLS, settings.max_queue_seconds) for _ in "ct"
    )
    server = grpc.server(
        ThreadPoolExecutor(2 * (settings.max_concurrent_calls + _WAITING_CALLS) + _SPARE_THREADS),
        options=[
            ("grpc.so_reuseport", 0),  # Otherwise two servers bind one port in silence.
            ("grpc.max_receive_message_length", min(settings.limits.max_message_bytes, 2**31 - 1)),
        ],
    )
    servicer = Servicer(registry, Store(cache, settings.limits), calls, transfers)
    service_pb2_grpc.add_EvaluationServiceServicer_to_server(servicer, server)
    healthy = health.HealthServicer()
    healthy.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
    reflection.enable_server_reflection([SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    address = _listen(server, settings)

    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    server.start()
    print(f"listening on {address}", flush=True)
    while not stopping.wait(_SWEEP_SECONDS):
        cache.evict()
    healthy.enter_graceful_shutdown()
    server.stop(settings.drain_seconds).wait()


def die_with_parent(settings: Settings) -> None:
    """The parent holds the other end of standard input, so it closes however the parent ends."""

    def watch() -> None:
        while os.read(0, 1024):
            pass
        shutil.rmtree(str(settings.private), ignore_errors=True)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _open_cache(settings: Settings) -> Cache:
    folder = settings.private / "uploads" if settings.private else settings.data_dir
    cache = Cache(folder, settings.max_cache_bytes, settings.max_upload_age)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.evict()
    except OSError as error:
        raise CannotStart(f"The folder {folder} cannot be used: {error.strerror}. Choose another --data-dir.") from None
    return cache


def _listen(server: grpc.Server, settings: Settings) -> str:
    host = f"[{settings.host.strip('[]')}]" if ":" in settings.host else settings.host
    address = f"unix:{settings.private / 'socket'}" if settings.private else f"{host}:{settings.port}"
    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        raise CannotStart(f"Cannot listen on {address}. If another program does, choose another --port.") from None
    return address if settings.private else f"{host}:{port}"
