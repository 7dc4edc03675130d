"""The operator's settings for datasets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from recgauge_server.arrays.parallel import CORES
from recgauge_server.partitions.runner import LocalRunner, Progress, Runner
from recgauge_server.storage.roots import Roots

_MOST_THREADS = 4


@dataclass(frozen=True)
class PartitionSettings:
    roots: Roots
    spill: Path
    partition_rows: int
    scheduler: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    """Of the plugins in use, which a cluster's workers must share."""

    def start(self, progress: Progress) -> Runner:
        if not self.scheduler:
            return LocalRunner(self.spill, min(CORES, _MOST_THREADS), progress)
        from recgauge_server.partitions.cluster import ClusterRunner

        return ClusterRunner(self.scheduler, self.versions, progress)
