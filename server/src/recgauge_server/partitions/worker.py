"""The functions that run on Dask's workers. The scheduler imports this module too, so it is kept light."""

import functools
import pickle
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from recgauge_server.errors import CallError, Reason, quoted


@functools.cache
def installed() -> dict[str, str]:
    """The version of each distribution that offers plugins, recgauge included."""
    return {point.dist.name: point.dist.version for point in entry_points(group="recgauge") if point.dist}


def check_versions(worker: object, theirs: Mapping[str, str], ours: Mapping[str, str]) -> None:
    """Raise an error unless the worker has the server's version of every distribution."""
    for name, version in ours.items():
        if theirs.get(name) != version:
            found = f"{name} {theirs[name]}" if name in theirs else f"no {name}"
            raise CallError(
                Reason.WORKER_MISMATCH,
                f"The Dask worker {quoted(worker)} has {found}, "
                f"but the server has {name} {version}. Install the same versions on both.",
            )


def _loaded(payload: bytes, versions: Mapping[str, str]) -> Any:
    """The function pickled in the payload. Versions are checked first, as this worker may have joined mid-call."""
    from distributed import get_worker

    check_versions(get_worker().name, installed(), versions)
    return pickle.loads(payload)


def run_cut(payload: bytes, versions: Mapping[str, str], call: str) -> Any:
    """A data frame of the blobs that one cut produces, each with the number of its partition.

    `call` is unique to the call. Without it Dask would share equal tasks between calls, and cancel them for both.
    """
    import pandas as pd

    shares = list(_loaded(payload, versions)())
    partitions = [partition for partition, _ in shares]
    blobs = [blob for _, blob in shares]
    return pd.DataFrame({"partition": pd.Series(partitions, dtype="int64"), "blob": pd.Series(blobs, dtype=object)})


def run_work(payload: bytes, versions: Mapping[str, str], partition: int, frame: Any) -> bytes:
    """The pickled result of running the payload's function on one partition's blobs."""
    import cloudpickle

    return bytes(cloudpickle.dumps(_loaded(payload, versions)(partition, frame["blob"].tolist())))
