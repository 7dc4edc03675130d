"""A channel to a server: deadlines, retries, and failures as our own errors."""

import contextlib
import contextvars
import functools
import os
import random
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import grpc

from recgauge._access import Access, is_loopback
from recgauge._errors import Error, InvalidInput, ServerError
from recgauge.v1.error_pb2 import ErrorDetail
from recgauge.v1.service_pb2_grpc import EvaluationServiceStub
from recgauge.v1.transfer_pb2 import GetProgressRequest

Result = TypeVar("Result")

_WORTH_RETRYING = ("UNAVAILABLE", "OVERLOADED")
_POLL_SECONDS = 0.2
_RETRIES_FOR_AN_ABSENT_SERVER = 3
_CALLERS_FAULT = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND, grpc.StatusCode.PERMISSION_DENIED)


@dataclass
class Cancellation:
    """A handle by which another thread can cancel the calls made under it."""

    asked: threading.Event = field(default_factory=threading.Event)
    running: set[Any] = field(default_factory=set)

    def cancel(self) -> None:
        self.asked.set()
        for call in list(self.running):
            call.cancel()


cancellation: contextvars.ContextVar[Cancellation | None] = contextvars.ContextVar("cancellation", default=None)


class _Channel:
    """A gRPC channel, which only the process that opened it may use or close."""

    def __init__(self, channel: grpc.Channel) -> None:
        self.grpc, self.stub = channel, EvaluationServiceStub(channel)
        self.process = os.getpid()
        self.calls: set[object] = set()


_inherited: set[_Channel] = set()
"""Channels that came through a fork. Collecting one would close it, and it may share a socket with the parent."""


class Connection:
    """A channel to one server."""

    def __init__(self, address: str, timeout: float | None, retries: int, access: Access) -> None:
        self.address = address
        self._timeout = timeout if timeout is None or timeout < 1e8 else None  # gRPC takes a far deadline as past.
        self._retries = retries
        self._is_private = address.startswith("unix:")
        options = [
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_retries", 0),  # Our own retries can resend an upload without keeping a copy of it.
        ]
        if is_loopback(address):
            options.append(("grpc.enable_http_proxy", 0))  # Otherwise http_proxy captures these too.
        tls = access.credentials()
        self._metadata = access.metadata(address, bool(tls))
        self._open: Callable[[], grpc.Channel] = (
            functools.partial(grpc.secure_channel, address, tls, options)
            if tls
            else functools.partial(grpc.insecure_channel, address, options)
        )
        self._channel = _Channel(self._open())
        self.has_answered = False
        self._closed = False

    def close(self) -> None:
        self._closed = True
        if self._channel.process == os.getpid():
            self._channel.grpc.close()
        else:
            _inherited.add(self._channel)

    def call(self, method: str, request: object) -> Any:
        """The reply to one attempt at a call."""
        with self._running(lambda channel, options: getattr(channel.stub, method).future(request, **options)) as call:
            return call.result()

    def watch(self, method: str, request: object, show: Callable[[str, float, float], None]) -> Any:
        """The reply to one attempt at a call, while `show` is told how far the server has got."""
        question = GetProgressRequest(progress_id=secrets.token_hex(16))
        marked = {
            "timeout": self._timeout,
            "metadata": [*self._metadata, ("recgauge-progress-id", question.progress_id)],
        }
        with self._running(lambda channel, options: getattr(channel.stub, method).future(request, **marked)) as call:
            while True:
                with contextlib.suppress(grpc.FutureTimeoutError):
                    return call.result(_POLL_SECONDS)
                with contextlib.suppress(grpc.RpcError):  # The call itself will say what is wrong.
                    answer = self._channel.stub.GetProgress(question, timeout=1, metadata=tuple(self._metadata))
                    if answer.stage:
                        show(answer.stage, answer.done, answer.total)

    def stream(self, method: str, request: object) -> Iterator[Any]:
        """The replies to one attempt at a streaming call."""
        try:
            with self._running(lambda channel, options: getattr(channel.stub, method)(request, **options)) as call:
                yield from call
        except ServerError as error:
            was_cancelled_here = self._closed or (cancellation.get() or Cancellation()).asked.is_set()
            if error.reason != "CANCELLED" or was_cancelled_here:
                raise
            # A server cannot send its reason to a caller who is not reading, so it cancels the call.
            message = (
                "The server cancelled the download, most likely because it stood still for too long. "
                "Download it again without a pause, or start the server with a higher --max-idle-seconds."
            )
            raise ServerError(message, reason="STALLED") from None

    def is_serving(self) -> bool:
        """Whether the server passes gRPC's standard health check.

        To do without that check's package, this sends an empty request and looks for SERVING in field 1 of the reply.
        """

        def start(channel: _Channel, options: dict[str, Any]) -> Any:
            check: Any = channel.grpc.unary_unary("/grpc.health.v1.Health/Check")
            return check.future(b"", **options)

        with self._running(start) as call:
            return bool(call.result() == b"\x08\x01")

    def retrying(self, attempt: Callable[[], Result]) -> Result:
        """The result of `attempt`, which is repeated with backoff while the server is busy or out of reach.

        Every call is safe to repeat.
        """
        for failures in range(self._retries):
            try:
                return attempt()
            except ServerError as error:
                # A server that has never answered is more likely a wrong address, and a private one never restarts.
                may_return = self.has_answered and not self._is_private
                is_absent = (
                    error.reason == "UNAVAILABLE" and not may_return and failures >= _RETRIES_FOR_AN_ABSENT_SERVER
                )
                if error.reason not in _WORTH_RETRYING or is_absent:
                    raise
                least = 1.0 if error.reason == "OVERLOADED" else 0.0
                pause = max(least, min(0.2 * 2**failures, 10)) * random.uniform(1, 1.25)
                (cancellation.get() or Cancellation()).asked.wait(pause)
        return attempt()

    def _own_channel(self) -> _Channel:
        """This process's channel. A forked child opens one of its own."""
        channel = self._channel
        if channel.process == os.getpid():
            return channel
        _inherited.add(channel)
        if channel.calls:  # gRPC was not made ready for this fork, so even a new channel may crash the process.
            message = (
                "This process was forked while another thread was making a call with this client, which gRPC does not "
                'survive. Start processes with multiprocessing.get_context("spawn") and make a client in each, or fork '
                "while no call is running."
            )
            raise Error(message, reason="FORKED")
        self._channel = _Channel(self._open())
        return self._channel

    @contextmanager
    def _running(self, start: Callable[[_Channel, dict[str, Any]], Any]) -> Iterator[Any]:
        """Start a call on this process's channel, which knows of it for as long as it runs."""
        if self._closed:
            raise Error("This client is closed. Make the call inside its `with` block.", reason="CLOSED")
        channel, mark = self._own_channel(), object()
        channel.calls.add(mark)
        try:
            with self._cancellable(start(channel, {"timeout": self._timeout, "metadata": self._metadata})) as call:
                yield call
        finally:
            channel.calls.discard(mark)

    @contextmanager
    def _cancellable(self, call: Any) -> Iterator[Any]:
        """Let a call be cancelled, and raise its failure as one of our errors."""
        canceller = cancellation.get() or Cancellation()
        canceller.running.add(call)
        try:
            if canceller.asked.is_set():
                call.cancel()
            yield call
            self.has_answered = True
        except grpc.FutureCancelledError:
            raise Error("The call was cancelled.", reason="CANCELLED") from None
        except grpc.RpcError as failure:
            raise self._error(failure) from None
        finally:
            call.cancel()  # After Ctrl-C, this stops the server's work.
            canceller.running.discard(call)

    def _error(self, failure: Any) -> Error:
        """Our error for a failed gRPC call."""
        code, message = failure.code(), failure.details() or ""
        if packed := dict(failure.trailing_metadata() or ()).get("recgauge-error-bin"):
            self.has_answered = True
            detail = ErrorDetail.FromString(packed)
            kind = InvalidInput if code in _CALLERS_FAULT or detail.reason == "LIMIT_EXCEEDED" else ServerError
            return kind(message, **{entry.name: value for entry, value in detail.ListFields()})
        if code == grpc.StatusCode.UNAVAILABLE and self._is_private:
            message = f"The local server has stopped, perhaps for lack of memory. Start a new client. ({message})"
        elif code == grpc.StatusCode.UNAVAILABLE:
            message = (
                f"No server answers at {self.address}. Check that it runs there, and the settings for TLS. ({message})"
            )
        elif code == grpc.StatusCode.DEADLINE_EXCEEDED and self._timeout is not None:  # Otherwise a proxy set it.
            message = f"The server did not answer within {self._timeout:g} seconds. Set a longer timeout."
        elif code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in message:
            message = f"A message is past the server's --max-message-bytes. ({message})"
            return InvalidInput(message, reason="LIMIT_EXCEEDED")
        return ServerError(message or code.name, reason=code.name)
