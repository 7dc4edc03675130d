"""The client for asyncio.

Each call runs the same code as `Client` in a thread, because encoding a table would block the event loop.
Cancelling the task cancels the call on the server.
"""

import asyncio
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from recgauge._client import Client
from recgauge._connection import Cancellation, cancellation
from recgauge._errors import Error

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def _mirrored(
    method: Callable[Concatenate[Client, Arguments], Value],
) -> "Callable[Concatenate[AsyncClient, Arguments], Coroutine[Any, Any, Value]]":
    """A coroutine method that runs a method of `Client` in a thread."""

    async def call(self: "AsyncClient", /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Value:
        canceller, context = Cancellation(), contextvars.copy_context()
        context.run(cancellation.set, canceller)
        try:
            return await asyncio.to_thread(context.run, lambda: method(self._client(), *arguments, **options))
        except asyncio.CancelledError:
            canceller.cancel()
            raise

    return functools.wraps(method)(call)


class AsyncClient:
    """`Client`, with the same arguments and methods, for `async with` and `await`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._open(functools.partial(Client, *arguments, **options))

    @classmethod
    def local(cls, *arguments: Any, **options: Any) -> Self:
        """A client with a private server, which starts when the client is entered or makes its first call."""
        client = cls.__new__(cls)
        client._open(functools.partial(Client.local, *arguments, **options))
        return client

    def _open(self, connect: Callable[[], Client]) -> None:
        self._connect = connect
        self._opened: Client | None = None
        self._locks: dict[int, threading.Lock] = {}
        self._is_closed = False

    @property
    def _lock(self) -> threading.Lock:
        """This process's lock. One that came through a fork may be held by a thread that did not."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def _client(self) -> Client:
        with self._lock:
            if self._is_closed:
                raise Error("This client is closed. Make the call inside its `async with` block.", reason="CLOSED")
            if self._opened is None:
                self._opened = self._connect()
            return self._opened

    def _close(self) -> None:
        with self._lock:  # A server that is still starting must be stopped too.
            self._is_closed = True
            if self._opened is not None:
                self._opened.close()

    async def close(self) -> None:
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._client)
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.close()

    evaluate = _mirrored(Client.evaluate)
    compare = _mirrored(Client.compare)
    compare_experiment = _mirrored(Client.compare_experiment)
    compare_interleaved = _mirrored(Client.compare_interleaved)
    compare_policies = _mirrored(Client.compare_policies)
    plan_experiment = _mirrored(Client.plan_experiment)
    validate_metrics = _mirrored(Client.validate_metrics)
    split = _mirrored(Client.split)
    cross_validate = _mirrored(Client.cross_validate)
    perturb = _mirrored(Client.perturb)
    stress_test = _mirrored(Client.stress_test)
    simulate = _mirrored(Client.simulate)
    simulate_experiment = _mirrored(Client.simulate_experiment)
    simulate_feedback = _mirrored(Client.simulate_feedback)
    list_metrics = _mirrored(Client.list_metrics)
    upload = _mirrored(Client.upload)
    download = _mirrored(Client.download)
