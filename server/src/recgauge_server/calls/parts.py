"""Chooses whether a call's tables are scored in memory or in partitions."""

import functools
from collections.abc import Mapping

from recgauge_server.calls.call import Call
from recgauge_server.calls.sources import Location, TableSource
from recgauge_server.partitions import scoring as partitioned
from recgauge_server.scoring.request import Request
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.raw import RawTable


def parts_of(sources: Mapping[TableKey, TableSource], call: Call) -> Request:
    datasets = {
        key: call.dataset(key, source)
        for key, source in sources.items()
        if isinstance(source, Location) and not key.kind.traits.is_shared and key.kind not in (Kind.USERS, Kind.SCORES)
    }
    raw = {key: RawTable(datasets[key].head) if key in datasets else call.table(key, sources[key]) for key in sources}
    if not datasets:
        return Request(raw)
    return Request(raw, functools.partial(partitioned.score, datasets, call.runner, call.partitions.partition_rows))
