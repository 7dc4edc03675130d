"""Keeps warm workers, lends one to each call, watches over the calls and replaces the workers that are lost."""

import logging
import threading
import time
from collections.abc import Iterator

from recgauge_server.errors import CallError, Reason
from recgauge_server.serving.workers.board import shared_boards
from recgauge_server.serving.workers.handle import Death, WorkerHandle
from recgauge_server.serving.workers.lease import CallBounds, Lease, WorkerLost
from recgauge_server.serving.workers.nursery import Nursery
from recgauge_server.transport.handlers import Handlers
from recgauge_server.transport.servicer import AdmittedCall

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.02
_MOST_LEFT_OVER = 0.25
"""A worker that keeps more than this share of a call's memory after its call is replaced, as a leak would need."""


class Pool:
    """Up to `size` workers, which are forked when a call finds none idle. It must be made before gRPC starts."""

    def __init__(self, handlers: Handlers, size: int, bounds: CallBounds) -> None:
        self._bounds, self._boards = bounds, shared_boards(size)
        self._nursery = Nursery(handlers, self._boards)
        self._lock = threading.Lock()
        self._free_boards = list(range(size))
        self._leases: set[Lease] = set()
        self._idle: list[WorkerHandle] = []
        self._idle.append(self._worker())
        threading.Thread(target=self._watch, daemon=True).start()

    def answer(self, call: AdmittedCall) -> Iterator[bytes]:
        """The replies to a call, from a worker that has no other."""
        lease = Lease(self._worker(), call, self._bounds)
        lease.worker.board.clear()
        with self._lock:
            self._leases.add(lease)
        try:
            yield from lease.replies()
            return
        except WorkerLost:
            pass
        finally:
            death = self._take_back(lease)
        assert death is not None
        raise lease.failure_after(death)

    def is_alive(self) -> bool:
        """Whether new workers can still be made."""
        return self._nursery.is_alive()

    def close(self) -> None:
        """Kills every worker."""
        with self._lock:
            for worker in [*self._idle, *(lease.worker for lease in self._leases)]:
                worker.kill()
        self._nursery.close()

    def _worker(self) -> WorkerHandle:
        """The worker that was used last, whose memory is the warmest, or else a new one."""
        while True:
            with self._lock:
                if not self._idle:
                    number = self._free_boards.pop()
                    break
                worker = self._idle.pop()
            if not worker.connection.poll():
                return worker
            self._retire(worker)  # It died while it was idle.
        try:
            return WorkerHandle(self._nursery, self._boards[number], number)
        except (OSError, EOFError) as error:
            self._free_boards.append(number)
            logger.error("A worker could not be started: %r", error)
            raise CallError(Reason.UNAVAILABLE, "The server cannot start a worker process. Try again.") from None

    def _take_back(self, lease: Lease) -> Death | None:
        """Makes the worker idle again if it is sound. Otherwise it is ended, and this says how it died."""
        with self._lock:
            self._leases.remove(lease)
        is_sound = lease.is_reusable and not lease.stopped_for
        try:
            lease.worker.left_over = lease.worker.memory
        except OSError:  # The server is out of files, which must not cost it a board.
            is_sound = False
        if not is_sound or lease.worker.left_over > _MOST_LEFT_OVER * self._bounds.memory_bytes:
            return self._retire(lease.worker)
        with self._lock:
            self._idle.append(lease.worker)
        return None

    def _retire(self, worker: WorkerHandle) -> Death:
        death = worker.end()
        with self._lock:
            self._free_boards.append(worker.board_number)
        return death

    def _watch(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                for lease in self._leases:
                    lease.supervise()
