"""Runs a call's partitions on a dask.distributed cluster. Dask does the shuffling, retrying and spilling to disk."""

import asyncio
import concurrent.futures
import functools
import math
import pickle
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import dask
import dask.dataframe as dd
import distributed
import pandas as pd

from recgauge_server.context import Progress
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.partitions import worker
from recgauge_server.partitions.heartbeats import Heartbeats
from recgauge_server.partitions.runner import Runner, Value

_CONNECT_SECONDS = 2
_VERSIONS_SECONDS = 5
_WORKERLESS_SECONDS = 10
_POLL_SECONDS = 0.02
# How long the scheduler may be silent: 30 seconds, unless Dask is configured otherwise. It has to be generous, because
# a healthy scheduler answers nobody while it unpickles a graph, and the first graph makes it import pandas.
_SILENT_SECONDS: float = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))

dask.config.set({"dataframe.convert-string": False})  # Dask would otherwise turn the blobs, which are bytes, into text.


class _WorkerFroze(Exception):
    """A worker that the call may depend on has fallen silent."""


class ClusterRunner(Runner):
    """A runner whose partitions are held and worked on by Dask's workers.

    Each runner has its own Dask client, so closing it makes the scheduler drop the call's tasks and data.

    Dask waits five minutes for a worker that has frozen. The runner does not: it starts its step again on the others.
    The silent worker is left alone, since it may serve other calls once it wakes.
    """

    def __init__(self, scheduler: str, versions: Mapping[str, str], progress: Progress) -> None:
        self._versions, self._progress = versions, progress
        self._partitions: list[distributed.Future] = []
        self._cuts: list[bytes] = []
        self._count = 0
        self._heartbeats = Heartbeats(_SILENT_SECONDS)
        self._avoided: set[str] = set()
        """The workers that have fallen silent during the call, or before it."""
        self._names: dict[str, object] = {}
        """The names of the other workers, by address."""
        self._last_looked = self._last_had_workers = time.monotonic()
        with _cluster_errors():
            asyncio.run(_greet(scheduler))
            self._client = distributed.Client(scheduler, timeout=_SILENT_SECONDS, set_as_default=False)

    def shuffle(self, cuts: Sequence[Callable[[], Iterable[tuple[int, bytes]]]], count: int) -> None:
        with _cluster_errors():
            with suppress(_WorkerFroze):  # Nothing has been given to it yet.
                self._look_at_workers()
            self._check_versions()
            self._cuts, self._count = [cloudpickle.dumps(cut) for cut in cuts or [tuple]], count
            self._read()

    def _read(self) -> None:
        """Run the cuts and gather their blobs, from the start again whenever a worker freezes."""
        while True:
            if self._partitions:
                self._ask(self._client.cancel, futures=self._partitions)
            blank = pd.DataFrame({"partition": pd.Series(dtype="int64"), "blob": pd.Series(dtype=object)})
            blobs = dd.from_map(worker.run_cut, self._cuts, args=[self._versions, uuid.uuid4().hex], meta=blank)
            gathered = blobs.set_index("partition", divisions=list(range(self._count + 1)), shuffle_method="p2p")
            self._partitions = self._client.compute(gathered.to_delayed(), **self._placement)
            if len(self._partitions) != self._count:
                raise AssertionError("Dask made another number of partitions")
            with suppress(_WorkerFroze):
                for _ in self._finished("Reading", self._partitions):
                    pass
                return

    @property
    def _placement(self) -> dict[str, Any]:
        """The arguments that keep a task from the silent workers. Without any, a worker that joins may help too."""
        return {"workers": list(self._names)} if self._avoided else {}

    def map(self, stage: str, work: Callable[[int, Iterable[bytes]], Value]) -> Iterator[Value]:
        with _cluster_errors():
            pickled, done = cloudpickle.dumps(work), 0
            while done < self._count:
                submit = functools.partial(self._client.submit, pure=False, **self._placement)
                # The work is a task's result, which Dask can make again if a worker dies. Scattered data is lost.
                payload = submit(bytes, pickled)
                futures = [
                    submit(worker.run_work, payload, self._versions, number, self._partitions[number])
                    for number in range(done, self._count)
                ]
                try:
                    for future in self._finished(stage, futures):
                        yield pickle.loads(self._result(future))
                        done += 1
                        future.release()
                except _WorkerFroze:
                    self._ask(self._client.cancel, futures=[payload, *futures])
                    self._read()

    def _finished(self, stage: str, futures: Sequence[distributed.Future]) -> Iterator[distributed.Future]:
        """Yield each future in order, once it has finished. A task that failed raises its error here."""
        self._progress.begin(stage, len(futures))
        self._last_had_workers = time.monotonic()
        for future in futures:
            self._wait_for(future)
            if future.status != "finished":
                future.result()
            self._progress.done += 1
            yield future

    def _wait_for(self, future: distributed.Future) -> None:
        """Wait until a task has ended."""
        while future.status in ("pending", "lost"):
            time.sleep(_POLL_SECONDS)
            self._check_call()
            self._watch_workers()

    def _result(self, future: distributed.Future) -> Any:
        """A finished task's result, which its worker may freeze before it has handed over."""
        return self._ask(self._client.gather, math.inf, self._watch_workers, futures=future)

    def _watch_workers(self) -> None:
        if time.monotonic() - self._last_looked > 1:
            self._look_at_workers()

    def _look_at_workers(self) -> None:
        """Raise OSError if no worker is left to the call, and `_WorkerFroze` if it must start again on fewer."""
        workers = self._ask(self._client.scheduler.identity, n_workers=-1)["workers"]
        self._last_looked = now = time.monotonic()
        silent = self._heartbeats.silent({address: about["last_seen"] for address, about in workers.items()}, now)
        has_lost_one = bool(self._avoided and self._names.keys() - workers.keys())  # Tasks are tied to it by name.
        has_frozen = bool(silent - self._avoided)
        self._avoided |= silent
        self._names = {address: about["name"] for address, about in workers.items() if address not in self._avoided}
        if self._avoided and not self._names:
            raise OSError("its workers do not answer")
        if workers:
            self._last_had_workers = now
        elif now - self._last_had_workers > _WORKERLESS_SECONDS:
            raise OSError("it has no workers")
        if has_frozen or has_lost_one:
            raise _WorkerFroze

    def _check_call(self) -> None:
        """Raise an error if the caller has cancelled, or the scheduler has closed the connection."""
        self._progress.checkpoint()
        if self._client.status != "running":
            raise OSError("the connection was lost")

    def _check_versions(self) -> None:
        """Refuse the call if a worker has other versions of recgauge or its plugins than the server has."""

        def report() -> Any:
            """A worker's versions. Being local, it is pickled by value, so a worker without recgauge can run it."""
            from importlib.metadata import entry_points

            return {point.dist.name: point.dist.version for point in entry_points(group="recgauge") if point.dist}

        answers = {}
        with suppress(OSError):  # A busy worker may be slow to answer, and each task checks again.
            answers = self._ask(
                self._client.run, _VERSIONS_SECONDS, function=report, on_error="ignore", **self._placement
            )
        for address, theirs in answers.items():
            worker.check_versions(self._names.get(address, address), theirs, self._versions)

    def _ask(
        self,
        question: Callable[..., Any],
        seconds: float = _SILENT_SECONDS,
        meanwhile: Callable[[], None] = lambda: None,
        **arguments: Any,
    ) -> Any:
        """The answer to one of the Dask client's calls, or OSError if none comes within so many seconds.

        A machine that has vanished closes no connection, and Dask itself would wait for it for ever.
        """

        async def ask() -> Any:
            return await question(**arguments)

        answer = asyncio.run_coroutine_threadsafe(ask(), self._client.loop.asyncio_loop)
        give_up = time.monotonic() + seconds
        try:
            while not concurrent.futures.wait([answer], _POLL_SECONDS).done:
                self._check_call()
                meanwhile()
                if time.monotonic() > give_up:
                    raise OSError("it does not answer")
            return answer.result()
        finally:
            answer.cancel()

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=1)


async def _greet(scheduler: str) -> None:
    """Raise OSError unless the scheduler accepts a connection and answers on it.

    A Dask client's own timeout does not cover a scheduler that accepts the connection and then says nothing.
    """
    arguments = distributed.Security().get_connection_args("client")
    try:
        async with asyncio.timeout(_SILENT_SECONDS):
            (await distributed.comm.connect(scheduler, _CONNECT_SECONDS, **arguments)).abort()
    except TimeoutError:
        raise OSError("it does not answer") from None


@contextmanager
def _cluster_errors() -> Iterator[None]:
    """Turn a failure of the cluster into an error for the caller."""
    try:
        yield
    except distributed.KilledWorker:
        problem = "A partition killed several workers. Give them more memory, or lower the server's --partition-rows."
        raise CallError(Reason.LIMIT_EXCEEDED, problem) from None
    except (OSError, concurrent.futures.CancelledError, distributed.client.ClosedClientError) as error:
        problem = f"The server's Dask scheduler cannot take the call: {quoted(error, 120)}. Try again once it is up."
        raise CallError(Reason.CLUSTER_UNAVAILABLE, problem) from None
