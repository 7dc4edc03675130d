"""The options of `recgauge serve`. Each is also an environment variable: --data-dir is RECGAUGE_DATA_DIR.

To add one, add a field to `Settings`, or to `Limits` if it bounds a request. The flag, the variable and the help
are all made from that field.
"""

import argparse
import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, get_args

from recgauge_server.limits import GIB, MIB, Limits
from recgauge_server.serving.flags import Flag, Hidden, Repeated, Switch, count, log_level, path, port, seconds


class CannotStart(Exception):
    """An error whose text says what keeps the server from starting, and the cure."""


def read_file(file: Path) -> bytes:
    """The bytes of a file that a setting names."""
    try:
        return file.read_bytes()
    except OSError as error:
        raise CannotStart(f"Cannot read {file}: {error.strerror}.") from None


def _folders(variable: str) -> list[str]:
    return variable.split(os.pathsep)


def _names(variable: str) -> list[str]:
    return variable.replace(",", " ").split()


@dataclass(frozen=True)
class Settings:
    """Everything that the operator chooses, in the order of `recgauge serve --help`."""

    host: Annotated[str, Flag("HOST", str, "The address to listen on.", default="127.0.0.1")]
    port: Annotated[int, Flag("PORT", port, "The port; 0 picks a free one.", default=50051)]
    tls_cert: Annotated[Path | None, Flag("FILE", path, "The server's certificate chain, as PEM. Turns TLS on.")]
    tls_key: Annotated[Path | None, Flag("FILE", path, "Its private key.")]
    tls_client_ca: Annotated[
        Path | None, Flag("FILE", path, "Admit only callers with a certificate from this authority.")
    ]
    token_file: Annotated[
        Path | None, Flag("FILE", path, "Lines of TOKEN [name=TEAM [share=50%%]]. RECGAUGE_TOKEN may hold one too.")
    ]
    allow_insecure: Annotated[bool, Switch("Listen beyond loopback without TLS and authentication.")]
    metrics_host: Annotated[str, Flag("HOST", str, "The address of the Prometheus metrics.", default="127.0.0.1")]
    metrics_port: Annotated[int | None, Flag("PORT", port, "Serve Prometheus metrics on this port.")]
    data_dir: Annotated[
        Path, Flag("DIR", path, "The upload cache, which replicas may share.", default="~/.cache/recgauge")
    ]
    max_cache_bytes: Annotated[int, Flag("N", count, "The most that the cache holds.", default=20 * GIB)]
    max_kept_bytes: Annotated[
        int, Flag("N", count, "The memory in which each worker keeps its uploads' codes.", default=256 * MIB)
    ]
    max_upload_age: Annotated[float, Flag("SECONDS", seconds, "How long an unused upload is kept.", default=86400)]
    max_concurrent_calls: Annotated[
        int, Flag("N", count, "Calls worked on at once.", default=max(4, os.cpu_count() or 1))
    ]
    max_call_memory: Annotated[
        int | None, Flag("N", count, "The bytes that one call may take. Default: an equal share of 80%% of the memory.")
    ]
    max_idle_seconds: Annotated[
        float, Flag("SECONDS", seconds, "How long an upload or a download may stand still.", default=30)
    ]
    max_queue_seconds: Annotated[float, Flag("SECONDS", seconds, "How long a call may wait for its turn.", default=5)]
    drain_seconds: Annotated[
        float, Flag("SECONDS", seconds, "How long running calls may take after SIGTERM.", default=25)
    ]
    data_root: Annotated[
        Sequence[Path], Repeated("DIR", path, "Let requests read Parquet datasets under this folder.", _folders)
    ]
    output_root: Annotated[
        Sequence[Path], Repeated("DIR", path, "Let requests write splits, and read them, under this folder.", _folders)
    ]
    partition_rows: Annotated[int, Flag("N", count, "The rows in one partition of a dataset.", default=3_000_000)]
    scheduler: Annotated[str | None, Flag("ADDRESS", str, "A Dask scheduler, whose workers then take the partitions.")]
    limits: Limits
    """Each of its fields is an option of its own."""
    log_level: Annotated[str, Flag("LEVEL", log_level, "One of debug, info, warning, error.", default="info")]
    disable_plugin: Annotated[
        Sequence[str], Repeated("NAME", str, "Do not load this DISTRIBUTION or DISTRIBUTION:ENTRY_POINT.", _names)
    ]
    private: Annotated[Path | None, Hidden(Path)]
    """For `Client.local()`: listen on a socket in this folder, and remove it and exit when standard input closes."""
    private_metrics: Annotated[Path | None, Hidden(Path)]
    """For `Client.local(metrics=...)`: a file of pickled metrics. Only a private server takes it."""


def read_settings(arguments: Sequence[str] | None = None) -> Settings:
    """The settings from the command line, else from the environment, else the defaults."""
    values = vars(_parser().parse_args(arguments))
    limits = Limits(**{limit.name: values.pop(limit.name) for limit in dataclasses.fields(Limits)})
    settings = Settings(**values, limits=limits)
    if settings.private:  # The folder's mode guards it, and the environment's settings are for another server.
        return dataclasses.replace(
            settings, tls_cert=None, tls_key=None, tls_client_ca=None, token_file=None, metrics_port=None
        )
    return settings


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="recgauge serve",
        description="Run the gRPC server. Each option is also an environment variable: --port is RECGAUGE_PORT.",
        allow_abbrev=False,
    )
    for setting in dataclasses.fields(Settings):
        if setting.type is Limits:
            for limit in dataclasses.fields(Limits):
                Flag("N", count, f"The most {limit.metadata['counts']}.", limit.default).add_to(parser, limit.name)
        else:
            _, flag = get_args(setting.type)
            flag.add_to(parser, setting.name)
    return parser
