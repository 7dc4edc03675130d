"""Chooses whether a call's tables are scored in memory or in partitions."""

from collections.abc import Mapping

from recgauge_server.calls.call import Call
from recgauge_server.calls.sources import Location, TableSource
from recgauge_server.partitions.parts import InPartitions
from recgauge_server.scoring.parts import InMemory, Parts
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.paths import with_fields
from recgauge_server.tables.raw import RawTable


def parts_of(sources: Mapping[TableKey, TableSource], columns: Mapping[str, str], call: Call) -> Parts:
    """The tables in partitions if any that can be divided by user is a location, and otherwise in memory.

    `columns` are the caller's names for roles. A nested field that one names becomes a column before rows are divided.
    """
    datasets = {
        key: call.dataset(key, source).with_fields(columns.values())
        for key, source in sources.items()
        if isinstance(source, Location) and key.kind.traits.holds_pairs
    }
    heads = {key: RawTable(datasets[key].head) if key in datasets else call.table(key, sources[key]) for key in sources}
    if not datasets:
        return InMemory(heads)
    heads = {key: with_fields(table, columns.values()) for key, table in heads.items()}
    return InPartitions(heads, datasets, call.runner, call.partitions.partition_rows)
