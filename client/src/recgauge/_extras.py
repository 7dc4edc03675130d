"""Says what this system or installation lacks, before work is done that would need it."""

import importlib.util
import os
import socket

from recgauge._errors import Error, InvalidInput, ServerError


def require_server() -> None:
    if not (hasattr(os, "fork") and hasattr(socket, "AF_UNIX") and importlib.util.find_spec("fcntl")):
        message = (
            "The server cannot run on this system, because it needs fork, file locks and Unix sockets. Run it on Linux "
            '(on Windows, in WSL or a container), and connect with --server HOST:PORT or recgauge.Client("HOST:PORT").'
        )
        raise ServerError(message, reason="CANNOT_START")
    modules = ("blake3", "grpc_health", "grpc_reflection", "numba", "packaging", "pluggy", "psutil", "pyarrow", "scipy")
    _require("server", modules, "Running a server", ServerError)


def require_report() -> None:
    _require("report", ("jinja2", "matplotlib"), "A report", InvalidInput)


def _require(extra: str, modules: tuple[str, ...], purpose: str, kind: type[Error]) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        message = f"{purpose} needs the {extra} extra. Install recgauge[{extra}]; in a clone, pip install '.[{extra}]'"
        raise kind(message, reason="MISSING_EXTRA")
