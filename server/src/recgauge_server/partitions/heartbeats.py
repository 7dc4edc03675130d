"""Tells a Dask worker that has frozen from one that is busy, which goes on sending heartbeats to its scheduler."""

from collections.abc import Mapping


class Heartbeats:
    """What one call has seen of the workers' heartbeats. The scheduler's clock is never compared with the server's."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._heard: dict[str, tuple[float, float]] = {}
        """By worker: its last heartbeat on the scheduler's clock, and on ours when we first saw that one."""

    def silent(self, last_seen: Mapping[str, float], now: float) -> set[str]:
        """The workers that have been silent for too long, given each one's last heartbeat as the scheduler tells it."""
        latest = max(last_seen.values(), default=0.0)
        self._heard = {
            worker: self._heard[worker] if worker in self._heard and self._heard[worker][0] == beat else (beat, now)
            for worker, beat in last_seen.items()
        }
        # The first measure serves a call that has just begun, and the second a cluster in which all have frozen.
        return {
            worker for worker, (beat, since) in self._heard.items() if max(latest - beat, now - since) > self._patience
        }
