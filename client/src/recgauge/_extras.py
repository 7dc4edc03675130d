"""Says which extra to install, before work is done that would need it."""

import importlib.util

from recgauge._errors import Error, InvalidInput, ServerError


def require_server() -> None:
    modules = ("blake3", "grpc_health", "grpc_reflection", "numba", "pluggy", "pyarrow", "scipy")
    _require("server", modules, "Running a server", ServerError)


def require_report() -> None:
    _require("report", ("jinja2", "matplotlib"), "A report", InvalidInput)


def _require(extra: str, modules: tuple[str, ...], purpose: str, kind: type[Error]) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        message = f"{purpose} needs the {extra} extra. Install recgauge[{extra}]; in a clone, pip install '.[{extra}]'"
        raise kind(message, reason="MISSING_EXTRA")
