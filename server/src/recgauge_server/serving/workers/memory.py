"""How much memory one call may take by default."""

import contextlib
from pathlib import Path

import psutil

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SHARE_FOR_CALLS = 0.8


def fair_share(calls_at_once: int) -> int:
    """The bytes for each call, if the calls that may run at once share most of the machine's or container's memory."""
    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # With no limit, the file is absent or says "max".
            limits.append(int(Path(file).read_text()))
    return int(_SHARE_FOR_CALLS * min(limits) / calls_at_once)
