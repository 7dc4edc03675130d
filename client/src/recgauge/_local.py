"""A private server: a child process on a socket that only this user can reach, which dies with its parent."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import typing
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from recgauge._errors import InvalidInput, ServerError
from recgauge._extras import require_server

# A private server opens no port. The ports are set anyway, since Kubernetes may put URLs in their variables, which
# the server would refuse. It has only one caller, whose calls may wait for each other as long as it takes.
_PRIVATE_OPTIONS = ("--log-level=warning", "--port=0", "--metrics-port=0", "--max-queue-seconds=1e8")
_LONGEST_FOLDER = 75  # A socket's whole path must fit in 103 bytes.


def server_command(arguments: Iterable[str]) -> list[str]:
    """The command line that runs a server with these arguments."""
    require_server()
    # -P keeps the working directory off the path, where a user's numpy.py would be imported.
    return [sys.executable, "-P", "-m", "recgauge_server", *arguments]


class LocalServer:
    """A server in a child process."""

    def __init__(self, options: Sequence[str] = (), metrics: Sequence[Any] = ()) -> None:
        """Start the process, without waiting for it."""
        command = server_command([*_PRIVATE_OPTIONS, *options])
        pickled = _pickled(metrics) if metrics else b""
        folder = _private_folder()
        if pickled:
            file = Path(folder, "metrics")
            file.write_bytes(pickled)
            command.append(f"--private-metrics={file}")
        self._process = subprocess.Popen(
            [*command, f"--private={folder}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Ctrl-C in a notebook or a prompt must not stop it.
        )
        self.stop = weakref.finalize(self, _stop, self._process, folder, os.getpid())

    def address(self) -> str:
        """The server's address, once it listens. From then on, its log goes to standard error."""
        assert self._process.stdout
        said = []
        for line in self._process.stdout:
            if line.startswith("listening on "):
                threading.Thread(target=_forward, args=[self._process.stdout], daemon=True).start()
                return line.removeprefix("listening on ").rstrip("\n")
            said.append(line)
        self.stop()
        raise ServerError(f"The local server did not start. {''.join(said).strip()}", reason="CANNOT_START")


def _private_folder() -> str:
    """A new folder that only this user can enter."""
    try:
        is_too_deep = len(os.fsencode(tempfile.gettempdir())) > _LONGEST_FOLDER
        return tempfile.mkdtemp(prefix="recgauge-", dir="/tmp" if is_too_deep else None)
    except OSError as error:
        message = f"The local server needs a temporary folder. Set TMPDIR to one that can be written. ({error})"
        raise ServerError(message, reason="CANNOT_START") from None


def _pickled(metrics: Sequence[Any]) -> bytes:
    """Two pickles: this process's import path, and each metric with its function's annotations.

    The annotations are resolved here, because a function's copy lacks the global names that only they use.
    """
    import cloudpickle  # It comes with the server extra.

    if not isinstance(metrics, (list, tuple)) or not all(hasattr(metric, "function") for metric in metrics):
        message = "metrics is a list of functions that are declared with @recgauge_plugin.metric(...)."
        raise InvalidInput(message, reason="INVALID_REQUEST")
    try:
        annotated = [(metric, typing.get_type_hints(metric.function, include_extras=True)) for metric in metrics]
        copies: bytes = cloudpickle.dumps(annotated)
    except (pickle.PicklingError, TypeError, NameError) as error:
        message = f"The metrics cannot be copied to the server: {error}. Let them use only modules, functions and data."
        raise InvalidInput(message, reason="INVALID_REQUEST") from None
    return pickle.dumps([str(Path(folder).resolve()) for folder in sys.path]) + copies


def _forward(lines: Iterable[str]) -> None:
    for line in lines:
        sys.stderr.write(line)


def _stop(process: subprocess.Popen[str], folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's server alone.
        process.kill()
        process.wait()
        assert process.stdin
        process.stdin.close()
        shutil.rmtree(folder, ignore_errors=True)
