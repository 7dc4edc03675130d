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
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    token_file: Path | None
    allow_insecure: bool
    metrics_host: str
    metrics_port: int | None
    data_dir: Path
    max_cache_bytes: int
    max_upload_age: float
    max_concurrent_calls: int
    max_queue_seconds: float
    drain_seconds: float
    data_root: Sequence[Path]
    output_root: Sequence[Path]
    partition_rows: int
    scheduler: str | None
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
        shown = "" if default is None or default is False else f" Default: {default}."
        # argparse converts and checks a default that is text.
        default = os.environ.get("RECGAUGE_" + name.upper().replace("-", "_")) or default
        parser.add_argument(f"--{name}", metavar=metavar, default=default, help=about + shown, **more)

    option("host", "HOST", "127.0.0.1", "The address to listen on.")
    option("port", "PORT", 50051, "The port; 0 picks a free one.", type=port)
    option("tls-cert", "FILE", None, "The server's certificate chain, as PEM. Turns TLS on.", type=path)
    option("tls-key", "FILE", None, "Its private key.", type=path)
    option("tls-client-ca", "FILE", None, "Admit only callers with a certificate from this authority.", type=path)
    option("token-file", "FILE", None, "Bearer tokens, one per line. RECGAUGE_TOKEN may hold one too.", type=path)
    insecure = "Listen beyond loopback without TLS and authentication."
    option("allow-insecure", "true", False, insecure, type=switch, nargs="?", const=True)
    option("metrics-host", "HOST", "127.0.0.1", "The address of the Prometheus metrics.")
    option("metrics-port", "PORT", None, "Serve Prometheus metrics on this port.", type=port)
    option("data-dir", "DIR", "~/.cache/recgauge", "The upload cache, which replicas may share.", type=path)
    option("max-cache-bytes", "N", 20 * GIB, "The most that the cache holds.", type=count)
    option("max-upload-age", "SECONDS", 86400, "How long an unused upload is kept.", type=seconds)
    option("max-concurrent-calls", "N", max(4, os.cpu_count() or 1), "Calls worked on at once.", type=count)
    option("max-queue-seconds", "SECONDS", 5, "How long a call may wait for its turn.", type=seconds)
    option("drain-seconds", "SECONDS", 25, "How long running calls may take after SIGTERM.", type=seconds)
    for name, use in (("data-root", "read Parquet datasets"), ("output-root", "write splits, and read them,")):
        listed = os.environ.get("RECGAUGE_" + name.upper().replace("-", "_"), "").split(os.pathsep)
        about = f"Let requests {use} under this folder. May be repeated."
        parser.add_argument(
            f"--{name}",
            metavar="DIR",
            action="append",
            type=path,
            default=list(map(path, filter(None, listed))),
            help=about,
        )
    option("partition-rows", "N", 3_000_000, "The rows in one partition of a dataset.", type=count)
    option("scheduler", "ADDRESS", None, "A Dask scheduler, whose workers then take the partitions.")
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
    if values["private"]:  # The folder's mode guards it, and the environment's settings are for another server.
        values |= dict.fromkeys(("tls_cert", "tls_key", "tls_client_ca", "token_file", "metrics_port"))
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


def switch(text: str) -> bool:
    return bool(("false", "true", "0", "1", "no", "yes").index(text.lower()) % 2)


def path(text: str) -> Path:
    return Path(text).expanduser()


def log_level(text: str) -> str:
    if text.lower() not in ("debug", "info", "warning", "error"):
        raise ValueError(text)
    return text.upper()
