"""Partitions on a dask.distributed cluster. The shuffle, the retries and the spilling are Dask's own."""

import asyncio
import concurrent.futures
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

from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.partitions import worker
from recgauge_server.partitions.runner import Progress, Runner, Value

_CONNECT_SECONDS = 2
_SILENT_SECONDS = 5
_WORKERLESS_SECONDS = 10
_POLL_SECONDS = 0.02

dask.config.set({"dataframe.convert-string": False})  # The blobs are bytes.


class ClusterRunner(Runner):
    """It has a client of its own, so that the scheduler drops the call's tasks and data when that goes."""

    def __init__(self, scheduler: str, versions: Mapping[str, str], progress: Progress) -> None:
        self._versions, self._progress = versions, progress
        self._partitions: list[distributed.Future] = []
        with _reaching():
            asyncio.run(_greet(scheduler))
            self._client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)

    def shuffle(self, cuts: Sequence[Callable[[], Iterable[tuple[int, bytes]]]], count: int) -> None:
        with _reaching():
            self._check_workers()
            payloads = [cloudpickle.dumps(cut) for cut in cuts or [tuple]]
            blank = pd.DataFrame({"partition": pd.Series(dtype="int64"), "blob": pd.Series(dtype=object)})
            blobs = dd.from_map(worker.run_cut, payloads, args=[self._versions, uuid.uuid4().hex], meta=blank)
            gathered = blobs.set_index("partition", divisions=list(range(count + 1)), shuffle_method="p2p")
            self._partitions = self._client.compute(gathered.to_delayed())
            if len(self._partitions) != count:
                raise AssertionError("Dask made another number of partitions")
            for _ in self._finished("Reading", self._partitions):
                pass

    def map(self, stage: str, work: Callable[[int, Iterable[bytes]], Value]) -> Iterator[Value]:
        with _reaching():
            # As a task's result, and not scattered, it can be made again if its worker dies.
            payload = self._client.submit(bytes, cloudpickle.dumps(work), pure=False)
            futures = [
                self._client.submit(worker.run_work, payload, self._versions, number, partition, pure=False)
                for number, partition in enumerate(self._partitions)
            ]
            for future in self._finished(stage, futures):
                yield pickle.loads(future.result())
                future.release()

    def _finished(self, stage: str, futures: Sequence[distributed.Future]) -> Iterator[distributed.Future]:
        self._progress.begin(stage, len(futures))
        for future in futures:
            had_workers = asked = time.monotonic()
            while future.status in ("pending", "lost"):
                time.sleep(_POLL_SECONDS)
                self._progress.checkpoint()
                if self._client.status != "running":
                    raise OSError("the connection was lost")
                if time.monotonic() - asked > 1:
                    asked = time.monotonic()
                    had_workers = asked if self._ask(self._client.nthreads) else had_workers
                if asked - had_workers > _WORKERLESS_SECONDS:
                    raise OSError("it has no workers")
            if future.status != "finished":
                future.result()
            self._progress.done += 1
            yield future

    def _check_workers(self) -> None:
        workers = self._ask(self._client.scheduler.identity, n_workers=-1)["workers"]
        names = {address: about["name"] for address, about in workers.items()}

        def report() -> Any:
            """Sent by value, so that a worker without recgauge can answer."""
            from importlib.metadata import entry_points

            return {point.dist.name: point.dist.version for point in entry_points(group="recgauge") if point.dist}

        answers = {}
        with suppress(OSError):  # A busy worker may be slow to answer, and each task checks again.
            answers = self._ask(self._client.run, function=report, on_error="ignore")
        for address, theirs in answers.items():
            worker.check_versions(names.get(address, address), theirs, self._versions)

    def _ask(self, settings: Callable[..., Any], **arguments: Any) -> Any:
        """A machine that has gone closes no connection, and Dask would wait for it without end."""
        try:
            return self._client.sync(settings, callback_timeout=_SILENT_SECONDS, **arguments)
        except TimeoutError:
            raise OSError("it does not answer") from None

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=1)


async def _greet(scheduler: str) -> None:
    """A client's own timeout does not cover a scheduler that takes the connection and then says nothing."""
    arguments = distributed.Security().get_connection_args("client")
    try:
        async with asyncio.timeout(_SILENT_SECONDS):
            (await distributed.comm.connect(scheduler, _CONNECT_SECONDS, **arguments)).abort()
    except TimeoutError:
        raise OSError("it does not answer") from None


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        problem = "A partition killed several workers. Give them more memory, or lower the server's --partition-rows."
        raise CallError(Reason.LIMIT_EXCEEDED, problem) from None
    except (OSError, concurrent.futures.CancelledError, distributed.client.ClosedClientError) as error:
        problem = f"The server's Dask scheduler cannot take the call: {quoted(error, 120)}. Try again once it is up."
        raise CallError(Reason.CLUSTER_UNAVAILABLE, problem) from None
