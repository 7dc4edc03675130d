"""The operator's settings for datasets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from recgauge_server.arrays.parallel import CORES
from recgauge_server.context import Progress
from recgauge_server.partitions.runner import LocalRunner, Runner
from recgauge_server.storage.roots import Roots

_MOST_THREADS = 4


@dataclass(frozen=True)
class PartitionSettings:
    """Where datasets may be read and written, how large a partition is, and who works on it."""

    roots: Roots
    spill: Path
    """The folder in which a local runner keeps the partitions that are waiting."""
    partition_rows: int
    scheduler: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    """The versions of the server and its plugins, which a cluster's workers must share."""

    def start(self, progress: Progress) -> Runner:
        """A runner for one call: on the Dask cluster if there is one, else on this process's threads."""
        if not self.scheduler:
            return LocalRunner(self.spill, min(CORES, _MOST_THREADS), progress)
        from recgauge_server.partitions.cluster import ClusterRunner

        return ClusterRunner(self.scheduler, self.versions, progress)
