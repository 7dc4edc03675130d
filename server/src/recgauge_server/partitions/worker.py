"""What runs on Dask's workers. The scheduler imports this module too, so it imports little."""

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
    for name, version in ours.items():
        if theirs.get(name) != version:
            raise CallError(
                Reason.WORKER_MISMATCH,
                f"The Dask worker {quoted(worker)} has {f'{name} {theirs[name]}' if name in theirs else f'no {name}'}, "
                f"but the server has {name} {version}. Install the same versions on both.",
            )


def _loaded(payload: bytes, versions: Mapping[str, str]) -> Any:
    """A worker may have joined since the call began, so each task checks again."""
    from distributed import get_worker

    check_versions(get_worker().name, installed(), versions)
    return pickle.loads(payload)


def run_cut(payload: bytes, versions: Mapping[str, str], call: str) -> Any:
    """`call` keeps Dask from sharing tasks, and so their cancellation, between calls."""
    import pandas as pd

    shares = list(_loaded(payload, versions)())
    partitions, blobs = ([share[side] for share in shares] for side in (0, 1))
    return pd.DataFrame({"partition": pd.Series(partitions, dtype="int64"), "blob": pd.Series(blobs, dtype=object)})


def run_work(payload: bytes, versions: Mapping[str, str], partition: int, frame: Any) -> bytes:
    import cloudpickle

    return bytes(cloudpickle.dumps(_loaded(payload, versions)(partition, frame["blob"].tolist())))
