"""Real server processes on loopback."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Server:
    address: str
    process: subprocess.Popen
    data_dir: Path
    log_path: Path

    @property
    def log(self):
        return self.log_path.read_text()


def python_path(*folders):
    """A PYTHONPATH that puts these folders before this process's own, so that a child runs the code under test."""
    return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get("PYTHONPATH")]))


def until(condition):
    """The condition's first true value. The limit of five minutes is only there to end a test that has hung."""
    give_up = time.monotonic() + 300
    while time.monotonic() < give_up:
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("It never happened.")


@contextmanager
def running_server(*flags, env=None, **popen):
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        data_dir = Path(folder, "data")
        command = [sys.executable, "-m", "recgauge_server", "--port=0", f"--data-dir={data_dir}", *map(str, flags)]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log, text=True, **popen) as process:
            try:
                line = process.stdout.readline()
                assert line.startswith("listening on "), Path(log.name).read_text()
                yield Server(line.split()[-1], process, data_dir, Path(log.name))
            finally:
                process.kill()
