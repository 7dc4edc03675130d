"""The server's process: it starts, serves until it is told to stop, and lets running calls finish."""

import contextlib
import importlib
import logging
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import grpc

from recgauge_server.arrays import kernels
from recgauge_server.arrays.allocator import Allocator
from recgauge_server.checks.catalogue import catalogue
from recgauge_server.limits import MIB
from recgauge_server.metrics import loader
from recgauge_server.metrics.private import with_private_metrics
from recgauge_server.metrics.registry import PRIVATE_PLUGIN, Registry
from recgauge_server.partitions.settings import PartitionSettings
from recgauge_server.serving import listening, standard_services
from recgauge_server.serving.certificates import Certificates
from recgauge_server.serving.settings import CannotStart, Settings
from recgauge_server.serving.tokens import TokenGuard, Tokens
from recgauge_server.storage.cache import Cache
from recgauge_server.storage.roots import Roots
from recgauge_server.storage.store import Store
from recgauge_server.tables.kept import MemoryCache
from recgauge_server.transport.admission import Admission
from recgauge_server.transport.handlers import MODULES, Handlers, handler_of
from recgauge_server.transport.journal import Journal
from recgauge_server.transport.results import server_version
from recgauge_server.transport.servicer import Servicer, in_this_process

if TYPE_CHECKING:
    from recgauge_server.serving.workers.pool import Pool

logger = logging.getLogger(__name__)

_QUEUES = ("calls", "transfers")
_MOST_TURNS = 1024
_WAITING_CALLS = 64
_SPARE_THREADS = 32
_SPARE_BYTES = 512 * MIB
_RELOAD_SECONDS = 1
_SWEEP_SECONDS = 60
_LAST_REPLIES_SECONDS = 2


def serve(settings: Settings) -> int:
    """Runs the server until SIGTERM or SIGINT, lets its calls finish, and returns the exit status."""
    tokens, certificates = Tokens(settings), Certificates(settings)
    listening.check_exposure(settings, bool(tokens))
    registry, cache = _load_metrics(settings), _open_cache(settings)
    turns = min(settings.max_concurrent_calls, _MOST_TURNS)
    call_memory = settings.max_call_memory or (sys.maxsize if settings.private else _fair_share(turns))
    # What stays from call to call is small beside a call's memory, so that no worker is taken to leak.
    store = Store(cache, settings.limits, MemoryCache(min(settings.max_kept_bytes, call_memory // 16)))
    allocator = Allocator(min(_SPARE_BYTES, call_memory // 8))
    allocator.start()
    handlers = Handlers(registry, store, _partition_settings(settings, cache, registry), allocator)
    # A private server has one caller and must start quickly, so it has workers only if its memory is to be bounded.
    has_workers = settings.max_call_memory or not settings.private
    pool = _start_workers(handlers, turns, call_memory, settings.max_idle_seconds) if has_workers else None

    journal = Journal(tokens.team_of)
    queues = {name: Admission(turns, _WAITING_CALLS, settings.max_queue_seconds) for name in _QUEUES}
    server = _grpc_server(settings, turns, tokens, journal)
    Servicer(handlers, pool.answer if pool else in_this_process(handlers), journal=journal, **queues).add_to(server)
    health = standard_services.add_health(server)
    standard_services.add_reflection(server)
    lines = [f"listening on {listening.listen(server, settings, certificates)}"]
    if settings.metrics_port is not None:
        from recgauge_server.serving.prometheus import expose

        port, journal.count = expose(settings.metrics_host, settings.metrics_port, cache, queues)
        lines.append(f"metrics on {settings.metrics_host}:{port}")

    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    server.start()
    print(*lines, sep="\n", flush=True)
    _keep_house(stopping, {"tokens": tokens, "certificates": certificates}, cache, pool)

    # The port stays open while calls drain, so that health checks get an answer.
    health.enter_graceful_shutdown()
    _drain(queues.values(), settings.drain_seconds)
    server.stop(_LAST_REPLIES_SECONDS).wait(2 * _LAST_REPLIES_SECONDS)
    _drain(queues.values(), _LAST_REPLIES_SECONDS)  # The calls that were cut off remove what they were writing.
    if pool:
        pool.close()
    return 0 if stopping.is_set() else 1


def _load_metrics(settings: Settings) -> Registry:
    if settings.private_metrics and not settings.private:
        raise CannotStart("Only Client.local() takes metrics as code. For a shared server, install them as a plugin.")
    try:
        registry = loader.load(settings.disable_plugin)
        return with_private_metrics(registry, settings.private_metrics) if settings.private_metrics else registry
    except loader.PluginError as error:
        raise CannotStart(str(error)) from None


def _fair_share(turns: int) -> int:
    from recgauge_server.serving.workers.memory import fair_share

    return fair_share(turns)


def _start_workers(handlers: Handlers, turns: int, call_memory: int, idle_seconds: float) -> "Pool":
    """The pool. All that a call may need is loaded first, so that every worker is born warm."""
    from recgauge_server.serving.workers.lease import CallBounds
    from recgauge_server.serving.workers.pool import Pool

    kernels.compile_all()
    catalogue()
    for method in MODULES:
        handler_of(method)
    return Pool(handlers, len(_QUEUES) * turns, CallBounds(call_memory, idle_seconds))


def _grpc_server(settings: Settings, turns: int, tokens: Tokens, journal: Journal) -> grpc.Server:
    """A gRPC server with a thread for every call that may work or wait, and spare ones to refuse the rest."""
    return grpc.server(
        ThreadPoolExecutor(len(_QUEUES) * (turns + _WAITING_CALLS) + _SPARE_THREADS),
        interceptors=[TokenGuard(tokens, journal)] if tokens else [],
        options=[
            ("grpc.so_reuseport", 0),  # Otherwise two servers bind one port in silence.
            ("grpc.max_receive_message_length", min(settings.limits.max_message_bytes, 2**31 - 1)),
            ("grpc.keepalive_time_ms", 60_000),  # Frees the turn of a caller whose machine has vanished.
            ("grpc.http2.max_ping_strikes", 0),  # Otherwise a caller's own keepalive pings end its long calls.
        ],
    )


def _keep_house(
    stopping: threading.Event, secrets: dict[str, Tokens | Certificates], cache: Cache, pool: "Pool | None"
) -> None:
    """Reloads the secrets and sweeps the cache, until the server is told to stop or can make no more workers."""
    faults: dict[str, str] = {}
    swept_at = time.monotonic()
    while not stopping.wait(_RELOAD_SECONDS):
        if pool and not pool.is_alive():
            logger.error("The process that starts workers has died, so the server stops")
            return
        for name, secret in secrets.items():
            try:
                if secret.reload():
                    logger.info("The %s were reloaded", name)
                faults.pop(name, None)
            except CannotStart as error:
                if faults.get(name) != str(error):
                    logger.error("The earlier %s stay in force. %s", name, error)
                faults[name] = str(error)
        if time.monotonic() - swept_at > _SWEEP_SECONDS:
            swept_at = time.monotonic()
            with contextlib.suppress(OSError):  # The next upload will report it.
                cache.evict()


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
