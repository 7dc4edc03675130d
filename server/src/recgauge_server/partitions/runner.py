"""Where partitions are worked on. The plan is the same in this process and on a cluster."""

import abc
import collections
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from recgauge_server.context import Progress
from recgauge_server.errors import CallError, Reason

Value = TypeVar("Value")
Argument = TypeVar("Argument")


class Runner(abc.ABC):
    """Serves one call. Closing it drops its data and its unfinished work."""

    @abc.abstractmethod
    def shuffle(self, cuts: Sequence[Callable[[], Iterable[tuple[int, bytes]]]], count: int) -> None:
        """Run every cut, and gather the blobs by partition."""

    @abc.abstractmethod
    def map(self, stage: str, work: Callable[[int, Iterable[bytes]], Value]) -> Iterator[Value]:
        """The result for each partition in order, from its number and its blobs."""

    @abc.abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


class LocalRunner(Runner):
    """A few partitions at a time, with the others in a nameless file that vanishes however the server ends."""

    def __init__(self, folder: Path, threads: int, progress: Progress) -> None:
        self._threads, self._progress = threads, progress
        self._pool = ThreadPoolExecutor(threads)
        with _spilling():
            self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._places: list[list[tuple[int, int]]] = []

    def shuffle(self, cuts: Sequence[Callable[[], Iterable[tuple[int, bytes]]]], count: int) -> None:
        self._places, lock = [[] for _ in range(count)], threading.Lock()

        def spill(cut: Callable[[], Iterable[tuple[int, bytes]]]) -> None:
            for partition, blob in cut():
                self._progress.checkpoint()
                with lock:
                    self._places[partition].append((self._file.tell(), len(blob)))
                    self._write(memoryview(blob))

        collections.deque(self._each("Reading", spill, cuts), maxlen=0)

    def _write(self, blob: memoryview) -> None:
        with _spilling():
            while blob:
                blob = blob[self._file.write(blob) :]

    def map(self, stage: str, work: Callable[[int, Iterable[bytes]], Value]) -> Iterator[Value]:
        def run(partition: int) -> Value:
            blobs = (os.pread(self._file.fileno(), size, start) for start, size in self._places[partition])
            return work(partition, blobs)

        return self._each(stage, run, range(len(self._places)))

    def _each(self, stage: str, work: Callable[[Argument], Value], arguments: Sequence[Argument]) -> Iterator[Value]:
        self._progress.begin(stage, len(arguments))
        running: collections.deque[Future[Value]] = collections.deque()
        for position in range(len(arguments) + self._threads):
            if position < len(arguments):
                running.append(self._pool.submit(work, arguments[position]))
            if position >= self._threads:
                yield running.popleft().result()
                self._progress.done += 1
                self._progress.checkpoint()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._file.close()


@contextmanager
def _spilling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"The server cannot set the partitions aside: {error.strerror}. Its --data-dir needs room."
        raise CallError(Reason.STORAGE_FULL, problem) from None
