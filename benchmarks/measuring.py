"""A warm server in another process, and a stopwatch. Linux only, for the peak memory."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

import recgauge

KEEP_NOTHING = "--max-kept-bytes=1"
"""Without it, a table that is sent again would find its codes from the run before."""


@dataclass(frozen=True)
class Server:
    gauge: recgauge.Client
    address: str
    pid: int
    folder: Path

    def forget_uploads(self) -> None:
        for path in self.folder.iterdir():
            path.unlink()

    @property
    def peak_gigabytes(self) -> float:
        """The peak of the server's own process, plus how far each worker's peak is above what it was born with."""
        server = psutil.Process(self.pid)
        nursery, *workers = server.children(recursive=True) or [server]
        return (_peak(server) + sum(max(_peak(each) - _peak(nursery), 0) for each in workers)) / 1e9


def _peak(process: psutil.Process) -> int:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


@contextmanager
def warm_server(*flags: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "recgauge_server", "--port=0", f"--data-dir={folder}", "--log-level=warning"]
        with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True) as process:
            try:
                address = process.stdout.readline().split()[-1]
                with recgauge.Client(address, progress=False) as gauge:
                    yield Server(gauge, address, process.pid, Path(folder))
            finally:
                process.terminate()


@contextmanager
def private_server(*flags: str) -> Iterator[Server]:
    """The server that `Client.local()` starts."""
    known = set(psutil.Process().children())
    with recgauge.Client.local(*flags, progress=False) as gauge:
        (process,) = set(psutil.Process().children()) - known
        (folder,) = (each.removeprefix("--private=") for each in process.cmdline() if each.startswith("--private="))
        yield Server(gauge, f"unix:{folder}/socket", process.pid, Path(folder, "uploads"))


def median_seconds(run: Callable[[], object], repeats: int, before: Callable[[], None] = lambda: None) -> float:
    seconds = []
    for _ in range(repeats):
        before()
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def in_turns(
    runs: Sequence[Callable[[], object]], turns: int, repeats: int = 1, before: Callable[[], None] = lambda: None
) -> list[float]:
    """Return the median seconds of each of `runs`. They take turns, so that a slow spell affects them all alike."""
    seconds = [[median_seconds(run, repeats, before) for run in runs] for _ in range(turns)]
    return [statistics.median(own) for own in zip(*seconds, strict=True)]
