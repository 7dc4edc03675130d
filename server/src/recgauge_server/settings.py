"""The options of `recgauge serve`. Each is also an environment variable: --data-dir is RECGAUGE_DATA_DIR."""

import argparse
import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recgauge_server.limits import GIB, Limits


class CannotStart(Exception):
    """The text says what keeps the server from starting, and the cure."""


@dataclass(frozen=True)
class Settings:
    host: str
    port: int
    data_dir: Path
    max_cache_bytes: int
    max_upload_age: float
    max_concurrent_calls: int
    max_queue_seconds: float
    drain_seconds: float
    disable_plugin: Sequence[str]
    log_level: str
    private: Path | None
    limits: Limits


def read_settings(arguments: Sequence[str] | None = None) -> Settings:
    parser = argparse.ArgumentParser(
        prog="recgauge serve",
        description="Run the gRPC server. Each option is also an environment variable: --port is RECGAUGE_PORT.",
        allow_abbrev=False,
    )

    def option(name: str, metavar: str, default: object, about: str, **more: Any) -> None:
        shown = "" if default is None else f" Default: {default}."
        # argparse converts and checks a default that is text.
        default = os.environ.get("RECGAUGE_" + name.upper().replace("-", "_"), default)
        parser.add_argument(f"--{name}", metavar=metavar, default=default, help=about + shown, **more)

    option("host", "HOST", "127.0.0.1", "The address to listen on.")
    option("port", "PORT", 50051, "The port; 0 picks a free one.", type=port)
    option("data-dir", "DIR", "~/.cache/recgauge", "The upload cache, which replicas may share.", type=folder)
    option("max-cache-bytes", "N", 20 * GIB, "The most that the cache holds.", type=count)
    option("max-upload-age", "SECONDS", 86400, "How long an unused upload is kept.", type=seconds)
    option("max-concurrent-calls", "N", max(4, os.cpu_count() or 1), "Calls worked on at once.", type=count)
    option("max-queue-seconds", "SECONDS", 5, "How long a call may wait for its turn.", type=seconds)
    option("drain-seconds", "SECONDS", 25, "How long running calls may take after SIGTERM.", type=seconds)
    for limit in dataclasses.fields(Limits):
        option(limit.name.replace("_", "-"), "N", limit.default, f"The most {limit.metadata['counts']}.", type=count)
    option("log-level", "LEVEL", "info", "One of debug, info, warning, error.", type=log_level)
    parser.add_argument(
        "--disable-plugin",
        metavar="NAME",
        action="append",
        default=os.environ.get("RECGAUGE_DISABLE_PLUGIN", "").replace(",", " ").split(),
        help="Do not load this DISTRIBUTION or DISTRIBUTION:ENTRY_POINT. May be repeated.",
    )
    # For Client.local(): listen on a socket in this folder, and remove it and exit when standard input closes.
    parser.add_argument("--private", type=Path, help=argparse.SUPPRESS)
    values = vars(parser.parse_args(arguments))
    limits = Limits(**{limit.name: values.pop(limit.name) for limit in dataclasses.fields(Limits)})
    return Settings(**values, limits=limits)


# argparse names these functions in its errors: "invalid port value".
def port(text: str) -> int:
    return range(65536).index(int(text))


def count(text: str) -> int:
    return range(1, 2**62).index(int(text)) + 1


def seconds(text: str) -> float:
    if not 0 <= float(text) < 1e9:
        raise ValueError(text)
    return float(text)


def folder(text: str) -> Path:
    return Path(text).expanduser()


def log_level(text: str) -> str:
    if text.lower() not in ("debug", "info", "warning", "error"):
        raise ValueError(text)
    return text.upper()
