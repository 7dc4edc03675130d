"""One call in one worker: the messages between them, and the rules by which the call is stopped."""

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import grpc

from recgauge_server.context import Abandoned
from recgauge_server.errors import CallError, Reason
from recgauge_server.serving.workers.handle import Death, WorkerHandle
from recgauge_server.transport.servicer import AdmittedCall

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 0.75
"""How long an abandoned call may take to stop by itself, which keeps its worker."""


@dataclass(frozen=True)
class CallBounds:
    """What no call may pass."""

    memory_bytes: int
    idle_seconds: float


class WorkerLost(Exception):
    """The worker died, or was killed, before the call's end."""


@dataclass(eq=False)
class Lease:
    """A worker, for as long as it has one call."""

    worker: WorkerHandle
    call: AdmittedCall
    bounds: CallBounds
    is_reusable: bool = False
    """Whether the call has ended with nothing left on the connection."""
    stopped_for: Exception | None = None
    _has_failed_a_look: bool = False
    _abandoned_at: float | None = None
    _idle_since: float | None = None

    def replies(self) -> Iterator[bytes]:
        """Hands the call to the worker, and yields its replies or raises what it failed with."""
        call, connection = self.call, self.worker.connection
        is_upload = call.method == "Upload"
        try:
            connection.send((call.method, call.request_id, None if is_upload else b"".join(call.requests)))
            if is_upload:  # On a thread of its own, so that this one can end a call whose caller has stalled.
                threading.Thread(target=self._forward_pieces, daemon=True).start()
            while isinstance(message := connection.recv(), bytes):
                with self._waiting_for_the_caller():
                    yield message
        except (EOFError, OSError):
            raise WorkerLost from None
        self.is_reusable = message is None or not is_upload
        if message is not None:
            call.progress.checkpoint()
            raise message

    def _forward_pieces(self) -> None:
        connection, pieces = self.worker.connection, filter(None, self.call.requests)
        with contextlib.suppress(OSError):
            with contextlib.suppress(grpc.RpcError):
                while True:
                    with self._waiting_for_the_caller():
                        piece = next(pieces, None)
                    if piece is None:
                        break
                    connection.send_bytes(piece)
            connection.send_bytes(b"")

    @contextlib.contextmanager
    def _waiting_for_the_caller(self) -> Iterator[None]:
        self._idle_since = time.monotonic()
        try:
            yield
        finally:
            self._idle_since = None

    def supervise(self) -> None:
        """Looks at the call once, and kills its worker if the call must not go on. It never raises."""
        try:
            self._stop_if_stalled()
            if not self.stopped_for:
                self._look_at_the_worker()
        except Exception:  # The server may be out of files for a moment. One thread watches all calls, and must go on.
            if not self._has_failed_a_look:
                logger.exception("A worker could not be watched", extra={"facts": {"request_id": self.call.request_id}})
            self._has_failed_a_look = True

    def _look_at_the_worker(self) -> None:
        now = time.monotonic()
        self.worker.board.copy_to(self.call.progress)
        if self.worker.has_ended:
            self.worker.kill()  # A process that a plugin started may be holding the connection open.
        elif self.worker.memory - self.worker.left_over > self.bounds.memory_bytes:
            self._stop(self._out_of_memory())
        elif not self.call.progress.is_active():
            self.worker.board.is_abandoned = True
            self._abandoned_at = self._abandoned_at or now
            if now - self._abandoned_at > _GRACE_SECONDS:
                self._stop(Abandoned())

    def _stop_if_stalled(self) -> None:
        """Ends a transfer that stands still. It holds a turn even if its worker has died."""
        idle_since = self._idle_since
        if idle_since and time.monotonic() - idle_since > self.bounds.idle_seconds:
            problem = (
                f"No piece of the table moved for {self.bounds.idle_seconds:g} seconds. Send it again without a pause, "
                "or start the server with a higher --max-idle-seconds."
            )
            self._stop(CallError(Reason.STALLED, problem))
            if self.call.method == "Download":  # Its thread is held in gRPC's send, which only cancelling ends.
                self.call.cancel()

    def _stop(self, reason: Exception) -> None:
        self.stopped_for = self.stopped_for or reason
        self.worker.kill()

    def _out_of_memory(self) -> CallError:
        running = self.worker.board.text("running_metrics")
        problem = (
            f"The call ran out of memory{f' in {running}' if running else ''}: it may take "
            f"{self.bounds.memory_bytes:,} bytes. Send less, or start the server with a higher --max-call-memory."
        )
        return CallError(Reason.LIMIT_EXCEEDED, problem)

    def failure_after(self, death: Death) -> Exception:
        """What the call failed with, given how its worker ended. A crash is logged."""
        if self.stopped_for:
            return self.stopped_for
        where = f" in {death.running_metrics}" if death.running_metrics else ""
        code = death.exit_code or 0
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        logger.error("A worker died%s (%s)", where, how, extra={"facts": {"traceback": death.traceback}})
        if code == -signal.SIGKILL:
            problem = (
                f"The call was killed{where}, most likely because the machine ran out of memory. Send less, or give "
                "the server more memory or a lower --max-concurrent-calls."
            )
            return CallError(Reason.LIMIT_EXCEEDED, problem)
        problem = f"The call crashed{where} ({how}). The server's log has the place, under {self.call.request_id}."
        return CallError(Reason.PLUGIN_FAILED if death.running_metrics else Reason.INTERNAL, problem)
