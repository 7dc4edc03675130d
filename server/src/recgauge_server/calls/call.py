"""What one call works with."""

from dataclasses import dataclass

from recgauge_server.calls.sources import Location, SentFile, TableSource, Uploaded
from recgauge_server.context import CallContext
from recgauge_server.formats.read import read_file
from recgauge_server.limits import Limits
from recgauge_server.metrics.registry import Registry
from recgauge_server.partitions.runner import Runner
from recgauge_server.partitions.settings import PartitionSettings
from recgauge_server.storage.dataset import Dataset, open_dataset
from recgauge_server.storage.store import Store
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.raw import RawTable


@dataclass(frozen=True)
class Call:
    """The server's metrics, cache and settings, with the context of one call."""

    registry: Registry
    store: Store
    partitions: PartitionSettings
    context: CallContext

    @property
    def limits(self) -> Limits:
        return self.context.limits

    def table(self, key: TableKey, source: TableSource) -> RawTable:
        """The whole table, in memory."""
        self.context.checkpoint()
        match source:
            case Location():
                return self.dataset(key, source).whole()
            case Uploaded():
                return self.store.get(source.upload_id, key)
            case SentFile():
                return read_file(key, source.content, source.options, self.limits)
        return source

    def dataset(self, key: TableKey, location: Location) -> Dataset:
        """The table as pieces that can be read one at a time."""
        return open_dataset(key, location.path, self.partitions.roots, self.limits)

    def runner(self) -> Runner:
        """Start what works on this call's partitions: threads of the server, or a cluster."""
        return self.partitions.start(self.context.progress)
